"""Helpers of `Task.details`: the worst errors, and precision and recall by threshold."""

from typing import Any

import numpy as np

WORST_ROWS = 10
THRESHOLD_STEPS = 21
DECIMALS = 6


def worst_rows(errors: np.ndarray, sides: np.ndarray | None = None) -> np.ndarray:
    """The rows with the largest errors above 0, worst first.

    Boolean `sides` take turns, or a rare class's misses would hide every false alarm.
    """
    rows = np.flatnonzero(errors > 0)
    rows = rows[np.argsort(-errors[rows], kind="stable")]
    if sides is None:
        return rows[:WORST_ROWS]
    turns = np.where(sides[rows], sides[rows].cumsum(), (~sides[rows]).cumsum())
    return rows[np.sort(np.argsort(turns, kind="stable")[:WORST_ROWS])]


def as_records(**columns: np.ndarray) -> dict[str, Any]:
    rows = zip(*(each.tolist() for each in columns.values()), strict=True)
    return {"rows": [dict(zip(columns, row, strict=True)) for row in rows]}


def by_threshold(
    of: str, scores: np.ndarray, is_right: np.ndarray, wanted: int | None = None
) -> dict[str, Any]:
    """What comes of choosing every score at or above a threshold. Recall is a share of `wanted`."""
    every, right = (np.sort(each).astype(np.float64) for each in (scores, scores[is_right]))
    wanted, thresholds = wanted or len(right), np.zeros(0)
    if len(right):
        # Even steps in the score and in recall, as a rare class's scores crowd near 0.
        steps = np.linspace(0, 1, THRESHOLD_STEPS)
        even = every[0] + steps * (every[-1] - every[0])
        marks = np.append(even, np.quantile(right, steps, method="lower"))
        thresholds = np.unique(np.floor(marks * 10**DECIMALS) / 10**DECIMALS)
        thresholds = thresholds[thresholds <= every[-1]]
    chosen, found = (len(each) - each.searchsorted(thresholds) for each in (every, right))
    return {
        "of": of,
        "threshold": thresholds.tolist(),
        "chosen": chosen.tolist(),
        "precision": (found / chosen).round(DECIMALS).tolist(),
        "recall": (found / max(wanted, 1)).round(DECIMALS).tolist(),
    }
