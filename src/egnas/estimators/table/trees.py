"""Boosted trees: LightGBM grows them, and plain arrays store and run them."""

import re
from typing import Any

import numpy as np

from egnas.backends.cpu.kernels.tables import add_trees
from egnas.backends.operators import Shapes
from egnas.core.graph import Floats
from egnas.core.job import Weights
from egnas.core.noise import Noise
from egnas.core.problem import Problem
from egnas.core.table_genome import Trees
from egnas.core.task import Task
from egnas.estimators.network.objective import Schedule
from egnas.estimators.table.columns import on_grid
from egnas.estimators.table.table import Rows, learnt_outputs

ROUNDS_PER_EPOCH = 4
BINS, DEEPEST = 63, 12
SKETCHED = 128
ROOTS, COLUMNS, CHILDREN, VALUES = (
    f"trees.{n}" for n in ("roots", "columns", "children", "values")
)


class TreeLearner:
    def __init__(
        self, problem: Problem, genome: Trees, _: Weights, train: Rows, validation: Rows, seed: int
    ) -> None:
        import lightgbm

        self._task, self._learnt = problem.task.on_kernels(), learnt_outputs(problem.task)
        self._train, self._validation, self._rounds = train, validation, 0
        self._targets = problem.task.targets(problem.train.labels)[:, self._learnt].astype("f4")
        labels = problem.train.labels
        self._weights, self._shift = problem.task.known(labels), np.zeros(1, np.float32)
        if genome.class_weights != "metric":
            # Weights steer the splits. Their shift of the logits is kept out of the leaves.
            weighted = problem.task.reweighted(labels, genome.class_weights)
            weights, self._shift = (
                weighted.loss_weights(labels),
                weighted.as_if_weighted(self._shift),
            )
            self._weights = weights / weights[weights > 0].mean()
        settings = {
            "objective": "none",
            "num_class": self._targets.shape[1],
            "learning_rate": genome.learning_rate,
            "lambda_l2": genome.weight_decay,
            "num_leaves": genome.leaves,
            "min_data_in_leaf": min(genome.smallest_leaf, len(train.table) // 8 + 1),
            "feature_fraction": genome.column_share,
            "bagging_fraction": genome.row_share if len(train.table) >= 50 else 1,
            "extra_trees": genome.random_cuts,
            "seed": seed % 2**31,
            **{"bagging_freq": 1, "max_bin": BINS, "max_depth": DEEPEST, "min_data_in_bin": 1},
            # Where a class is rare, one Newton step could be huge.
            "max_delta_step": 4 if problem.task.has_classes else 0,
            **{"use_missing": False, "feature_pre_filter": False, "enable_bundle": False},
            **{"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1},
        }
        table = on_grid(train.table)
        rows = lightgbm.Dataset(table, np.zeros(len(train.table)), params=settings)
        self._booster = lightgbm.Booster(settings, rows)
        self._booster.add_valid(
            rows.create_valid(on_grid(validation.table), params=settings), "validation"
        )
        # LightGBM raises an error where no column varies.
        self._can_split = bool((table != table[0]).any())

    def step(self, noise: Noise, schedule: Schedule) -> None:
        for _ in range(ROUNDS_PER_EPOCH * self._can_split):
            self._booster.update(fobj=self._derivatives)

    def validation_logits(self) -> Floats:
        found = []

        def read(sums: np.ndarray, _: object) -> tuple[str, float, bool]:
            found.append(self._logits(self._validation, sums))
            return "", 0, False

        self._booster.eval_valid(read)
        return self._task.as_if_weighted(found[0])

    def keep(self) -> None:
        self._rounds = self._booster.current_iteration()

    def kept(self) -> Weights:
        return as_arrays(self._booster.model_to_string(self._rounds) if self._rounds else "")

    def _logits(self, rows: Rows, sums: np.ndarray) -> Floats:
        logits = np.array(rows.start, np.float32, order="C")
        logits[:, self._learnt] += sums.reshape(len(logits), -1)
        return logits

    def _derivatives(self, sums: np.ndarray, _: object) -> tuple[Any, Any]:
        logits = self._logits(self._train, sums) + self._shift
        expected = self._task.expected(logits)[:, self._learnt]
        curvature = expected * (1 - expected) if self._task.has_classes else np.ones_like(expected)
        slope, curvature = (expected - self._targets) * self._weights, curvature * self._weights
        return slope.reshape(sums.shape), curvature.reshape(sums.shape)


learner = TreeLearner


def as_arrays(model: str) -> Weights:
    """From LightGBM's text. A tree's splits come first, then its leaves."""
    keys = ("split_feature", "threshold", "left_child", "right_child", "leaf_value")
    lines = [re.findall(rf"^{key}=(.*)$", model, re.MULTILINE) for key in keys]
    columns, cuts, left, right, answers = (np.array(" ".join(e).split(), float) for e in lines)
    leaves = np.array([line.count(" ") + 1 for line in lines[-1]], int)
    sizes = 2 * leaves - 1
    roots, nodes = sizes.cumsum() - sizes, np.arange(sizes.sum())
    is_split = nodes < (roots + leaves - 1).repeat(sizes)
    children, values = np.column_stack([nodes, nodes]), np.empty(len(nodes), np.float32)
    # LightGBM writes leaf n as -1 - n.
    own, splits = np.column_stack([left, right]), (leaves - 1).repeat(leaves - 1)[:, None]
    children[is_split] = roots.repeat(leaves - 1)[:, None] + np.where(
        own < 0, splits - 1 - own, own
    )
    # Rounded down, a threshold parts 32-bit values as the exact one does.
    rounded = cuts.astype(np.float32)
    values[is_split] = np.where(rounded > cuts, np.nextafter(rounded, -np.inf), rounded)
    values[~is_split] = answers
    read = np.zeros(len(nodes))
    read[is_split] = columns
    arrays = {ROOTS: roots, COLUMNS: read, CHILDREN: children, VALUES: values}
    return {name: each.astype(np.float32) for name, each in arrays.items()}


def logits(genome: Trees, weights: Weights, rows: Rows, task: Task) -> Floats:
    found, learnt = np.array(rows.start, np.float32), learnt_outputs(task)
    found[:, learnt] += _sums(weights, weights[VALUES].copy(), rows, found[:, learnt].shape[1])
    return task.as_if_weighted(found)


def hidden(genome: Trees, weights: Weights, rows: Rows) -> Floats:
    """A sketch of which leaves a row falls into: each adds its answer with a random sign."""
    is_leaf = weights[CHILDREN][:, 0] == np.arange(len(weights[VALUES]))
    is_turned = is_leaf & (np.random.default_rng(0).random(len(is_leaf)) < 0.5)
    return _sums(weights, np.where(is_turned, -weights[VALUES], weights[VALUES]), rows, SKETCHED)


def _sums(weights: Weights, values: Floats, rows: Rows, width: int) -> Floats:
    sums = np.zeros((len(rows.table), width), np.float32)
    links = (weights[name].astype(np.uint32).ravel() for name in (ROOTS, COLUMNS, CHILDREN))
    add_trees(on_grid(rows.table), *links, values, np.empty(len(sums), np.uint32), sums)
    return sums


def shapes(genome: Trees, weights: Weights, features: int, task: Task) -> Shapes:
    nodes, trees = weights[VALUES].size, weights[ROOTS].size
    return {ROOTS: (trees,), COLUMNS: (nodes,), CHILDREN: (nodes, 2), VALUES: (nodes,)}


def are_sound(weights: Weights, width: int) -> bool:
    """Whether every walk down a tree stays within the arrays, and ends."""
    nodes = np.arange(len(weights[VALUES]))
    bounds = (ROOTS, 0, len(nodes)), (COLUMNS, 0, width), (CHILDREN, nodes[:, None], len(nodes))
    return all(((low <= weights[name]) & (weights[name] < end)).all() for name, low, end in bounds)
