"""The host's `objective` on a device. Its state changes in place, as a replay needs."""

import numpy as np
import torch
from torch import Tensor

from egnas.backends.torch.clock import Clock
from egnas.backends.torch.pieces import uploaded
from egnas.core.job import Job
from egnas.core.noise import counter, mix
from egnas.core.problem import Problem
from egnas.estimators.network.gpu.task import GpuTask
from egnas.estimators.network.objective import (
    ALIGNING_ROUNDS,
    BLIND_STEP,
    CONSISTENCY_RAMP,
    RAREST_SHARE,
    class_shares,
)


class GpuObjective:
    """The training nodes are the first rows of the logits."""

    def __init__(self, problem: Problem, job: Job, clock: Clock, device: str) -> None:
        genome, train = job.genome, problem.train
        self._genome, self._clock, self._is_trusted = genome, clock, all(job.inherited)
        task = problem.task.reweighted(train.labels, genome.class_weights)
        self._task = GpuTask(task, train.labels, device)
        if genome.label_input:
            self._counters = uploaded(counter(train.nodes.astype(np.int64), 0)[:, None], device)
            self._shown = uploaded(2 * task.shown(train.labels).astype(np.float32), device)
        if genome.consistency:
            shares = class_shares(problem)
            self._shares = None if shares is None else uploaded(shares, device)
            self._offsets = self._task.targets.new_zeros(task.outputs)
            self._targets = self._offsets.new_zeros(problem.graph.nodes, task.outputs)

    def scored(self) -> Tensor | None:
        """A column that says whether a label is learnt from and not shown. None: all are."""
        if not self._genome.label_input:
            return None
        key, threshold = self._clock.masks["labels"].words
        draws = mix(self._counters + key)
        return (draws <= threshold.maximum(draws.min())) | (self._clock.epoch % BLIND_STEP == 0)

    def shown_labels(self, scored: Tensor | None, rows: int) -> Tensor | None:
        return None if scored is None else _padded(self._shown * ~scored, rows)

    def observe_clean(self, logits: Tensor) -> None:
        expected = self._task.task.expected_on_device
        if self._shares is None:
            self._targets.copy_(expected(logits))
            return
        sharp = logits / self._genome.sharpening
        wanted, pull = self._shares, self._genome.alignment
        if pull < 1:
            own = expected(sharp).mean(0)
            wanted = own.clamp(min=RAREST_SHARE) ** (1 - pull) * wanted**pull
            wanted = wanted / wanted.sum() if self._task.task.is_exclusive else wanted
        for _ in range(ALIGNING_ROUNDS):
            targets = expected(sharp + self._offsets)
            self._offsets += (wanted / targets.mean(0).clamp(min=RAREST_SHARE)).log()
        self._targets.copy_(targets)

    def gradient(self, logits: Tensor, scored: Tensor | None) -> Tensor:
        task, weights, epoch = self._task, self._task.weights, self._clock.epoch
        if scored is not None:
            weights = weights * scored
            weights = weights / (weights.sum() if task.task.is_exclusive else scored.float().mean())
        chances = task.task.expected_on_device(logits)
        gradient = _padded((chances[: len(weights)] - task.targets) * weights, len(logits))
        if self._genome.consistency:
            trust = 1 if self._is_trusted else (epoch / CONSISTENCY_RAMP).clamp(max=1)
            # The first step has no clean pass to learn from.
            pull = (epoch > 1) * trust * (self._genome.consistency / len(logits))
            gradient = gradient + (chances - self._targets) * pull
        return gradient


def _padded(x: Tensor, rows: int) -> Tensor:
    return x if len(x) == rows else torch.nn.functional.pad(x, (0, 0, 0, rows - len(x)))
