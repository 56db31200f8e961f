"""The metrics, cheap enough to take after every epoch.

With classes, the truth and the answers are booleans. A node whose class the model does not know
has no true label.
"""

import math
from typing import Any

import numpy as np

from egnas.core.task import Metric
from egnas.tasks import device_metrics as on_device


class Metrics(dict[str, Metric]):
    """A subclass may make up those whose names hold a number."""

    def __contains__(self, name: object) -> bool:
        try:
            return bool(self[str(name)])
        except KeyError:
            return False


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


def hits(true: np.ndarray, _: np.ndarray, scores: np.ndarray, places: int) -> float:
    """The share of the members that score above all but `places` - 1 non-members, as in OGB."""
    return float(np.mean(_outranked(true, scores)[0] < places)) if true.any() else 0.0


def reciprocal_rank(true: np.ndarray, _: np.ndarray, scores: np.ndarray) -> float:
    """Each member is ranked among all non-members. A tie counts half."""
    return float(np.mean(2 / (2 + sum(_outranked(true, scores))))) if true.any() else 0.0


def _outranked(true: np.ndarray, scores: np.ndarray) -> list[np.ndarray]:
    """Per member, how many non-members score at least as high, and how many higher."""
    others = np.sort(scores[~true])
    return [len(others) - others.searchsorted(scores[true], side) for side in ("left", "right")]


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


def log_loss(true: np.ndarray, _: np.ndarray, probabilities: np.ndarray) -> float:
    """Rows that do not sum to 1 are those of several labels, each a question of its own."""
    is_exclusive = (true.sum(axis=1) == 1).all() and np.allclose(
        probabilities.sum(axis=1), 1, atol=1e-3
    )
    chances = (
        probabilities[true] if is_exclusive else np.where(true, probabilities, 1 - probabilities)
    )
    return float(-np.log(chances.clip(1e-7)).mean(dtype=np.float64))


def r2(true: Any, predicted: Any, _: Any) -> Any:
    """Like the next two, it takes tensors as well. Labels that are all alike explain nothing."""
    variance = ((true - true.mean()) ** 2).mean()
    return (variance > 0) * (1 - ((true - predicted) ** 2).mean() / (variance + (variance == 0)))


def rmse(true: Any, predicted: Any, _: Any) -> Any:
    return ((true - predicted) ** 2).mean() ** 0.5


def mae(true: Any, predicted: Any, _: Any) -> Any:
    return abs(true - predicted).mean()


_ERROR: dict[str, Any] = {"is_error": True, "bounds": (0, math.inf)}
CLASS_METRICS = {
    "accuracy": Metric("accuracy", accuracy, on_device.accuracy),
    "balanced-accuracy": Metric(
        "balanced accuracy", balanced_accuracy, on_device.balanced_accuracy
    ),
    "macro-f1": Metric("macro F1", macro_f1, on_device.macro_f1),
    "micro-f1": Metric("micro F1", micro_f1, on_device.micro_f1),
    "roc-auc": Metric("ROC AUC", roc_auc, on_device.roc_auc, ranks=True),
    "average-precision": Metric(
        "average precision", average_precision, on_device.average_precision, ranks=True
    ),
    "log-loss": Metric("log loss", log_loss, **_ERROR),
}
NUMBER_METRICS = {
    "r2": Metric("R²", r2, r2, bounds=(-math.inf, 1)),
    "rmse": Metric("RMSE", rmse, rmse, **_ERROR),
    "mae": Metric("MAE", mae, mae, **_ERROR),
}
