"""Which aggregates will still mean the same later. No label is read for it."""

import numpy as np

from egnas.data.relations.aggregates import Aggregate
from egnas.data.relations.evolution import Member
from egnas.data.relations.views import Views

# The largest gap between the distributions in training and later, as Kolmogorov measures it.
LARGEST_SHIFT = 0.35
FEWEST_EXAMPLES = 50


class Lasting:
    """A year, a running number or a column that was added late says when, and not what."""

    def __init__(self, later: Views) -> None:
        """`later` are examples after all those that train."""
        self._later = later
        self._shifts: dict[Aggregate, float] = {}

    def among(self, members: list[Member]) -> list[Member]:
        if len(self._later.examples) < FEWEST_EXAMPLES:
            return members
        for aggregate, values, _ in members:
            if aggregate not in self._shifts:
                self._shifts[aggregate] = _shift(values, self._later.values(aggregate))
        self._later.release()
        return [each for each in members if self._shifts[each.aggregate] <= LARGEST_SHIFT]


def _shift(first: np.ndarray, second: np.ndarray) -> float:
    """A blank counts as the highest value."""
    marks = np.append(first[:: len(first) // 500 + 1], second[:: len(second) // 500 + 1])
    below = [np.sort(each).searchsorted(marks, "right") / len(each) for each in (first, second)]
    return float(np.abs(below[0] - below[1]).max())
