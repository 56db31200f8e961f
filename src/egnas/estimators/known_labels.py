"""Showing a graph's known labels to a candidate, so that no node's own reaches its answer."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np

from egnas.core.graph import Floats, Graph
from egnas.core.problem import Labelled, label_groups
from egnas.core.task import Task
from egnas.estimators.network.objective import label_columns

# A network scores the labelled nodes in so many passes, each of which hides some groups.
PASSES = 3
# Training shows half of the labels at twice their size. Far fewer are unlike anything it saw.
LARGEST_SCALE, FEWEST_SHOWN = 2, 1 / 3


class KnownLabels(NamedTuple):
    # A row per node and a column per class.
    columns: Floats
    # Per node, from 1 the group that is hidden when it is scored, or 0 for none.
    groups: np.ndarray

    @classmethod
    def of(cls, graph: Graph, task: Task, known: Labelled | None, scale: float = 1.0) -> Self:
        groups = label_groups(graph, known.nodes if known else np.zeros(0, int))
        return cls(label_columns(graph.nodes, task, known) * np.float32(scale), groups)

    def part(self, nodes: np.ndarray) -> Self:
        return type(self)(self.columns[nodes], self.groups[nodes])

    def in_passes(self, run: Callable[[Floats], Floats], nodes: np.ndarray | slice) -> Floats:
        """The logits of `nodes`, where `run` is a network's pass."""
        passes, logits = passes_of(self.groups), None
        for number in np.unique(passes[nodes]).tolist():
            rows = (passes == number)[:, None]
            found = run(
                self.columns * ~rows * np.float32(PASSES / (PASSES - 1)) if number else self.columns
            )
            logits = found if logits is None else np.where(rows, found, logits)
        assert logits is not None
        return logits[nodes]


def passes_of(groups: Any) -> Any:
    """Arrays or tensors."""
    return (groups > 0) * ((groups - 1) % PASSES + 1)


def label_scale(share: float, training_share: float) -> float | None:
    """The factor that makes labels on `share` of the nodes sum as in training; None if too few.

    It moves in steps, so that a few more nodes or labels change nothing far from them.
    """
    if share < FEWEST_SHOWN * training_share:
        return None
    return min(2 ** (round(2 * float(np.log2(training_share / share))) / 2), LARGEST_SCALE)
