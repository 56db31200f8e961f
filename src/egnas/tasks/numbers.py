"""A number for each node. A network learns it standardised, and a skewed one by its logarithm."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from egnas.core.calibration import SMALLEST_SCALE
from egnas.core.graph import Floats
from egnas.core.task import Task
from egnas.tasks.metrics import NUMBER_METRICS
from egnas.tasks.mistakes import as_records, worst_rows

# Past these, a few labels would hold most of the squared error.
SKEWNESS, KURTOSIS = 2, 20
# An answer stays within so many deviations of the training labels, on the network's scale.
OVERSHOOT = 1.0
COVERAGE = 0.9
# JSON has no infinity.
UNBOUNDED = 1e30
# Fewer different values than this show no outlier.
FEWEST_VALUES = 20
SHOWN_POINTS = 1000


def are_outliers(labels: np.ndarray) -> np.ndarray:
    """Those that lie far beyond the rest even on a logarithmic scale, as a slip of units does."""
    values = np.unique(labels)
    if len(values) < FEWEST_VALUES:
        return np.zeros(len(labels), bool)
    middle = np.median(values)
    width = np.median(np.abs(values - middle))
    outer = math.ceil(len(values) / 100)
    low, high = np.arcsinh((values[[outer, -1 - outer]] - middle) / width)
    return np.abs(np.arcsinh((labels - middle) / width) - (low + high) / 2) > high - low


@dataclass(frozen=True)
class Numbers(Task):
    """Its `offsets` lead from the expected value to the answer, and to the interval's two ends."""

    name, metrics, baseline = "regression", NUMBER_METRICS, "mean"

    outputs: int = 1
    metric: str = "r2"
    # Where set, a label is first taken to asinh((label - origin) / width).
    origin: float = 0.0
    width: float | None = None
    centre: float = 0.0
    scale: float = 1.0
    # The answers' range, on the network's scale.
    bounds: tuple[float, float] = (-UNBOUNDED, UNBOUNDED)

    @classmethod
    def for_labels(cls, labels: np.ndarray, metric: str | None = None) -> Self:
        labels = labels[~are_outliers(labels)]
        task, is_positive = cls(metric=metric or "r2"), labels.min() >= 0
        size = np.abs(labels).max() or 1
        standard = (labels / size - (labels / size).mean()) / ((labels / size).std() or 1)
        if (standard**3).mean() > SKEWNESS or (standard**4).mean() > KURTOSIS:
            origin = 0.0 if is_positive else float(np.median(labels))
            distances = np.abs(labels[labels != origin] - origin)
            width = float(np.quantile(distances, 0.05 if is_positive else 0.5))
            task = replace(task, origin=origin, width=width)
        evened = task._standard(labels)
        task = replace(task, centre=float(evened.mean()), scale=float(evened.std()) or 1.0)
        lowest, highest = task._standard(np.array([labels.min(), labels.max()])).tolist()
        # Amounts that never crossed 0 stay on their side of it.
        zero = float(task._standard(np.zeros(1))[0])
        floor, ceiling = zero if is_positive else -math.inf, zero if labels.max() < 0 else math.inf
        bounds = max(lowest - OVERSHOOT, floor), min(highest + OVERSHOOT, ceiling)
        return replace(task, bounds=bounds)

    def holds(self, labels: np.ndarray) -> np.ndarray:
        """Per label, whether it is within the answers' range."""
        standard = self._standard(labels)
        return (self.bounds[0] <= standard) & (standard <= self.bounds[1])

    def targets(self, labels: np.ndarray) -> np.ndarray:
        """Within the answers' range, so that one mistyped label cannot steer a fit."""
        return self._standard(labels).clip(*self.bounds).astype(np.float32)[:, None]

    def shown(self, labels: np.ndarray) -> np.ndarray:
        return np.column_stack([self.targets(labels), np.ones(len(labels))])

    def strata(self, labels: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.quantile(labels, [0.25, 0.5, 0.75]), labels)

    def expected(self, logits: Floats) -> Floats:
        return logits

    def loss(self, logits: Floats, labels: np.ndarray) -> float:
        return float(np.square(logits - self.targets(labels), dtype=np.float64).mean() / 2)

    def slopes(self, logits: Any, expected: Any) -> Any:
        return logits

    def blind_logits(self, labels: np.ndarray) -> np.ndarray:
        return self.targets(labels).mean(axis=0)

    def expected_on_device(self, logits: Any) -> Any:
        return logits

    def losses_on_device(self, logits: Any, targets: Any) -> Any:
        return (logits - targets) ** 2 / 2

    @property
    def score_weight(self) -> float:
        """In a skewed label's own units, a score turns on a node or two."""
        return 0.0 if self.width else 1.0

    def truth(self, labels: np.ndarray) -> np.ndarray:
        return labels[:, None]

    def score(self, expected: Floats, labels: np.ndarray) -> float:
        return float(
            self.metrics[self.metric].score(self.truth(labels), self._answers(expected), expected)
        )

    def scored_on_device(self, truth: Any, expected: Any) -> tuple[Any, Any, Any]:
        return truth, self.answers_on_device(expected.double()), expected

    def answers_on_device(self, logits: Any) -> Any:
        evened = (logits + self._offset(0)).clamp(*self.bounds) * self.scale + self.centre
        return evened.sinh() * self.width + self.origin if self.width else evened

    def guess(self, train_labels: np.ndarray) -> np.ndarray:
        typical = np.median if self.metric == "mae" else np.mean
        return self._standard(np.array([typical(train_labels)]))

    def calibrate(
        self, train_labels: np.ndarray, logits: Floats, labels: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Least squares, held towards no change as if by a few nodes that need none."""
        z, errors = logits[:, 0].astype(np.float64), (self.targets(labels) - logits)[:, 0]
        design = np.column_stack([z, np.ones_like(z)])
        change = np.linalg.solve(design.T @ design + 5 * np.eye(2), design.T @ errors)
        return max(1 + float(change[0]), SMALLEST_SCALE), change[1:]

    def best_offsets(
        self, expected: Floats, labels: np.ndarray, searched: np.ndarray | None = None
    ) -> np.ndarray:
        """The interval is split conformal: residuals at the ranks that cover a new one."""
        residuals = np.sort((self.targets(labels) - expected)[:, 0].astype(np.float64))
        shift = float(np.median(residuals)) if self.metric == "mae" else 0.0
        if self.width and self.metric != "mae":
            # Back from a logarithm, the mean lies above the median (Duan's smearing).
            smeared = np.log(np.exp((residuals * self.scale).clip(-30, 30)).mean()) / self.scale
            usual = self._answers(self.targets(labels))
            errors = {
                float(each): np.square(self._answers(expected + each) - usual).mean()
                for each in np.linspace(0, smeared, 5)
            }
            shift = min(errors, key=errors.__getitem__)
        # Too few residuals bound nothing, and the interval is then the whole range.
        ends = np.concatenate([[-UNBOUNDED], residuals, [UNBOUNDED]])
        rank = math.ceil((len(labels) + 1) * (1 + COVERAGE) / 2)
        return np.array([shift, min(ends[-1 - rank], shift), max(ends[rank], shift)])

    def columns(self, expected: Floats, classes: list[Any]) -> dict[str, np.ndarray]:
        names = "prediction", "low", "high"
        return {name: self._answers(expected, at)[:, 0] for at, name in enumerate(names)}

    def details(self, expected: Floats, labels: np.ndarray) -> dict[str, dict[str, Any]]:
        predicted, low, high = self.columns(expected, []).values()
        shown = np.random.default_rng(0).permutation(len(labels))[:SHOWN_POINTS]
        points = np.column_stack([labels, predicted])[shown]
        errors = {
            **{name: replace(self, metric=name).score(expected, labels) for name in self.metrics},
            "coverage": float(((low <= labels) & (labels <= high)).mean()),
            "interval_width": float(np.median(high - low)),
            "points": [[float(f"{value:.5g}") for value in point] for point in points],
            "is_skewed": bool(self.width),
        }
        rows = worst_rows(np.abs(labels - predicted))
        worst = as_records(
            row=rows, true=labels[rows], predicted=predicted[rows], low=low[rows], high=high[rows]
        )
        return {"errors": errors, "worst_errors": worst}

    def _standard(self, labels: np.ndarray) -> np.ndarray:
        evened = np.arcsinh((labels - self.origin) / self.width) if self.width else labels
        return (evened - self.centre) / self.scale

    def _answers(self, expected: np.ndarray, end: int = 0) -> np.ndarray:
        """In the label's own units."""
        evened = (expected.astype(np.float64) + self._offset(end)).clip(*self.bounds)
        evened = evened * self.scale + self.centre
        answers = np.sinh(evened) * self.width + self.origin if self.width else evened
        # Rounding must not take an amount's floor below 0.
        return np.where(np.abs(answers) < 1e-9 * (self.width or self.scale), 0, answers)

    def _offset(self, end: int) -> float:
        return self.offsets[end] if self.offsets else 0.0
