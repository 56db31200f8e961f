"""Scores from 0 to 1, cheap enough to take after every epoch.

Each takes three nodes × classes arrays: the true and the predicted labels as booleans, and the
probabilities. A node whose class the model does not know has no true label.
"""

from collections.abc import Callable

import numpy as np

Metric = Callable[[np.ndarray, np.ndarray, np.ndarray], float]


def accuracy(true: np.ndarray, predicted: np.ndarray, _: np.ndarray) -> float:
    return float((true == predicted).all(axis=1).mean())


def balanced_accuracy(true: np.ndarray, predicted: np.ndarray, _: np.ndarray) -> float:
    return _mean_ratio((true & predicted).sum(axis=0), true.sum(axis=0))


def macro_f1(true: np.ndarray, predicted: np.ndarray, _: np.ndarray) -> float:
    return _mean_ratio(2 * (true & predicted).sum(axis=0), true.sum(axis=0) + predicted.sum(axis=0))


def micro_f1(true: np.ndarray, predicted: np.ndarray, _: np.ndarray) -> float:
    return float(2 * (true & predicted).sum() / max(true.sum() + predicted.sum(), 1))


def roc_auc(true: np.ndarray, _: np.ndarray, probabilities: np.ndarray) -> float:
    areas = []
    for hits, misses in _ranked_counts(true, probabilities):
        recall, fallout = np.append(0, hits) / hits[-1], np.append(0, misses) / misses[-1]
        areas.append(np.trapezoid(recall, fallout))
    return float(np.mean(areas)) if areas else 0.5


def average_precision(true: np.ndarray, _: np.ndarray, probabilities: np.ndarray) -> float:
    areas = [
        np.diff(hits, prepend=0) @ (hits / (hits + misses)) / hits[-1]
        for hits, misses in _ranked_counts(true, probabilities)
    ]
    return float(np.mean(areas)) if areas else 0.0


def _mean_ratio(hits: np.ndarray, totals: np.ndarray) -> float:
    present = totals > 0
    return float((hits[present] / totals[present]).mean()) if present.any() else 0.0


def _ranked_counts(
    true: np.ndarray, probabilities: np.ndarray
) -> list[tuple[np.ndarray, np.ndarray]]:
    """Per class with members and non-members, how many of each lie at or above each threshold."""
    counts = []
    for members, scores in zip(true.T, probabilities.T, strict=True):
        if members.any() and not members.all():
            order = np.argsort(-scores)
            thresholds = np.append(np.flatnonzero(np.diff(scores[order])), len(order) - 1)
            hits = members[order].cumsum()[thresholds]
            counts.append((hits, thresholds + 1 - hits))
    return counts


METRICS: dict[str, Metric] = {
    "accuracy": accuracy,
    "balanced-accuracy": balanced_accuracy,
    "macro-f1": macro_f1,
    "micro-f1": micro_f1,
    "roc-auc": roc_auc,
    "average-precision": average_precision,
}
RANKING_METRICS = ("roc-auc", "average-precision")
