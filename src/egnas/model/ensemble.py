"""Trained members whose logits are added up, and how they are chosen."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from egnas.core.calibration import fitted_scale
from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Weights
from egnas.core.problem import MOST_LOGITS
from egnas.core.task import Task
from egnas.estimators import predict
from egnas.estimators.known_labels import KnownLabels

BAGS = 10
PICKS_PER_BAG = 5


@dataclass(frozen=True)
class Member:
    genome: Genome
    weights: Weights

    def logits(
        self,
        graph: Graph,
        task: Task,
        device: str = "cpu",
        known: KnownLabels | None = None,
        nodes: np.ndarray | slice = np.s_[:],
    ) -> Floats:
        # One thread, as in training, so that every machine size rounds alike.
        with threadpool_limits(1, "blas"):
            return predict(self.genome, self.weights, graph, task, device, known, nodes)


@dataclass(frozen=True)
class Ensemble:
    """One way to add up a model's members, for graphs that have what it `needs`."""

    needs: frozenset[str]
    # Per member, its share times the calibration's factor. 0 leaves it out.
    weights: tuple[float, ...]
    # Per class: what the calibration adds to the logits, and the `Task.offsets` of the decision.
    bias: tuple[float, ...]
    offsets: tuple[float, ...]

    def logits(self, logits_of: Callable[[int], Floats]) -> Floats:
        """`logits_of` takes a member's position."""
        used = np.flatnonzero(self.weights).tolist()
        summed = combined([self.weights[at] for at in used], map(logits_of, used))
        return summed + np.array(self.bias, np.float32)

    def expected(self, task: Task, logits_of: Callable[[int], Floats]) -> Floats:
        return task.expected(self.logits(logits_of))

    def deciding(self, task: Task) -> Task:
        return replace(task, offsets=self.offsets)


def combined(weights: Sequence[float], logits: Iterable[Floats]) -> Floats:
    weighted = (np.float32(weight) * each for weight, each in zip(weights, logits, strict=True))
    return sum(weighted, next(weighted))


def choose_weights(
    task: Task, logits: Sequence[Floats], labels: np.ndarray, fits: Callable[[set[int]], bool]
) -> list[float]:
    """A calibrated weight per candidate, from held-out logits; 0 leaves it out.

    Greedy selection overfits a few hundred nodes. So it goes by the loss, not the score, and is
    averaged over bags, each with resampled nodes and half of the candidates. `fits` says
    whether a set of candidates is within the user's limits; the first one, the best, must be.
    """
    random = np.random.default_rng(0)
    sample = random.permutation(len(labels))[: max(MOST_LOGITS // task.outputs, 1000)]
    logits, labels = [each[sample] for each in logits], labels[sample]
    scales = np.array([fitted_scale(task, labels, each) for each in logits])
    calibrated = np.array(logits) * scales[:, None, None].astype(np.float32)
    votes = np.zeros(len(logits))
    for _ in range(BAGS):
        rows = random.integers(len(labels), size=len(labels))
        offered = random.permutation(len(logits))[: max(len(logits) // 2, 4)]
        picks = _greedy_picks(task, calibrated[offered][:, rows], labels[rows])
        np.add.at(votes, offered[picks], 1)

    chosen = {0}
    votes[0] = max(votes[0], 1)
    for candidate in np.argsort(-votes, kind="stable").tolist():
        # One or two votes are more likely luck than merit, and each member slows prediction.
        if votes[candidate] > 2 and fits({*chosen, candidate}):
            chosen.add(candidate)
    weights = np.where(np.isin(np.arange(len(votes)), [*chosen]), votes, 0)
    weights = weights / weights.sum() * scales
    return (weights * fitted_scale(task, labels, combined(weights.tolist(), logits))).tolist()


def _greedy_picks(task: Task, logits: np.ndarray, labels: np.ndarray) -> list[int]:
    """With replacement, each time the candidate that leaves the mean with the lowest loss."""
    picks: list[int] = []
    for count in range(1, PICKS_PER_BAG + 1):
        summed = logits[picks].sum(axis=0)
        losses = [task.loss((summed + each) / count, labels) for each in logits]
        picks.append(int(np.argmin(losses)))
    return picks
