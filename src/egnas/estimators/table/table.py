"""A genome's whole table: graph columns, then label means, then a linear model's answers."""

from functools import cached_property
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from egnas.backends.operators import Shapes
from egnas.core.errors import InputError
from egnas.core.graph import Floats
from egnas.core.job import Weights
from egnas.core.problem import Problem
from egnas.core.table_genome import TableGenome
from egnas.core.task import Task
from egnas.estimators.known_labels import KnownLabels
from egnas.estimators.table import history, labels, linear
from egnas.estimators.table.columns import GraphColumns, basis_shapes, blocks_of, doublings

MEANS, LINEAR, UNAIDED = "table.means", "table.linear", "table.unaided"
# Brings the marks of the known labels to a mean of 1 over the graph.
LABEL_WEIGHT = "table.label_weight"
LABEL_PRIOR = 0.6


class Rows(NamedTuple):
    table: Floats
    # The logits that a learner sets out from.
    start: Floats

    def part(self, rows: slice) -> "Rows":
        return Rows(self.table[rows], self.start[rows])


def learnt_outputs(task: Task) -> slice:
    """Of two classes, the first says nothing that the second does not."""
    return slice(int(task.is_exclusive and task.outputs == 2), None)


def label_columns(genome: TableGenome, learnt: int) -> int:
    spread = (1 + learnt * (1 + genome.residuals)) * len(doublings(genome.label_hops))
    return genome.label_input * (spread + history.width(genome.edge_history, learnt))


def priors(genome: TableGenome, features: int, task: Task) -> tuple[Floats, Floats, Floats]:
    """Those of the three parts' columns."""
    blocks, learnt = [*blocks_of(genome, features)], len(range(task.outputs)[learnt_outputs(task)])
    return (
        np.repeat([each.prior for each in blocks], [each.width for each in blocks]).astype("f4"),
        np.full(label_columns(genome, learnt), LABEL_PRIOR, np.float32),
        np.ones(task.outputs * (genome.linear != "none"), np.float32),
    )


def table_shapes(genome: TableGenome, features: int, task: Task) -> Shapes:
    free, around, _ = map(len, priors(genome, features, task))
    shapes = {**basis_shapes(features), MEANS: (task.outputs,), LABEL_WEIGHT: (1,)}
    if genome.label_input and genome.residuals:
        shapes[UNAIDED] = (free + 1, task.outputs)
    if genome.linear != "none":
        shapes[LINEAR] = (free + around + 1, task.outputs)
    return shapes


def fit_table(
    columns: GraphColumns, genome: TableGenome, problem: Problem
) -> tuple[Weights, Rows, Rows]:
    """What `Table.rows` needs, with the training rows and the validation rows."""
    graph, task, train = problem.graph, problem.task, slice(len(problem.train.nodes))
    nodes = np.append(problem.train.nodes, problem.validation.nodes)
    known = KnownLabels.of(graph, task, problem.train)
    table = Table(columns, genome, task, nodes, known)
    targets = task.targets(problem.train.labels).astype(np.float32)
    free, around, _ = priors(genome, graph.width, task)
    weights = {
        MEANS: task.doubted(problem.train.labels, 1 / len(targets)).mean(axis=0, dtype=np.float32),
        LABEL_WEIGHT: np.array([graph.nodes / len(targets)], np.float32),
    }
    if genome.label_input and genome.residuals:
        weights[UNAIDED], _ = linear.fit_ridge(table.free[train], targets, free)
    inputs, guesses = table.inputs(weights, trains=True), None
    if genome.linear != "none":
        weights[LINEAR], crossed = linear.fit_ridge(
            inputs[train], targets, np.append(free, around), known.groups[problem.train.nodes]
        )
        guesses = np.vstack([crossed, linear.answers(weights[LINEAR], inputs[train.stop :])])
    rows = table.finished(weights, inputs, guesses)
    return weights, rows.part(train), rows.part(slice(train.stop, None))


class Table:
    """What all the fits of a candidate share, for some nodes."""

    def __init__(
        self,
        columns: GraphColumns,
        genome: TableGenome,
        task: Task,
        nodes: np.ndarray,
        known: KnownLabels,
    ) -> None:
        shown, groups = known
        self._columns, self._genome, self._task, self._nodes = columns, genome, task, nodes
        self._shown, self._groups = shown[:, : task.outputs], groups
        self._marks = shown.max(axis=1, keepdims=True) if task.has_classes else shown[:, 1:]
        self.free = columns.table(genome, nodes)

    def rows(self, weights: Weights) -> Rows:
        inputs = self.inputs(weights)
        guesses = linear.answers(weights[LINEAR], inputs) if LINEAR in weights else None
        return self.finished(weights, inputs, guesses)

    def inputs(self, weights: Weights, trains: bool = False) -> Floats:
        if not self._genome.label_input:
            return self.free
        learnt, weight = learnt_outputs(self._task), weights[LABEL_WEIGHT]
        amounts, sums = self._spread_labels[:, :1], self._spread_labels[:, 1:]
        parts = [sums - weights[MEANS][learnt, None] * amounts]
        if self._genome.residuals:
            residuals, known = self._shown.copy(), np.flatnonzero(self._marks)
            expected = linear.answers(weights[UNAIDED], self._columns.table(self._genome, known))
            residuals[known] -= self._marks[known] * expected
            parts.append(self._spread(residuals[:, learnt]))
        around = (labels.means(weight * each, weight * amounts) for each in parts)
        columns = [self.free, *around, np.log1p(weight * amounts[:, 0])]
        columns += [self._history(weights, trains)] if self._genome.edge_history else []
        return np.hstack(columns)

    def _history(self, weights: Weights, trains: bool) -> Floats:
        if not (edges := self._columns.graph.incidence):
            raise InputError("the gene 'edge_history' needs --edge-label")
        marks, groups, rows, windows = (
            self._marks,
            self._groups,
            self._nodes,
            self._genome.edge_history,
        )
        centred = (self._shown - marks * weights[MEANS])[:, learnt_outputs(self._task)]
        found = history.history(edges, marks, centred, groups, windows, rows)
        for own, is_old in history.stale_rows(edges, marks, groups, rows) if trains else ():
            found[own] = history.history(edges, marks * is_old, centred, groups, windows, rows[own])
        return found

    def finished(self, weights: Weights, inputs: Floats, guesses: Floats | None) -> Rows:
        start = means = weights[MEANS]
        if guesses is not None and self._genome.linear == "start":
            # A linear model's probabilities run past 0 and 1.
            start = guesses.clip(means / 5, 0.8 + means / 5) if self._task.has_classes else guesses
        logits = np.broadcast_to(self._task.as_logits(start), (len(inputs), len(means)))
        return Rows(inputs if guesses is None else np.hstack([inputs, guesses]), logits)

    @cached_property
    def _spread_labels(self) -> Floats:
        """They are the same for all candidates of a fold that walk as far, and as they do."""
        values = np.hstack([self._marks, self._shown[:, learnt_outputs(self._task)]])
        digest = blake2b(
            b"".join(e.tobytes() for e in (values, self._groups, self._nodes))
        ).digest()
        key = digest, self._genome.direction, self._genome.label_hops
        return self._columns.kept(key, lambda: self._spread(values))

    def _spread(self, values: Floats) -> Floats:
        walk = self._columns.graph.earlier
        walk = self._columns.walk(self._genome.direction) if walk is None else walk
        return labels.spread(walk, values, self._groups, self._genome.label_hops, self._nodes)
