"""One class for each node. A label is its number, or -1 for a class that only test nodes have."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from egnas.backends.cpu.kernels.loss import cross_entropy, cross_entropy_gradient
from egnas.core.graph import Floats
from egnas.core.task import Task
from egnas.tasks.labelling import Labelling, probability_columns, wilson
from egnas.tasks.mistakes import as_records, by_threshold, worst_rows

# When one class holds this share of the labels, always naming it is hard to beat on accuracy.
DOMINANT_SHARE = 0.85
# Below this share, one of two classes is what a user is looking for.
RARE_SHARE = 0.1


@dataclass(frozen=True)
class Classes(Labelling):
    name, is_exclusive = "classification", True

    metric: str = "accuracy"
    # Of two classes, the one that a ranking and the threshold are about.
    positive: int = 1

    @classmethod
    def for_labels(
        cls,
        labels: np.ndarray,
        classes: int,
        metric: str | None = None,
        positive: int | None = None,
    ) -> Self:
        """Choose from the training labels the class weights, and what is not given."""
        counts = np.bincount(labels, minlength=classes)
        dominated = counts.max() >= DOMINANT_SHARE * len(labels)
        task = cls(classes, metric or ("balanced-accuracy" if dominated else "accuracy"))
        if classes == 2:
            task = replace(
                task, positive=int(counts[1] <= counts[0]) if positive is None else positive
            )
            if not metric and counts[task.positive] < RARE_SHARE * len(labels):
                task = replace(task, metric="average-precision")
        if task.metric == "balanced-accuracy" or (dominated and cls.metrics[task.metric].ranks):
            return task.reweighted(labels, "inverse")
        return task.reweighted(labels, "root") if task.metric == "macro-f1" else task

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, None] == np.arange(self.outputs)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def expected(self, logits: Floats) -> Floats:
        chances = np.exp(_shifted_by_class(logits))
        chances /= chances.sum(axis=0)
        return np.ascontiguousarray(chances.T)

    def loss(self, logits: Floats, labels: np.ndarray) -> float:
        shifted = _shifted_by_class(logits)
        losses = np.log(np.exp(shifted).sum(axis=0)) - shifted[labels, np.arange(len(labels))]
        return float((self.loss_weights(labels)[:, 0] * losses).sum(dtype=np.float64))

    def loss_weights(self, labels: np.ndarray) -> Floats:
        weights = self._weights[labels]
        return (weights / weights.sum())[:, None]

    def slopes(self, logits: Any, expected: Any) -> Any:
        # A product with ones sums short rows far quicker than NumPy's sum does.
        return expected * (logits - (expected * logits) @ (0 * logits[:1].T + 1))

    def on_kernels(self) -> Task:
        return _OnKernels(
            self.outputs, self.metric, self.offsets, self.class_weights, self.positive
        )

    def expected_on_device(self, logits: Any) -> Any:
        return logits.softmax(1)

    def losses_on_device(self, logits: Any, targets: Any) -> Any:
        return -targets * logits.log_softmax(1)

    def decide(self, probabilities: Floats) -> np.ndarray:
        return (probabilities * np.exp(self.offsets) if self.offsets else probabilities).argmax(1)

    def scored_classes(self) -> slice:
        is_ranked = self.outputs == 2 and self.metrics[self.metric].ranks
        return slice(self.positive, self.positive + 1) if is_ranked else slice(None)

    def score(self, expected: Floats, labels: np.ndarray) -> float:
        if self.metric == "accuracy":
            return float(np.count_nonzero(self.decide(expected) == labels) / len(labels))
        if self.scored_classes() != slice(None) or labels.min() >= 0:
            return super().score(expected, labels)
        # Classes that the model never saw count as one more, which it always misses.
        never = np.zeros((len(labels), 1), bool)
        true = np.column_stack([self.targets(labels), labels < 0])
        said = (
            np.hstack([each, never]) for each in (self.targets(self.decide(expected)), expected)
        )
        return float(self.metrics[self.metric].score(true, *said))

    def scored_on_device(self, truth: Any, expected: Any) -> tuple[Any, Any, Any]:
        predicted = (
            expected.new_zeros(expected.shape).scatter(1, expected.argmax(1, keepdim=True), 1) > 0
        )
        columns = self.scored_classes()
        return truth[:, columns], predicted[:, columns], expected[:, columns]

    def columns(self, expected: Floats, classes: list[Any]) -> dict[str, np.ndarray]:
        predicted = np.array(classes, object)[self.decide(expected)]
        return {"prediction": predicted, **probability_columns(expected, classes)}

    def decision(self, classes: list[Any]) -> dict[str, Any]:
        offsets = np.array(self.offsets)
        if self.outputs > 2:
            return {"offsets": (offsets - offsets.min()).tolist()}
        threshold = 1 / (1 + np.exp(offsets[self.positive] - offsets[1 - self.positive]))
        return {"positive": classes[self.positive], "threshold": float(threshold)}

    def details(self, expected: Floats, labels: np.ndarray) -> dict[str, dict[str, Any]]:
        predicted, every = self.decide(expected), np.arange(len(labels))
        chances = np.where(labels < 0, 0, expected[every, labels]).astype(np.float64)
        if self.outputs == 2:
            sides = labels == self.positive
            curve = by_threshold("positive", expected[:, self.positive], sides)
        else:
            sides, sureness = None, expected[every, predicted]
            curve = by_threshold("answers", sureness, predicted == labels, len(labels))
        rows = worst_rows((predicted != labels) / (chances + 1e-30), sides)
        worst = as_records(
            row=rows, true=labels[rows], predicted=predicted[rows], probability=chances[rows]
        )
        return {**super().details(expected, labels), "by_threshold": curve, "worst_errors": worst}

    def _interval(
        self, expected: Floats, labels: np.ndarray, observed: float
    ) -> tuple[float, float]:
        """Balanced accuracy combines the classes' Wilson intervals (MOVER).

        A bootstrap would see no doubt in a rare class whose three members were all found.
        """
        if self.metric != "balanced-accuracy" or labels.max() < 0:
            return super()._interval(expected, labels, observed)
        predicted, margins = self.decide(expected), []
        for label in np.unique(labels[labels >= 0]):
            found = predicted[labels == label] == label
            margins.append(np.array(wilson(found.mean(), len(found))) - found.mean())
        below, above = np.linalg.norm(margins, axis=0) / len(margins)
        return observed - below, observed + above

    @cached_property
    def _weights(self) -> Floats:
        return np.array(self.class_weights or [1] * self.outputs, np.float32)

    def as_logits(self, shares: np.ndarray) -> np.ndarray:
        return np.log(shares)

    def _totals(self, logits: np.ndarray) -> np.ndarray:
        top = logits.max(axis=1, keepdims=True)
        return top + np.log(np.exp(logits - top).sum(axis=1, keepdims=True))

    def _rarity(self, labels: np.ndarray) -> np.ndarray:
        counts = np.bincount(labels, minlength=self.outputs)
        return counts.max() / counts.clip(1)

    def _outcomes(
        self, probabilities: Floats, labels: np.ndarray
    ) -> tuple[dict[str, Any], np.ndarray]:
        predicted = self.decide(probabilities)
        pairs, counts = np.unique(np.column_stack([labels, predicted]), axis=0, return_counts=True)
        confidence = probabilities[np.arange(len(labels)), predicted]
        return {"cells": np.column_stack([pairs, counts]).tolist()}, confidence


class _OnKernels(Classes):
    def expected(self, logits: Floats) -> Floats:
        return self._softmax(logits, np.zeros(0, np.uint32))[0]

    def loss(self, logits: Floats, labels: np.ndarray) -> float:
        return self._softmax(logits, labels.astype(np.uint32))[1]

    def loss_gradient(self, logits: Floats, labels: np.ndarray) -> Floats:
        gradient = self.expected(logits)
        cross_entropy_gradient(labels.astype(np.uint32), self._weights, gradient)
        return gradient

    def _softmax(self, logits: Floats, labels: np.ndarray) -> tuple[Floats, float]:
        logits, out = np.ascontiguousarray(logits, np.float32), np.empty(logits.shape, np.float32)
        return out, cross_entropy(logits, labels, self._weights, out)


def _shifted_by_class(logits: Floats) -> Floats:
    """Classes × nodes, because NumPy reduces across rows much faster than along short ones."""
    shifted = logits.T.copy()
    shifted -= shifted.max(axis=0)
    return shifted
