"""Showing a graph's known labels to a network, so that no node's own label reaches its answer."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from egnas.core.graph import Floats, Graph
from egnas.core.problem import Labelled
from egnas.core.task import Task
from egnas.estimators.network.objective import label_columns

# A labelled node is scored in a pass that hides its fold, and shows the others.
FOLDS = 3
# Training shows half of the labels at twice their size. Far fewer are unlike anything it saw.
LARGEST_SCALE, FEWEST_SHOWN = 2, 1 / 3


class KnownLabels(NamedTuple):
    # A row per node and a column per class.
    columns: Floats
    # Per node, from 1 the pass that scores it, or 0 for the one that shows every label.
    folds: np.ndarray

    @classmethod
    def of(cls, graph: Graph, task: Task, known: Labelled, scale: float = 1.0) -> Self:
        folds = np.zeros(graph.nodes, np.int8)
        folds[known.nodes] = 1 + graph.keys[known.nodes] % FOLDS
        return cls(label_columns(graph.nodes, task, known) * np.float32(scale), folds)

    def logits(self, run: Callable[[Floats], Floats], with_all: Floats | None = None) -> Floats:
        """`run` is a network's pass. `with_all` is what it gives for all labels, if at hand."""
        logits = None
        for fold in np.unique(self.folds).tolist():
            rows = self.folds == fold
            if fold:
                found = run(self.columns * ~rows[:, None] * np.float32(FOLDS / (FOLDS - 1)))
            else:
                found = run(self.columns) if with_all is None else with_all
            logits = found if logits is None else np.where(rows[:, None], found, logits)
        assert logits is not None
        return logits


def label_scale(share: float, training_share: float) -> float | None:
    """The factor that makes labels on `share` of the nodes sum as in training; None if too few.

    It moves in steps, so that a few more nodes or labels change nothing far from them.
    """
    if share < FEWEST_SHOWN * training_share:
        return None
    return min(2 ** (round(2 * float(np.log2(training_share / share))) / 2), LARGEST_SCALE)
