"""What a task owns: the meaning of a network's outputs, from its loss to its answers.

Every loss here is one whose gradient by the logits is the expected value less the target, weighted.
Methods that end in `_on_device` take PyTorch's tensors, and never read one back.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from egnas.core.errors import InputError
from egnas.core.graph import Floats

Z_95 = 1.96
# The bootstrap takes as many resamples as keep it near this many values read.
BOOTSTRAP_CELLS = 2_000_000
MIN_RESAMPLES, MAX_RESAMPLES = 30, 500


@dataclass(frozen=True)
class Metric:
    """Its functions take the truth, the answers and the expected values, each nodes × outputs."""

    title: str
    score: Callable[..., Any]
    # The same in fixed shapes. Without it, a GPU waits for the host in every epoch.
    on_device: Callable[..., Any] | None = None
    # Whether lower is better.
    is_error: bool = False
    # Whether it reads the order of the probabilities, and not the answers.
    ranks: bool = False
    bounds: tuple[float, float] = (0, 1)


@dataclass(frozen=True)
class Task:
    """Every field is plain JSON."""

    # Its entry in `egnas.tasks.TASKS`, its metrics, and what its simplest baseline is called.
    name: ClassVar[str]
    metrics: ClassVar[Mapping[str, Metric]]
    baseline: ClassVar[str]
    # Whether the expected values are probabilities, and whether a node's sum to 1.
    has_classes: ClassVar[bool] = False
    is_exclusive: ClassVar[bool] = False

    outputs: int
    metric: str
    # What turns expected values into answers, beside the calibration. A delivered model has them.
    offsets: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        if self.metric not in self.metrics:
            choices = ", ".join(self.metrics)
            raise InputError(
                f"unknown metric {self.metric!r} for {self.name}; choose from {choices}"
            )

    # Training

    def targets(self, labels: np.ndarray) -> np.ndarray:
        """Nodes × outputs: what the expected values should be."""
        raise NotImplementedError

    def shown(self, labels: np.ndarray) -> np.ndarray:
        """The input columns of known labels. A node without a label has zeros."""
        return self.targets(labels)

    def strata(self, labels: np.ndarray) -> np.ndarray:
        """A small number per node, equal where labels are alike."""
        raise NotImplementedError

    def expected(self, logits: Floats) -> Floats:
        raise NotImplementedError

    def as_logits(self, shares: np.ndarray) -> np.ndarray:
        """The inverse of `expected`."""
        return shares

    def loss(self, logits: Floats, labels: np.ndarray) -> float:
        raise NotImplementedError

    def loss_weights(self, labels: np.ndarray) -> Floats:
        """A row per node, with one value or one for each output."""
        return np.full((len(labels), 1), 1 / len(labels), np.float32)

    def loss_gradient(self, logits: Floats, labels: np.ndarray) -> Floats:
        return (self.expected(logits) - self.targets(labels)) * self.loss_weights(labels)

    def slopes(self, logits: Any, expected: Any) -> Any:
        """How fast the expected values grow with a factor on the logits. Arrays or tensors."""
        raise NotImplementedError

    def doubted(self, labels: np.ndarray, doubt: float) -> np.ndarray:
        """The targets, less sure by this share."""
        return self.targets(labels)

    def blind_logits(self, labels: np.ndarray) -> np.ndarray:
        """The guess with the lowest loss that is the same for every node."""
        raise NotImplementedError

    def reweighted(self, train_labels: np.ndarray, class_weights: str) -> Self:
        """This task with the weights that a genome's `class_weights` gene names."""
        return self

    def as_if_weighted(self, logits: Floats) -> Floats:
        """Those of a fit without class weights, shifted to where the weights would lead it."""
        return logits

    def known(self, labels: np.ndarray) -> np.ndarray | bool:
        """Nodes × outputs: which targets are labels, and do not merely fill a blank."""
        return True

    def on_kernels(self) -> "Task":
        """An equal task that is quicker in an epoch."""
        return self

    def expected_on_device(self, logits: Any) -> Any:
        raise NotImplementedError

    def losses_on_device(self, logits: Any, targets: Any) -> Any:
        """What `loss_weights` weigh."""
        raise NotImplementedError

    # Scores

    @property
    def score_weight(self) -> float:
        """What the score counts in a candidate's merit, beside its loss."""
        return 1.0

    def truth(self, labels: np.ndarray) -> np.ndarray:
        """Nodes × outputs, as a metric takes them."""
        return self.targets(labels)

    def score(self, expected: Floats, labels: np.ndarray) -> float:
        raise NotImplementedError

    def scored_on_device(self, truth: Any, expected: Any) -> tuple[Any, Any, Any]:
        """A metric's arguments."""
        raise NotImplementedError

    def interval(self, expected: Floats, labels: np.ndarray) -> list[float]:
        """The 95% interval of the score, over which nodes happened to be drawn."""
        observed, (lowest, highest) = self.score(expected, labels), self.metrics[self.metric].bounds
        low, high = self._interval(expected, labels, observed)
        return [float(np.clip(low, lowest, observed)), float(np.clip(high, observed, highest))]

    def _interval(
        self, expected: Floats, labels: np.ndarray, observed: float
    ) -> tuple[float, float]:
        random = np.random.default_rng(0)
        resamples = np.clip(BOOTSTRAP_CELLS // expected.size, MIN_RESAMPLES, MAX_RESAMPLES)
        draws = (random.integers(len(labels), size=len(labels)) for _ in range(resamples))
        margin = Z_95 * float(np.std([self.score(expected[draw], labels[draw]) for draw in draws]))
        return observed - margin, observed + margin

    # Delivery

    def guess(self, train_labels: np.ndarray) -> np.ndarray:
        """The expected values of the `baseline`."""
        return self.targets(train_labels).mean(axis=0, dtype=np.float32)

    def calibrate(
        self, train_labels: np.ndarray, logits: Floats, labels: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The factor and the bias per output that make these validation `logits` true."""
        raise NotImplementedError

    def best_offsets(
        self, expected: Floats, labels: np.ndarray, searched: np.ndarray | None = None
    ) -> np.ndarray:
        """The `offsets` that suit the metric. `searched` ones give a lone network's own answers."""
        raise NotImplementedError

    def columns(self, expected: Floats, classes: list[Any]) -> dict[str, np.ndarray]:
        """Those of the table of predictions, after the keys."""
        raise NotImplementedError

    def details(self, expected: Floats, labels: np.ndarray) -> dict[str, dict[str, Any]]:
        """Where the model errs, for the summary."""
        raise NotImplementedError

    def decision(self, classes: list[Any]) -> dict[str, Any]:
        """The `offsets`, for the summary."""
        return {}

    def answers_on_device(self, logits: Any) -> Any:
        """What `to_torch()` gives."""
        return logits


def label_width(outputs: int) -> int:
    """The input columns of known labels: one for each class, or a number and a mark for it."""
    return max(outputs, 2)
