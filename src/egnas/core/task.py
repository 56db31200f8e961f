"""What a model's outputs mean: loss, probabilities, decisions and score."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from egnas.core.errors import InputError
from egnas.core.graph import Floats
from egnas.core.metrics import METRICS, RANKING_METRICS

# When one class holds this share of the labels, always naming it is hard to beat on accuracy.
DOMINANT_SHARE = 0.85
# Below this share, one of two classes is what a user is looking for.
RARE_SHARE = 0.1


@dataclass(frozen=True)
class Task:
    """Classification with one label per node, or several.

    Labels are class numbers, with -1 for a class that only the holdout has. With several labels
    per node they are a nodes × classes array of booleans. Every field is plain JSON.
    """

    classes: int
    metric: str = "accuracy"
    multi_label: bool = False
    # What a node of each class counts in the loss; with several labels, what having it counts.
    class_weights: tuple[float, ...] | None = None
    # With several labels: every training node has one, so the likeliest is always predicted.
    at_least_one: bool = False
    # Of two classes, the one that a ranking and the threshold are about.
    positive: int = 1
    # Added to the log-probabilities, or with several labels the log-odds, for the decision alone.
    offsets: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise InputError(f"unknown metric {self.metric!r}; choose from {', '.join(METRICS)}")

    @classmethod
    def for_labels(
        cls,
        train_labels: np.ndarray,
        classes: int,
        metric: str | None = None,
        positive: int | None = None,
    ) -> Self:
        """Choose from the training labels the class weights, and what is not given."""
        metric = metric and metric.strip().lower().replace("_", "-")
        if train_labels.ndim == 2:
            at_least_one = bool(train_labels.any(axis=1).all())
            task = cls(classes, metric or "micro-f1", multi_label=True, at_least_one=at_least_one)
            # F1 is best at a threshold below one half; the root of the odds moves it there.
            return task.reweighted(train_labels, "root")
        counts = np.bincount(train_labels, minlength=classes)
        dominated = counts.max() >= DOMINANT_SHARE * len(train_labels)
        task = cls(classes, metric or ("balanced-accuracy" if dominated else "accuracy"))
        if classes == 2:
            task = replace(
                task, positive=int(counts[1] <= counts[0]) if positive is None else positive
            )
            if not metric and counts[task.positive] < RARE_SHARE * len(train_labels):
                task = replace(task, metric="average-precision")
        if task.metric == "balanced-accuracy" or (dominated and task.metric in RANKING_METRICS):
            return task.reweighted(train_labels, "inverse")
        return task.reweighted(train_labels, "root") if task.metric == "macro-f1" else task

    @property
    def is_binary(self) -> bool:
        return self.classes == 2 and not self.multi_label

    def reweighted(self, train_labels: np.ndarray, class_weights: str) -> Self:
        """This task with the weights that a genome's `class_weights` gene names."""
        if class_weights == "metric":
            return self
        power = {"equal": 0, "root": 0.5, "inverse": 1}[class_weights]
        weights = _rarity(train_labels, self.classes) ** power
        return replace(self, class_weights=tuple(weights.tolist()))

    def probabilities(self, logits: Floats) -> Floats:
        if self.multi_label:
            return np.exp(-np.logaddexp(np.float32(0), -logits))
        chances = np.exp(_shifted_by_class(logits))
        chances /= chances.sum(axis=0)
        return np.ascontiguousarray(chances.T)

    def loss(self, logits: Floats, labels: np.ndarray) -> float:
        """The weighted mean cross-entropy."""
        weights = self.loss_weights(labels)
        if self.multi_label:
            losses = np.logaddexp(np.float32(0), np.where(labels, -logits, logits))
        else:
            shifted = _shifted_by_class(logits)
            losses = np.log(np.exp(shifted).sum(axis=0)) - shifted[labels, np.arange(len(labels))]
        return float((weights * losses).sum(dtype=np.float64))

    def loss_gradient(self, logits: Floats, labels: np.ndarray) -> Floats:
        errors = self.probabilities(logits) - self.indicators(labels)
        return errors * self.loss_weights(labels).reshape(len(labels), -1)

    def decide(self, probabilities: Floats) -> np.ndarray:
        """The predicted labels."""
        if self.offsets:
            shifted = probabilities * np.exp(self.offsets)
            probabilities = (
                shifted / (shifted + (1 - probabilities)) if self.multi_label else shifted
            )
        likeliest = probabilities.argmax(axis=1)
        if not self.multi_label:
            return likeliest
        chosen = probabilities > 0.5
        chosen[np.arange(len(chosen)), likeliest] |= self.at_least_one
        return chosen

    def indicators(self, labels: np.ndarray) -> np.ndarray:
        """Labels as a nodes × classes array of booleans."""
        return labels if self.multi_label else labels[:, None] == np.arange(self.classes)

    def score(self, probabilities: Floats, labels: np.ndarray) -> float:
        if self.metric == "accuracy" and not self.multi_label:
            return float(np.count_nonzero(self.decide(probabilities) == labels) / len(labels))
        true, predicted = self.indicators(labels), self.indicators(self.decide(probabilities))
        columns = self.scored_classes()
        if columns == slice(None) and not self.multi_label and (labels < 0).any():
            # Classes that the model never saw count as one more, which it always misses.
            never = np.zeros((len(labels), 1), bool)
            true = np.column_stack([true, labels < 0])
            predicted, probabilities = (
                np.hstack([predicted, never]),
                np.hstack([probabilities, never]),
            )
        else:
            true, probabilities = true[:, columns], probabilities[:, columns]
        return METRICS[self.metric](true, predicted, probabilities)

    def scored_classes(self) -> slice:
        if self.is_binary and self.metric in RANKING_METRICS:
            return slice(self.positive, self.positive + 1)
        return slice(None)

    def loss_weights(self, labels: np.ndarray) -> Floats:
        by_class = np.asarray(self.class_weights or [1] * self.classes, np.float32)
        if self.multi_label:
            # Summed over classes, so that weight decay bites no harder than with one label.
            return (np.where(labels, by_class, 1) / len(labels)).astype(np.float32)
        weights = by_class[labels]
        weights /= weights.sum()
        return weights


def _rarity(labels: np.ndarray, classes: int) -> np.ndarray:
    """Per class, how many times as common the commonest class is, or not having the label."""
    if labels.ndim == 2:
        share = labels.mean(axis=0).clip(1 / (len(labels) + 1), 0.5)
        return (1 - share) / share
    counts = np.bincount(labels, minlength=classes)
    return counts.max() / counts.clip(1)


def _shifted_by_class(logits: Floats) -> Floats:
    """Classes × nodes, because NumPy reduces across rows much faster than along short ones."""
    shifted = logits.T.copy()
    shifted -= shifted.max(axis=0)
    return shifted


def label_width(outputs: int) -> int:
    """The input columns of known labels: one for each class, or a number and a mark for it."""
    return max(outputs, 2)
