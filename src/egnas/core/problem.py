"""What a search may know. Test labels live in a separate `Labelled`, the holdout."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from egnas.core.collection import WholeGraphs, dealt
from egnas.core.graph import Floats, Graph
from egnas.core.pairs import PairGraph
from egnas.core.task import Task

SMALLEST = 1e-9
# A labelled node is scored with the labels of its own group hidden.
LABEL_GROUPS = 15
# Choosing an ensemble reads about so many logits per candidate, to stay quick on a large graph.
MOST_LOGITS = 20_000


@dataclass(frozen=True)
class Labelled:
    """Distinct nodes with their labels, in the form that the `Task` describes."""

    nodes: NDArray[np.int64]
    labels: np.ndarray

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        nodes, labels = zip(*((each.nodes, each.labels) for each in parts), strict=True)
        return cls(np.concatenate(nodes), np.concatenate(labels))

    def part(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.nodes[rows], self.labels[rows])


@dataclass(frozen=True)
class Problem:
    graph: Graph
    task: Task
    train: Labelled
    validation: Labelled
    # The training and validation nodes of each fit, where a candidate is fitted several times.
    splits: tuple[tuple[Labelled, Labelled], ...] = ()

    def in_folds(self, folds: int) -> Self:
        """The validation nodes are the first fold, and the training nodes are dealt to the rest."""
        if folds == 1:
            return self
        graph, train = self.graph, self.train
        if isinstance(graph, PairGraph):
            # A network hides a fold's edges, which it can do only by whole groups.
            turns = np.unique(graph.groups[train.nodes], return_inverse=True)[1]
        elif isinstance(graph, WholeGraphs):
            turns = dealt(graph.groups[train.nodes], self.task.strata(train.labels), folds - 1)
        else:
            turns = np.lexsort((graph.keys[train.nodes], self.task.strata(train.labels))).argsort()
        held = [
            self.validation,
            *(train.part(turns % (folds - 1) == at) for at in range(folds - 1)),
        ]
        others = (Labelled.joined(held[:at] + held[at + 1 :]) for at in range(1, folds))
        return replace(self, splits=tuple(zip([self.train, *others], held, strict=True)))

    def with_all_labels(self, more: Labelled, fits: int) -> Self:
        """For a refit. Its validation nodes are among those that it learns from."""
        train = Labelled.joined([self.train, self.validation, more])
        return replace(self, train=train, splits=((train, self.validation),) * fits)

    def label_growth(self, more: Labelled) -> float:
        """How many times as many labels a node has around it in a refit."""
        added = len(self.validation.nodes) + len(more.nodes)
        return 1 + added / len(self.train.nodes) * (self.graph.earlier is None)

    @property
    def folds(self) -> int:
        return len(self.splits) or 1

    @property
    def by_fold(self) -> list["Problem"]:
        return [Problem(self.graph, self.task, *split) for split in self.splits] or [self]

    @cached_property
    def held_out(self) -> Labelled:
        """What candidates are scored on: each fold's validation nodes, one fold after another."""
        return Labelled.joined(fold.validation for fold in self.by_fold)

    @property
    def stored_rows(self) -> slice:
        """Those of `held_out` whose logits are stored with a candidate's weights."""
        step = len(self.validation.nodes) // max(MOST_LOGITS // self.task.outputs, 1000)
        return slice(None, None, 1 if self.splits else max(step, 1))

    def blind_loss(self) -> float:
        """The validation loss of the best guess that is the same for every node."""
        labels = self.held_out.labels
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
        task, labels = self.task, self.held_out.labels
        if not task.metrics[task.metric].is_error:
            return None
        return task.score(self.baseline(len(labels)), labels) or SMALLEST


def label_groups(graph: Graph, labelled: np.ndarray) -> np.ndarray:
    """Per node, its group from 1, or 0 without a label. Nothing but its own id decides."""
    groups = np.zeros(graph.nodes, np.int8)
    # A label is about the time after its example, so none of a node's own reaches a later one.
    hiding = labelled if graph.earlier is None else np.s_[:]
    groups[hiding] = 1 + graph.keys[hiding] % LABEL_GROUPS
    return groups
