"""Fitting a table's genome, and scoring a graph with it. Both run on the CPU."""

import sys
from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from egnas.core.errors import UnavailableError
from egnas.core.graph import Floats, Graph
from egnas.core.job import Job, Weights, fits_of, joined_fits
from egnas.core.problem import Problem
from egnas.core.steps import Steps
from egnas.core.table_genome import TableGenome, Trees
from egnas.core.task import Task
from egnas.estimators.known_labels import KnownLabels
from egnas.estimators.network.backends import warm_up
from egnas.estimators.network.epochs import Fitted, fit_epochs, stopping_before
from egnas.estimators.table import perceptron, trees
from egnas.estimators.table.columns import PICKED, GraphColumns, basis_shapes, fit_basis
from egnas.estimators.table.table import Table, fit_table, priors, table_shapes

_HEADS: dict[str, Any] = {"trees": trees, "perceptron": perceptron}
# Counts of substructures are sparse, and are filled in for so many cells at a time.
PART_CELLS = 4_000_000
_TRAINED = ("layers.", trees.VALUES)


class TableTrainer:
    def __init__(self, graph: Graph, device: str) -> None:
        self._graph = graph

    def warm_up(self, genome: TableGenome) -> None:
        warm_up(genome)
        if isinstance(genome, Trees):
            try:
                import_module("lightgbm")
            except OSError:
                remedy = "brew install libomp" if sys.platform == "darwin" else "install libgomp"
                raise UnavailableError(f"trees, as LightGBM finds no OpenMP; {remedy}") from None

    def fit(
        self,
        problem: Problem,
        job: Job,
        seed: int,
        donors: Mapping[int, Weights],
        deadline: float | None,
    ) -> Steps[Fitted]:
        genome = job.genome
        assert isinstance(genome, TableGenome)
        yield
        learners, tables = [], []
        for at, fold in enumerate(problem.by_fold):
            weights, *rows = fit_table(self._columns, genome, fold)
            learners.append(
                _HEADS[genome.estimator].learner(fold, genome, weights, *rows, seed + at)
            )
            tables.append(weights)
        self._columns.release()
        fitted = fit_epochs(learners, problem, job, seed, stopping_before(deadline))
        if fitted.weights is None:
            return fitted
        fits = fits_of(fitted.weights)
        size = sum(fit[key].size for fit in fits for key in fit if key.startswith(_TRAINED))
        whole = joined_fits([fit | table for fit, table in zip(fits, tables, strict=True)])
        return fitted._replace(weights=whole | self._columns.basis, parameters=size)

    @cached_property
    def _columns(self) -> GraphColumns:
        return GraphColumns(self._graph, fit_basis(self._graph.features))


def predict(
    genome: TableGenome,
    weights: Weights,
    graph: Graph,
    task: Task,
    device: str,
    known: KnownLabels,
    nodes: np.ndarray | slice,
) -> Floats:
    def mean_logits(table: Table) -> Floats:
        head, fits = _HEADS[genome.estimator], fits_of(weights)
        return np.mean([head.logits(genome, fit, table.rows(fit), task) for fit in fits], axis=0)

    return np.vstack([*map(mean_logits, _tables(genome, weights, graph, task, known, nodes))])


def hidden(
    genome: TableGenome, weights: Weights, graph: Graph, task: Task, known: KnownLabels
) -> Floats:
    head, fit = _HEADS[genome.estimator], fits_of(weights)[0]
    tables = _tables(genome, weights, graph, task, known, np.s_[:])
    return np.vstack([head.hidden(genome, fit, table.rows(fit)) for table in tables])


def _tables(
    genome: TableGenome,
    weights: Weights,
    graph: Graph,
    task: Task,
    known: KnownLabels,
    nodes: np.ndarray | slice,
) -> Iterator[Table]:
    # The members of one model have one basis.
    basis = {name: weights[name] for name in basis_shapes(graph.width)}
    key = tuple(each.tobytes() for each in basis.values())
    columns = graph.memo.setdefault(key, GraphColumns(graph, basis))
    rows = np.arange(graph.nodes)[nodes]
    for part in np.array_split(rows, 1 + len(rows) * genome.substructures // PART_CELLS):
        yield Table(columns, genome, task, part, known)
    columns.release()


def is_sound(genome: TableGenome, weights: Weights, features: int, task: Task) -> bool:
    shapes = table_shapes(genome, features, task)
    shapes = {**shapes, **_HEADS[genome.estimator].shapes(genome, weights, features, task)}
    width = sum(map(len, priors(genome, features, task)))
    return (
        {name: each.shape for name, each in weights.items()} == shapes
        and bool(((weights[PICKED] >= 0) & (weights[PICKED] < features)).all())
        and (not isinstance(genome, Trees) or trees.are_sound(weights, width))
    )
