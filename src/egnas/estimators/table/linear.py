"""Ridge regression on a table, with a penalty that generalised cross-validation chooses."""

import numpy as np

from egnas.backends.cpu.products import row_by_row
from egnas.core.graph import Floats

PENALTIES = np.logspace(-0.5, 5, 12)
CROSS_FITS = 5
MOST_ROWS = 20_000


def standardising(table: Floats, priors: Floats | float) -> Floats:
    """Each column's centre, and below it the factor that gives it its prior for a deviation."""
    deviations = table.std(axis=0)
    factors = np.where(deviations > 1e-5, priors / deviations.clip(1e-5), 0)
    return np.array([table.mean(axis=0), factors], np.float32)


def answers(coefficients: Floats, table: Floats) -> Floats:
    return row_by_row(table, coefficients[:-1]) + coefficients[-1]


def fit_ridge(
    table: Floats, targets: Floats, priors: Floats, groups: np.ndarray | None = None
) -> tuple[Floats, Floats]:
    """The coefficients with the intercept last, and the answers for `table`.

    With `groups`, a row's answer comes from a fit without its group, so it errs as a new one will.
    """
    fitted = slice(None, None, -(-len(table) // MOST_ROWS))
    centres, factors = standardising(table[fitted], priors)
    x, mean = (table[fitted] - centres) * factors, targets.mean(axis=0)
    y = targets[fitted] - mean
    gram, moments = (x.T @ x).astype(np.float64), (x.T @ y).astype(np.float64)
    penalty = _best_penalty(gram, moments, y) * np.eye(len(gram))

    def solved(gram: np.ndarray, moments: np.ndarray) -> Floats:
        slopes = np.linalg.solve(gram + penalty, moments) * factors[:, None]
        return np.vstack([slopes, mean - centres @ slopes]).astype(np.float32)

    coefficients = solved(gram, moments)
    found = answers(coefficients, table)
    for part in range(CROSS_FITS) if groups is not None else ():
        held = np.asarray(groups) % CROSS_FITS == part
        own_x, own_y = x[held[fitted]], y[held[fitted]]
        found[held] = answers(
            solved(gram - own_x.T @ own_x, moments - own_x.T @ own_y), table[held]
        )
    return coefficients, found


def _best_penalty(gram: np.ndarray, moments: np.ndarray, y: Floats) -> float:
    sizes, axes = np.linalg.eigh(gram)
    sizes, along = sizes.clip(0), np.square(axes.T @ moments).sum(axis=1)
    shrunk = sizes + PENALTIES[:, None]
    errors = np.square(y).sum() - (along * (shrunk + PENALTIES[:, None]) / shrunk**2).sum(axis=1)
    # The criterion is known to ask for too little penalty, unless freedom is made dearer.
    spare = (len(y) - 1.4 * (sizes / shrunk).sum(axis=1)).clip(1e-6)
    return float(PENALTIES[np.argmin(errors.clip(1e-3) / spare**2)])
