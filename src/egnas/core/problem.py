"""What a search may know. Test labels live in a separate `Labelled`, the holdout."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from egnas.core.graph import Floats, Graph
from egnas.core.task import Task

SMALLEST = 1e-9


@dataclass(frozen=True)
class Labelled:
    """Distinct nodes with their labels, in the form that the `Task` describes."""

    nodes: NDArray[np.int64]
    labels: np.ndarray


@dataclass(frozen=True)
class Problem:
    graph: Graph
    task: Task
    train: Labelled
    validation: Labelled

    def blind_loss(self) -> float:
        """The validation loss of the best guess that is the same for every node."""
        labels = self.validation.labels
        logits = np.tile(self.task.blind_logits(labels), (len(labels), 1))
        return max(self.task.loss(logits, labels), SMALLEST)

    def baseline(self, nodes: int) -> Floats:
        """So many nodes' expected values, if nothing is known but the training labels."""
        return np.broadcast_to(self.task.guess(self.train.labels), (nodes, self.task.outputs))

    def fitness(self, score: Any) -> Any:
        """Higher is better, up to 1: the score, or the share of the baseline's error removed."""
        return score if self._baseline_error is None else 1 - score / self._baseline_error

    def score_of(self, fitness: float) -> float:
        return fitness if self._baseline_error is None else (1 - fitness) * self._baseline_error

    @cached_property
    def _baseline_error(self) -> float | None:
        task, labels = self.task, self.validation.labels
        if not task.metrics[task.metric].is_error:
            return None
        return task.score(self.baseline(len(labels)), labels) or SMALLEST
