"""Axes that place values from 0 to 100, so that charts stretch while their text keeps its size."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from egnas.report import text

MAX_STEPS = 6
LOG_MARGIN = 2
# A narrower axis would make noise look like a difference.
MIN_SCORE_RANGE = 0.03


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: dict[float, str]
    logarithmic: bool = False

    def at(self, value: float) -> float:
        """Where a value lies, in percent. One beyond an end lies at that end."""
        value = min(max(value, self.low), self.high)
        if self.logarithmic:
            return round(100 * math.log(value / self.low, self.high / self.low), 1)
        return round(100 * (value - self.low) / (self.high - self.low), 1)


def linear_axis(low: float, high: float, label: Callable[[float], str] = "{:g}".format) -> Axis:
    """An axis with round ticks that covers the range."""
    rough = ((high - low) or 1) / (MAX_STEPS - 1)
    power = 10 ** math.floor(math.log10(rough))
    step = next(power * digit for digit in (1, 2, 5, 10) if power * digit >= rough * 0.999)
    first = math.floor(round(low / step, 6))
    last = max(math.ceil(round(high / step, 6)), first + 1)
    values = [round(index * step, 12) for index in range(first, last + 1)]
    return Axis(values[0], values[-1], {value: label(value) for value in values})


def time_axis(end: float) -> Axis:
    """From zero to the end itself, so that no stretch of it looks like idle time."""
    ticks = linear_axis(0, end).ticks
    return Axis(0, end or 1, {tick: label for tick, label in ticks.items() if tick <= end})


def score_axis(scores: Iterable[float]) -> Axis:
    ordered = sorted(scores)
    low, high = ordered[0], ordered[-1]
    if high - low < MIN_SCORE_RANGE:
        low = min(max((low + high - MIN_SCORE_RANGE) / 2, 0), 1 - MIN_SCORE_RANGE)
        high = low + MIN_SCORE_RANGE
    return linear_axis(low, high, "{:.2f}".format)


def cost_axis(costs: Sequence[float]) -> Axis:
    """Logarithmic where the costs span more than tenfold, otherwise linear from zero."""
    high = max(costs)
    low = min((cost for cost in costs if cost > 0), default=high)
    if high <= 10 * low:
        return linear_axis(0, high, text.compact)
    low, high = low / LOG_MARGIN, high * LOG_MARGIN
    powers = range(math.ceil(math.log10(low)), math.floor(math.log10(high)) + 1)
    ticks = {10.0**power: text.compact(10.0**power) for power in powers}
    return Axis(low, high, ticks, logarithmic=True)
