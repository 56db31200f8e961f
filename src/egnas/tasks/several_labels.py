"""Any number of labels for each node, as a nodes × classes array of booleans."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from egnas.core.graph import Floats
from egnas.tasks.labelling import Labelling, probability_columns
from egnas.tasks.mistakes import as_records, by_threshold, worst_rows

LABEL_SEPARATOR = "|"


@dataclass(frozen=True)
class SeveralLabels(Labelling):
    name = "several labels"

    metric: str = "micro-f1"
    # Every training node has a label, so the likeliest is always predicted.
    at_least_one: bool = False

    @classmethod
    def for_labels(cls, labels: np.ndarray, metric: str | None = None) -> Self:
        task = cls(
            labels.shape[1], metric or "micro-f1", at_least_one=bool(labels.any(axis=1).all())
        )
        # F1 is best at a threshold below one half; the root of the odds moves it there.
        return task if cls.metrics[task.metric].is_error else task.reweighted(labels, "root")

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return labels.argmax(axis=1)

    def expected(self, logits: Floats) -> Floats:
        return np.exp(-np.logaddexp(np.float32(0), -logits))

    def loss(self, logits: Floats, labels: np.ndarray) -> float:
        losses = np.logaddexp(np.float32(0), np.where(labels, -logits, logits))
        return float((self.loss_weights(labels) * losses).sum(dtype=np.float64))

    def loss_weights(self, labels: np.ndarray) -> Floats:
        # Summed over classes, so that weight decay bites no harder than with one label.
        by_class = np.asarray(self.class_weights or 1, np.float32)
        return (np.where(labels, by_class, 1) / len(labels)).astype(np.float32)

    def slopes(self, logits: Any, expected: Any) -> Any:
        return expected * (logits - expected * logits)

    def expected_on_device(self, logits: Any) -> Any:
        return logits.sigmoid()

    def losses_on_device(self, logits: Any, targets: Any) -> Any:
        return logits.logaddexp(logits.new_zeros(())) - targets * logits

    def decide(self, probabilities: Floats) -> np.ndarray:
        if self.offsets:
            shifted = probabilities * np.exp(self.offsets)
            probabilities = shifted / (shifted + (1 - probabilities))
        chosen = probabilities > 0.5
        chosen[np.arange(len(chosen)), probabilities.argmax(axis=1)] |= self.at_least_one
        return chosen

    def scored_on_device(self, truth: Any, expected: Any) -> tuple[Any, Any, Any]:
        likeliest = expected.argmax(1, keepdim=True)
        forced = expected.new_zeros(expected.shape).scatter(1, likeliest, float(self.at_least_one))
        return truth, (expected > 0.5) | (forced > 0), expected

    def columns(self, expected: Floats, classes: list[Any]) -> dict[str, np.ndarray]:
        names = np.array([str(label) for label in classes], object)
        predicted = np.array(
            [LABEL_SEPARATOR.join(names[row]) for row in self.decide(expected)], object
        )
        return {"prediction": predicted, **probability_columns(expected, classes)}

    def decision(self, classes: list[Any]) -> dict[str, Any]:
        return {"thresholds": (1 / (1 + np.exp(np.array(self.offsets)))).tolist()}

    def details(self, expected: Floats, labels: np.ndarray) -> dict[str, dict[str, Any]]:
        """A row's error is that of its worst label."""
        true, predicted = self.truth(labels), self.decide(expected)
        known = np.broadcast_to(self.known(labels), true.shape)
        chances = np.where(true, expected, 1 - expected)
        errors = ((true != predicted) & known) / (chances + np.float32(1e-30))
        columns = errors.argmax(axis=1)
        rows = worst_rows(errors.max(axis=1), true[np.arange(len(true)), columns])
        at = rows, columns[rows]
        return {
            **super().details(expected, labels),
            "by_threshold": by_threshold("labels", expected[known], true[known]),
            "worst_errors": as_records(
                row=rows,
                label=columns[rows],
                true=true[at],
                predicted=predicted[at],
                probability=chances[at],
            ),
        }

    def as_logits(self, shares: np.ndarray) -> np.ndarray:
        return np.log(shares / (1 - shares))

    def _totals(self, logits: np.ndarray) -> np.ndarray:
        return np.logaddexp(0, logits)

    def _rarity(self, labels: np.ndarray) -> np.ndarray:
        share = labels.mean(axis=0).clip(1 / (len(labels) + 1), 0.5)
        return (1 - share) / share

    def _outcomes(
        self, probabilities: Floats, labels: np.ndarray
    ) -> tuple[dict[str, Any], np.ndarray]:
        predicted = self.decide(probabilities)
        outcomes = np.stack([labels & predicted, ~labels & predicted, labels & ~predicted])
        confidence = np.where(predicted, probabilities, 1 - probabilities)
        return {"per_label": outcomes.sum(axis=1).T.tolist()}, confidence
