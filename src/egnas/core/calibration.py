"""Temperature scaling: the factor on the logits that gives the lowest validation loss."""

import numpy as np

from egnas.core.graph import Floats
from egnas.core.task import Task

# Without a bound, logits that get every node right would be scaled up for ever.
SMALLEST_SCALE, LARGEST_SCALE = 0.01, 30.0
FLATTEST = 1e-12
STEPS_TO_FIT = 12


class Calibrator:
    """Newton's method. One step a call is enough to follow logits that change slowly."""

    def __init__(self, task: Task, labels: np.ndarray, doubt: float = 0.0) -> None:
        """`doubt` is the share of each label that is spread over all outcomes."""
        self._task, self._scale = task, 1.0
        self._true = task.doubted(labels, doubt).astype(np.float32)
        self._weights = task.loss_weights(labels)

    def refine(self, logits: Floats) -> float:
        expected = self._task.expected(logits * np.float32(self._scale))
        weighted = self._weights * logits
        slope = float(np.vdot(expected - self._true, weighted))
        curvature = float(np.vdot(self._task.slopes(logits, expected), weighted))
        wanted = self._scale - slope / max(curvature, FLATTEST)
        low, high = max(self._scale / 2, SMALLEST_SCALE), min(self._scale * 2, LARGEST_SCALE)
        self._scale = min(max(low, wanted), high)
        return self._scale


def fitted_scale(task: Task, labels: np.ndarray, logits: Floats) -> float:
    """As in Platt's scaling, n right answers are evidence for (n + 1) / (n + 2), not certainty."""
    calibrator = Calibrator(task, labels, doubt=2 / (len(labels) + 2))
    return [calibrator.refine(logits) for _ in range(STEPS_TO_FIT)][-1]
