"""What a search may know. Test labels live in a separate `Labelled`, the holdout."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from egnas.core.graph import Floats, Graph
from egnas.core.task import Task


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

    def class_shares(self) -> Floats:
        """How often each class occurs among the training nodes; never 0 or 1."""
        labels = self.train.labels
        counts = self.task.indicators(labels).sum(axis=0).clip(0.5, len(labels) - 0.5)
        total = len(labels) if self.task.multi_label else counts.sum()
        return (counts / total).astype(np.float32)

    def blind_loss(self) -> float:
        """The validation loss of the best guess that is the same for every node."""
        task, labels = self.task, self.validation.labels
        weights = task.loss_weights(labels).reshape(len(labels), -1)
        shares = ((weights * task.indicators(labels)).sum(axis=0) / weights.sum(axis=0)).clip(
            1e-3, 0.999
        )
        logits = np.log(shares / (1 - shares) if task.multi_label else shares)
        return task.loss(np.tile(logits, (len(labels), 1)), labels)
