"""What the tasks with classes share: class weights, true probabilities and decisions."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from egnas.core.calibration import LARGEST_SCALE, SMALLEST_SCALE
from egnas.core.graph import Floats
from egnas.core.task import Z_95, Task
from egnas.tasks.metrics import CLASS_METRICS, macro_f1, micro_f1

# A fit reads at most about so many logits.
MOST_LOGITS = 1_000_000
THRESHOLDS = 41
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Labelling(Task):
    """Its `offsets` are added to the logits of the probabilities, for the decision alone."""

    metrics, baseline, has_classes = CLASS_METRICS, "majority", True

    # What a node of each class counts in the loss; with several labels, what having it counts.
    class_weights: tuple[float, ...] | None = None

    def decide(self, probabilities: Floats) -> np.ndarray:
        """The predicted labels."""
        raise NotImplementedError

    def scored_classes(self) -> slice:
        return slice(None)

    def _totals(self, logits: np.ndarray) -> np.ndarray:
        """What a logit exceeds its probability's logarithm by."""
        raise NotImplementedError

    def _rarity(self, labels: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _outcomes(
        self, probabilities: Floats, labels: np.ndarray
    ) -> tuple[dict[str, Any], np.ndarray]:
        """The confusion, and each decision's probability."""
        raise NotImplementedError

    def shares(self, labels: np.ndarray) -> Floats:
        """How often each class occurs; never 0 or 1."""
        counts = self.targets(labels).sum(axis=0).clip(0.5, len(labels) - 0.5)
        return (counts / (counts.sum() if self.is_exclusive else len(labels))).astype(np.float32)

    def reweighted(self, train_labels: np.ndarray, class_weights: str) -> Self:
        if class_weights == "metric":
            return self
        power = {"equal": 0, "root": 0.5, "inverse": 1}[class_weights]
        return replace(self, class_weights=tuple((self._rarity(train_labels) ** power).tolist()))

    def as_if_weighted(self, logits: Floats) -> Floats:
        return logits + np.log(self.class_weights or 1, dtype=np.float32)

    def doubted(self, labels: np.ndarray, doubt: float) -> np.ndarray:
        return self.targets(labels) * (1 - doubt) + doubt / (
            self.outputs if self.is_exclusive else 2
        )

    def blind_logits(self, labels: np.ndarray) -> np.ndarray:
        weights = self.loss_weights(labels)
        shares = (weights * self.targets(labels)).sum(axis=0) / weights.sum(axis=0)
        return self.as_logits(shares.clip(1e-3, 0.999))

    def score(self, expected: Floats, labels: np.ndarray) -> float:
        arguments = self.targets(labels), self.targets(self.decide(expected)), expected
        columns = self.scored_classes()
        return float(self.metrics[self.metric].score(*(each[:, columns] for each in arguments)))

    def _interval(
        self, expected: Floats, labels: np.ndarray, observed: float
    ) -> tuple[float, float]:
        if self.metric == "accuracy":
            return wilson(observed, len(labels))
        low, high = super()._interval(expected, labels, observed)
        # Every resample of a perfect result is perfect, however few the nodes.
        return (low, high) if low < high or observed > 1 else wilson(observed, len(labels))

    def calibrate(
        self, train_labels: np.ndarray, logits: Floats, labels: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """It starts from the class weights undone. A normal prior holds rare classes there."""
        from scipy.optimize import minimize

        prior = self.as_logits(shares := self.shares(train_labels).astype(np.float64))
        weighted_prior = prior + np.log(self.class_weights or 1)
        logits, labels = _sample(logits, labels)
        evidence = logits - weighted_prior
        # As in Platt's scaling, n right answers are evidence for (n + 1) / (n + 2), not certainty.
        doubt = 2 / (len(labels) + 2)
        true, known = self.targets(labels) * (1 - doubt) + doubt * shares, self.known(labels)

        def loss_and_gradient(values: np.ndarray) -> tuple[float, np.ndarray]:
            shift = values[1:]
            totals = self._totals(z := values[0] * evidence + prior + shift)
            errors = (np.exp(z - totals) - true) * known
            loss = (totals * known).sum() - np.vdot(true * known, z) + shift @ shift / 2
            return loss, np.append(np.vdot(errors, evidence), errors.sum(axis=0) + shift)

        bounds = [(SMALLEST_SCALE, LARGEST_SCALE), *[(None, None)] * self.outputs]
        start = np.append(1, np.zeros(self.outputs))
        fit = minimize(loss_and_gradient, start, jac=True, bounds=bounds, options={"maxiter": 60}).x
        return float(fit[0]), prior + fit[1:] - fit[0] * weighted_prior

    def best_offsets(
        self, expected: Floats, labels: np.ndarray, searched: np.ndarray | None = None
    ) -> np.ndarray:
        """For the accuracies, Bayes' rule gives them, which no luck among the nodes can upset.

        A ranking has no decision of its own: ROC AUC takes that of balanced accuracy, and average
        precision that of F1.
        """
        metric = self.metrics[self.metric]
        if searched is not None and not (metric.ranks or metric.is_error):
            return searched
        prior = self.as_logits(expected.mean(axis=0, dtype=np.float64).clip(1e-9, 1 - 1e-9))
        if self.metric in ("balanced-accuracy", "roc-auc"):
            return -prior
        # With one label a node, micro F1 is the accuracy.
        if self.metric not in (
            "average-precision",
            "macro-f1",
            *["micro-f1"] * (not self.is_exclusive),
        ):
            return np.zeros(self.outputs)
        expected, labels = _sample(expected, labels)
        columns, f1 = self.scored_classes(), micro_f1 if self.metric == "micro-f1" else macro_f1
        true, known = self.truth(labels)[:, columns], self.known(labels)

        def score(offsets: np.ndarray) -> float:
            decided = replace(self, offsets=tuple(offsets)).decide(expected)
            return f1(true, (self.truth(decided) & known)[:, columns], expected)

        # F1's best threshold lies between one half and the class's share. One number is searched,
        # as an offset for each class would fit the validation nodes' luck.
        farthest = np.full(self.outputs, -prior.mean()) if self.metric == "micro-f1" else -prior
        if columns != slice(None):
            farthest = np.eye(2)[columns][0] * max(abs(prior[0] - prior[1]), 1)
        return max((step * farthest for step in np.linspace(0, 1, THRESHOLDS)), key=score)

    def details(self, expected: Floats, labels: np.ndarray) -> dict[str, dict[str, Any]]:
        confusion, confidence = self._outcomes(expected, labels)
        right, known = self.decide(expected) == labels, self.known(labels)
        bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
        calibration = {
            "stated": (expected * known).sum(axis=0, dtype=np.float64).round(1).tolist(),
            "real": self.truth(labels).sum(axis=0).tolist(),
            "bins": [
                {
                    "confidence": float(confidence[inside].mean()),
                    "accuracy": float(right[inside].mean()),
                    "count": int(inside.sum()),
                }
                for inside in ((bins == at) & known for at in np.unique(bins[(bins >= 0) & known]))
            ],
        }
        return {"confusion": confusion, "calibration": calibration}


def probability_columns(probabilities: Floats, classes: list[Any]) -> dict[str, np.ndarray]:
    return {f"p_{label}": each for label, each in zip(classes, probabilities.T, strict=True)}


def wilson(share: float, count: int) -> tuple[float, float]:
    prior = Z_95**2 / count
    margin = Z_95 * math.sqrt(share * (1 - share) / count + prior / (4 * count))
    return (share + prior / 2 - margin) / (1 + prior), (share + prior / 2 + margin) / (1 + prior)


def _sample(rows: Floats, labels: np.ndarray) -> tuple[Floats, np.ndarray]:
    chosen = np.random.default_rng(0).permutation(len(rows))[
        : max(MOST_LOGITS // rows.shape[1], 1000)
    ]
    return rows[chosen], labels[chosen]
