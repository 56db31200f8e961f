"""What a training step minimises. The wide space adds three things to the task's loss.

Class weights of its own. Labels as input: each step shows half of the training labels, and
learns from the others. Consistency: on every node, the noisy pass learns from the sharpened
predictions of the latest clean one, which validation computes anyway.
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from egnas.core.genome import Genome
from egnas.core.graph import Floats
from egnas.core.job import Job
from egnas.core.noise import Noise, counter, mix
from egnas.core.problem import Labelled, Problem
from egnas.core.task import Task, label_width
from egnas.tasks.labelling import Labelling

# An untrained network's own predictions are not worth following, so their pull builds up.
CONSISTENCY_RAMP = 100
# The offsets start from the last epoch's. With one round they lag, and the classes' shares swing.
ALIGNING_ROUNDS = 3
# Every so many steps no label is shown, so that the network also works where none is known.
BLIND_STEP = 4
SCORED_SHARE = 0.5
RAREST_SHARE = 1e-6


class Schedule(NamedTuple):
    """The settings that change over a training."""

    learning_rate: float
    consistency: float

    @classmethod
    def at(cls, epoch: int, job: Job) -> Self:
        warmth = min(epoch / (job.warm_up + 1), 1)
        is_trusted = not job.genome.consistency or all(job.inherited)
        trust = 1 if is_trusted else min(epoch / CONSISTENCY_RAMP, 1)
        return cls(job.genome.learning_rate * warmth, job.genome.consistency * trust)


class Batch(NamedTuple):
    """Whose logits a step computes. The labelled nodes come first."""

    # Positions among the training nodes, and among the rows that were observed.
    labelled: np.ndarray | slice
    observed: np.ndarray | slice


WHOLE = Batch(slice(None), slice(None))


def label_columns(nodes: int, task: Task, known: Labelled | None) -> Floats:
    columns = np.zeros((nodes, label_width(task.outputs)), np.float32)
    if known:
        columns[known.nodes] = task.shown(known.labels)
    return columns


def class_shares(problem: Problem) -> Floats | None:
    """Those of the training labels, if there are classes."""
    task = problem.task
    return task.shares(problem.train.labels) if isinstance(task, Labelling) else None


class Objective:
    def __init__(self, problem: Problem, genome: Genome) -> None:
        self.genome, self.train = genome, problem.train
        self.task = problem.task.reweighted(problem.train.labels, genome.class_weights)
        self._fast = self.task.on_kernels()
        self.targets: Floats | None = None
        self._nodes, self._shares = problem.graph.nodes, class_shares(problem)
        self._offsets = np.zeros(self.task.outputs, np.float32)

    def scored(self, noise: Noise) -> np.ndarray:
        """Per training node, whether this step learns from its label instead of showing it."""
        if not self.genome.label_input or noise.epoch % BLIND_STEP == 0:
            return np.ones(len(self.train.nodes), bool)
        mask = noise.mask("labels", SCORED_SHARE)
        draws = mix(counter(self.train.nodes.astype(np.int64), 0) + mask.key)
        return draws <= max(mask.threshold, draws.min())

    def shown_labels(self, noise: Noise | None) -> Floats | None:
        """A row per node of the graph, or None for a network that takes no labels."""
        if not self.genome.label_input:
            return None
        if not noise:
            return self._all_shown
        factors = np.zeros((self._nodes, 1), np.float32)
        factors[self.train.nodes, 0] = 2 * ~self.scored(noise)
        return self._all_shown * factors

    @cached_property
    def _all_shown(self) -> Floats:
        return label_columns(self._nodes, self.task, self.train)

    def observe_clean(self, logits: Floats) -> None:
        """Take the logits of every node from a pass without dropout.

        A network that teaches itself lets some classes swallow others. So an offset per class
        pulls the targets' shares towards those of the training labels, by the gene `alignment`.
        """
        if not self.genome.consistency:
            return
        if self._shares is None:
            self.targets = self._fast.expected(logits)
            return
        sharp, ones = logits / np.float32(self.genome.sharpening), np.ones(len(logits), np.float32)
        wanted, pull = self._shares, self.genome.alignment
        if pull < 1:
            own = ones @ self._fast.expected(sharp) / len(logits)
            wanted = own.clip(RAREST_SHARE) ** (1 - pull) * wanted**pull
            wanted /= wanted.sum() if self.task.is_exclusive else 1
        for _ in range(ALIGNING_ROUNDS):
            self.targets = self._fast.expected(sharp + self._offsets)
            shares = ones @ self.targets / len(logits)
            self._offsets += np.log(wanted / shares.clip(RAREST_SHARE))

    def gradient(
        self, logits: Floats, noise: Noise, schedule: Schedule, batch: Batch = WHOLE
    ) -> Floats:
        labels = self.train.labels[batch.labelled]
        rows: slice | np.ndarray = slice(len(labels))
        if self.genome.label_input:
            rows = np.flatnonzero(self.scored(noise)[batch.labelled])
        if self.targets is None:
            gradient = np.zeros(logits.shape, np.float32)
        else:
            gradient = self._fast.expected(logits) - self.targets[batch.observed]
            gradient *= schedule.consistency / len(logits)
        if len(labels := labels[rows]):
            gradient[rows] += self._fast.loss_gradient(logits[rows], labels)
        return gradient
