"""Whether more candidates still make the ensemble better."""

import math

from egnas.core.job import Result

FEWEST_TRIALS = 150
# As a share of a blind guess's loss.
LEAST_GAIN = 0.001


class Convergence:
    """A search has converged when the later half of its trials gained next to nothing."""

    def __init__(self) -> None:
        self._lowest = [math.inf]

    def add(self, result: Result) -> None:
        if result.blend_loss is not None:
            self._lowest.append(min(self._lowest[-1], result.blend_loss))

    @property
    def is_reached(self) -> bool:
        trials = len(self._lowest) - 1
        return trials >= FEWEST_TRIALS and self._lowest[trials // 2] - self._lowest[-1] < LEAST_GAIN
