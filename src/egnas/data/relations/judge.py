"""What some columns are worth, by quick boosted trees and by single splits."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
import scipy

from egnas.core.task import Task

FOLDS, MOST_TARGETS = 3, 4
ROUNDS, PATIENCE = 200, 15
SETTINGS = {
    "learning_rate": 0.12,
    "num_leaves": 8,
    "lambda_l2": 5,
    "feature_fraction": 0.4,
    **{"max_bin": 31, "min_data_in_bin": 1, "feature_pre_filter": False},
    **{"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1},
}
# A split is tried at these shares of the examples.
CUTS = np.r_[1, 2, 4, 7, 10:91:5, 93, 96, 98, 99] / 100


class Verdict(NamedTuple):
    """All but the gains have a row for each example, and are out of fold."""

    residuals: np.ndarray
    # What the residuals' squares are expected to be.
    variances: np.ndarray
    losses: np.ndarray
    # For each column, what its splits gained.
    gains: np.ndarray


class Judge:
    def __init__(self, task: Task, labels: np.ndarray, pool: Executor) -> None:
        """Each fold is a run of the examples, so their order decides what it holds."""
        targets = task.targets(labels).astype(np.float64)
        self._is_binary = task.is_exclusive and task.outputs == 2
        if self._is_binary:
            targets = targets[:, 1:]
        elif targets.shape[1] > MOST_TARGETS:
            # Random signs keep each class apart from most others in a few targets.
            targets = targets @ np.random.default_rng(0).choice(
                [-1, 1], (task.outputs, MOST_TARGETS)
            )
        self._targets, self.targets, self._pool = targets, targets.shape[1], pool
        self._folds = np.arange(len(labels)) * FOLDS // len(labels)

    def verdict(self, table: np.ndarray, favours: np.ndarray | None = None) -> Verdict:
        """A split's gain counts times its column's favour."""
        targets = self._targets
        answers, gains = np.empty_like(targets), np.zeros(table.shape[1])
        parts = [*product(range(FOLDS), range(targets.shape[1]))]
        fits = self._pool.map(partial(self._fit, table, favours), parts)
        for (fold, target), (own, gained) in zip(parts, fits, strict=True):
            answers[self._folds == fold, target] = own
            gains += gained
        residuals = targets - answers
        if self._is_binary:
            losses = -scipy.special.xlogy(1, 1 - np.abs(residuals).clip(max=1 - 1e-6))
            return Verdict(residuals, answers * (1 - answers), losses[:, 0], gains)
        variances = np.broadcast_to(residuals.var(axis=0) + 1e-12, residuals.shape)
        return Verdict(residuals, variances, np.square(residuals).sum(axis=1), gains)

    def _fit(
        self, table: np.ndarray, favours: np.ndarray | None, part: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:
        held, targets = self._folds == part[0], self._targets[:, part[1]]
        blind = np.full(held.sum(), targets.mean()), np.zeros(table.shape[1])
        if not table.shape[1] or not held.any() or len(np.unique(targets[~held])) < 2:
            return blind
        try:
            import lightgbm
        except OSError:
            # Without OpenMP, single splits decide alone. The search says that trees are missing.
            return blind
        objective = "binary" if self._is_binary else "l2"
        leaf = min(20, len(targets) // 20 + 1)
        settings = {**SETTINGS, "objective": objective, "min_data_in_leaf": leaf}
        settings |= {} if favours is None else {"feature_contri": favours.tolist()}
        rows = lightgbm.Dataset(table[~held], targets[~held], params=settings)
        booster = lightgbm.train(
            settings,
            rows,
            ROUNDS,
            [rows.create_valid(table[held], targets[held])],
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
        )
        answers = booster.predict(table[held], num_threads=1)
        return np.asarray(answers), booster.feature_importance("gain")


class Splitter:
    """The chi-squared statistic of a column's best split, for the residuals of each verdict."""

    def __init__(
        self, verdicts: Sequence[Verdict], examples: np.ndarray | slice = np.s_[:]
    ) -> None:
        """Only these `examples` count."""
        residuals = np.hstack([each.residuals[examples] for each in verdicts])
        variances = np.hstack([each.variances[examples] for each in verdicts])
        self._sums = np.hstack([residuals - residuals.mean(axis=0), variances])
        self._examples, self._count = examples, len(verdicts)
        self._totals = variances.sum(axis=0) + 1e-12
        # A few examples cannot show much, however sure the model was of them.
        self._least = np.maximum(5 * variances.mean(axis=0), np.square(residuals).max(axis=0) / 2)

    def gains(self, values: np.ndarray) -> np.ndarray:
        values = values[self._examples]
        known = np.flatnonzero(~np.isnan(values))
        order = known[values[known].argsort()]
        if not len(order):
            return np.zeros(self._count)
        ordered = values[order]
        marks = ordered[(CUTS * len(order)).astype(int)]
        cuts = np.unique(
            np.r_[0, ordered.searchsorted(marks), ordered.searchsorted(marks, "right")]
        )
        below = np.add.reduceat(self._sums.take(order, axis=0), cuts[cuts < len(order)]).cumsum(0)
        # The blanks may go to either side.
        sums, sizes = np.hsplit(np.vstack([below, below[-1] - below]), 2)
        gains = np.square(sums) / (sizes * (1 - sizes / self._totals) + self._least + 1e-12)
        return gains.reshape(len(gains), self._count, -1).sum(axis=2).max(axis=0)
