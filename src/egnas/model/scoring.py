"""How good predictions are: score, interval, confusion and calibration."""

import math
from typing import Any

import numpy as np

from egnas.core.graph import Floats
from egnas.core.problem import Labelled
from egnas.core.task import Task

Z_95 = 1.96
CALIBRATION_BINS = 10
# The bootstrap takes as many resamples as keep it near this many probabilities read.
BOOTSTRAP_CELLS = 2_000_000
MIN_RESAMPLES, MAX_RESAMPLES = 30, 500


def score(task: Task, probabilities: Floats, on: Labelled) -> float | None:
    """`probabilities` covers every node of the graph, here and below."""
    return task.score(probabilities[on.nodes], on.labels) if len(on.nodes) else None


def interval(task: Task, probabilities: Floats, on: Labelled) -> list[float] | None:
    """The 95% interval of the score, over which nodes happened to be drawn."""
    observed = score(task, probabilities, on)
    if observed is None:
        return None
    chances = probabilities[on.nodes]
    if task.metric == "accuracy":
        low, high = _wilson(observed, len(on.nodes))
    elif task.metric == "balanced-accuracy" and not task.multi_label and (on.labels >= 0).any():
        below, above = _recall_margins(task.decide(chances), on.labels)
        low, high = observed - below, observed + above
    elif margin := Z_95 * _bootstrap_deviation(task, chances, on.labels):
        low, high = observed - margin, observed + margin
    else:
        # Every resample of a perfect result is perfect, however few the nodes.
        low, high = _wilson(observed, len(on.nodes))
    return [float(np.clip(low, 0, observed)), float(np.clip(high, observed, 1))]


def confusion(task: Task, probabilities: Floats, on: Labelled) -> dict[str, Any]:
    predicted, true = task.decide(probabilities[on.nodes]), on.labels
    if task.multi_label:
        outcomes = np.stack([true & predicted, ~true & predicted, true & ~predicted])
        return {"per_label": outcomes.sum(axis=1).T.tolist()}
    pairs, counts = np.unique(np.column_stack([true, predicted]), axis=0, return_counts=True)
    return {"cells": np.column_stack([pairs, counts]).tolist()}


def calibration(task: Task, probabilities: Floats, on: Labelled) -> dict[str, Any]:
    """How often decisions of each confidence were right. Each label of a node is one decision."""
    chances = probabilities[on.nodes]
    predicted = task.decide(chances)
    right = predicted == on.labels
    if task.multi_label:
        confidence = np.where(predicted, chances, 1 - chances)
    else:
        confidence = chances[np.arange(len(chances)), predicted]
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    return {
        "stated": chances.sum(axis=0, dtype=np.float64).round(1).tolist(),
        "real": task.indicators(on.labels).sum(axis=0).tolist(),
        "bins": [
            {
                "confidence": float(confidence[inside].mean()),
                "accuracy": float(right[inside].mean()),
                "count": int(inside.sum()),
            }
            for inside in (bins == position for position in np.unique(bins))
        ],
    }


def _wilson(share: float, count: int) -> tuple[float, float]:
    prior = Z_95**2 / count
    margin = Z_95 * math.sqrt(share * (1 - share) / count + prior / (4 * count))
    return (share + prior / 2 - margin) / (1 + prior), (share + prior / 2 + margin) / (1 + prior)


def _recall_margins(predicted: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """How far the mean recall may be off each way, from each class's Wilson interval (MOVER).

    A bootstrap would see no doubt in a rare class whose three members were all found.
    """
    margins = []
    for label in np.unique(labels[labels >= 0]):
        found = predicted[labels == label] == label
        margins.append(np.array(_wilson(found.mean(), len(found))) - found.mean())
    return np.linalg.norm(margins, axis=0) / len(margins)


def _bootstrap_deviation(task: Task, probabilities: Floats, labels: np.ndarray) -> float:
    random = np.random.default_rng(0)
    resamples = np.clip(BOOTSTRAP_CELLS // probabilities.size, MIN_RESAMPLES, MAX_RESAMPLES)
    draws = (random.integers(len(labels), size=len(labels)) for _ in range(resamples))
    return float(np.std([task.score(probabilities[draw], labels[draw]) for draw in draws]))
