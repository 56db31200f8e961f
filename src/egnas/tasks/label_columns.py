"""Several labels at once, a column each, where any cell may be blank."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from egnas.core.calibration import SMALLEST_SCALE
from egnas.core.graph import Floats
from egnas.core.task import Task
from egnas.tasks.metrics import NUMBER_METRICS
from egnas.tasks.mistakes import WORST_ROWS
from egnas.tasks.numbers import Numbers
from egnas.tasks.several_labels import SeveralLabels

BLANK = -1


@dataclass(frozen=True)
class YesOrNoColumns(SeveralLabels):
    """A label is 1, 0 or `BLANK`. A ranking is scored on each column's known cells."""

    name = "several classifications"

    metric: str = "roc-auc"

    @classmethod
    def for_labels(cls, labels: np.ndarray, metric: str | None = None) -> Self:
        return cls(labels.shape[1], metric or cls.metric)

    def known(self, labels: np.ndarray) -> np.ndarray:
        return labels != BLANK

    def truth(self, labels: np.ndarray) -> np.ndarray:
        return labels > 0

    def targets(self, labels: np.ndarray) -> np.ndarray:
        return np.where(self.known(labels), labels, self.shares(labels))

    def shares(self, labels: np.ndarray) -> Floats:
        counts = self.known(labels).sum(axis=0).clip(1)
        return (self.truth(labels).sum(axis=0).clip(0.5, counts - 0.5) / counts).astype("f4")

    def blind_logits(self, labels: np.ndarray) -> np.ndarray:
        return self.as_logits(self.shares(labels))

    def loss(self, logits: Floats, labels: np.ndarray) -> float:
        losses = np.logaddexp(np.float32(0), np.where(labels > 0, -logits, logits))
        return float((self.loss_weights(labels) * losses).sum(dtype=np.float64))

    def loss_weights(self, labels: np.ndarray) -> Floats:
        return super().loss_weights(labels > 0) * self.known(labels)

    def score(self, expected: Floats, labels: np.ndarray) -> float:
        metric, true, known = self.metrics[self.metric], labels > 0, self.known(labels)
        if metric.is_error:
            chances = np.where(true, expected, 1 - expected)[known]
            return float(-np.log(chances.clip(1e-7)).mean(dtype=np.float64))
        said = self.decide(expected) & known
        if not metric.ranks:
            return float(metric.score(true, said, expected))
        # A column with one outcome has no ranking. If all are so, the metric says what that gives.
        mixed = np.flatnonzero(true.any(axis=0) & (labels == 0).any(axis=0)).tolist() or [0]
        cells = (np.s_[known[:, at], at : at + 1] for at in mixed)
        return float(np.mean([metric.score(true[own], said[own], expected[own]) for own in cells]))

    def details(self, expected: Floats, labels: np.ndarray) -> dict[str, dict[str, Any]]:
        own, each = replace(self, offsets=None, metric="roc-auc"), range(self.outputs)
        rows = [
            {
                "count": int(self.known(labels[:, at]).sum()),
                "roc-auc": own.score(expected[:, [at]], labels[:, [at]])
                if {0, 1} <= {*labels[:, at].tolist()}
                else None,
            }
            for at in each
        ]
        return {**super().details(expected, labels), "by_label": {"scores": rows}}

    def _rarity(self, labels: np.ndarray) -> np.ndarray:
        share = self.shares(labels).clip(max=0.5)
        return (1 - share) / share

    def _outcomes(
        self, probabilities: Floats, labels: np.ndarray
    ) -> tuple[dict[str, Any], np.ndarray]:
        return super()._outcomes(probabilities * self.known(labels), labels > 0)


@dataclass(frozen=True)
class NumberColumns(Task):
    """A blank is NaN. Each column is a task of its own, and the score is the mean of theirs."""

    name, metrics, baseline = "several regressions", NUMBER_METRICS, "mean"

    names: tuple[str, ...] = ()
    tasks: tuple[Numbers, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not len(self.names) == len(self.tasks) == self.outputs:
            raise ValueError("expected a name and a task for each output")

    @classmethod
    def for_labels(cls, labels: np.ndarray, names: list[str], metric: str | None = None) -> Self:
        tasks = tuple(Numbers.for_labels(each[~np.isnan(each)], metric) for each in labels.T)
        return cls(len(tasks), tasks[0].metric, None, tuple(names), tasks)

    def known(self, labels: np.ndarray) -> np.ndarray:
        return ~np.isnan(labels)

    def truth(self, labels: np.ndarray) -> np.ndarray:
        return labels

    def targets(self, labels: np.ndarray) -> np.ndarray:
        columns = zip(self.tasks, labels.T, strict=True)
        return np.nan_to_num(np.hstack([task.targets(own) for task, own in columns]))

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """The rarest column that each has."""
        known = self.known(labels)
        return (known / known.sum(axis=0).clip(1)).argmax(axis=1)

    def expected(self, logits: Floats) -> Floats:
        return logits

    def loss(self, logits: Floats, labels: np.ndarray) -> float:
        squares = np.square(logits - self.targets(labels), dtype=np.float64)
        return float((self.loss_weights(labels) * squares).sum() / 2)

    def loss_weights(self, labels: np.ndarray) -> Floats:
        return self.known(labels) / np.float32(len(labels))

    def slopes(self, logits: Any, expected: Any) -> Any:
        return logits

    def blind_logits(self, labels: np.ndarray) -> np.ndarray:
        return self.targets(labels).sum(axis=0) / self.known(labels).sum(axis=0).clip(1)

    def expected_on_device(self, logits: Any) -> Any:
        return logits

    def losses_on_device(self, logits: Any, targets: Any) -> Any:
        return (logits - targets) ** 2 / 2

    @property
    def score_weight(self) -> float:
        return min(task.score_weight for task in self.tasks)

    def score(self, expected: Floats, labels: np.ndarray) -> float:
        parts = self._parts(expected, labels)
        return float(np.mean([task.score(own, true) for task, own, true in parts if len(true)]))

    def guess(self, train_labels: np.ndarray) -> np.ndarray:
        parts = self._parts(train_labels, train_labels)
        return np.concatenate([task.guess(true) for task, _, true in parts])

    def calibrate(
        self, train_labels: np.ndarray, logits: Floats, labels: np.ndarray
    ) -> tuple[float, np.ndarray]:
        fits = [task.calibrate(true, own, true) for task, own, true in self._parts(logits, labels)]
        scales, biases = zip(*fits, strict=True)
        return max(float(np.mean(scales)), SMALLEST_SCALE), np.concatenate(biases)

    def best_offsets(
        self, expected: Floats, labels: np.ndarray, searched: np.ndarray | None = None
    ) -> np.ndarray:
        parts = self._parts(expected, labels)
        return np.concatenate([task.best_offsets(own, true) for task, own, true in parts])

    def columns(self, expected: Floats, classes: list[Any]) -> dict[str, np.ndarray]:
        return {
            f"{kind}_{name}": values
            for at, name in enumerate(self.names)
            for kind, values in self._deciding(at).columns(expected[:, [at]], []).items()
        }

    def details(self, expected: Floats, labels: np.ndarray) -> dict[str, dict[str, Any]]:
        """The columns have their own units, so they take turns among the worst errors."""
        rows, worst = [], []
        for at, (task, own, true) in enumerate(self._parts(expected, labels)):
            found = task.details(own, true) if len(true) else {}
            errors, known = found.get("errors", {}), np.flatnonzero(self.known(labels[:, at]))
            rows.append(
                {"count": len(true), **{k: errors.get(k) for k in (*self.metrics, "coverage")}}
            )
            worst += [
                (turn, {"label": self.names[at], **each, "row": int(known[each["row"]])})
                for turn, each in enumerate(found["worst_errors"]["rows"] if found else [])
            ]
        in_turns = [each for _, each in sorted(worst, key=lambda pair: pair[0])]
        return {"by_label": {"scores": rows}, "worst_errors": {"rows": in_turns[:WORST_ROWS]}}

    def _deciding(self, at: int) -> Numbers:
        offsets = self.offsets and self.offsets[3 * at : 3 * at + 3]
        return replace(self.tasks[at], metric=self.metric, offsets=offsets)

    def _parts(self, expected: Floats, labels: np.ndarray) -> list[tuple[Numbers, Floats, Any]]:
        """Per column: its task, and the expected values and labels of its known cells."""
        return [
            (self._deciding(at), expected[known, at : at + 1], labels[known, at])
            for at, known in enumerate(self.known(labels).T)
        ]
