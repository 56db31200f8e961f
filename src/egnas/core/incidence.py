"""Where the examples are edges: which of them share an end, and which came before."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

# An edge's source as a source and as a target, its target as each, its pair, and that reversed.
WAYS = 6


class Way(NamedTuple):
    """Edge `e` meets the edges `order[starts[e]:ends[e]]`, the earliest first."""

    order: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


@dataclass(frozen=True)
class Incidence:
    # Per edge, the numbers of its source and its target, or -1.
    ends: np.ndarray
    # When each is predicted, and when it is known to the others. None: all know all.
    as_of: np.ndarray | None = None
    known_at: np.ndarray | None = None

    @cached_property
    def ways(self) -> list[Way]:
        source, target = self.ends.astype(np.int64).T
        is_whole = np.tile((source >= 0) & (target >= 0), 2)
        both = np.append(source << 32 | target, target << 32 | source)
        pair, reverse = np.where(is_whole, np.unique(both, return_inverse=True)[1], -1).reshape(
            2, -1
        )
        asked, known = np.ones(len(source), int), np.zeros(len(source), int)
        if self.as_of is not None and self.known_at is not None:
            times = np.append(self.as_of, self.known_at)
            asked, known = np.unique(times, return_inverse=True)[1].reshape(2, -1)
        ways = []
        for theirs, owns in (
            (source, (source, target)),
            (target, (source, target)),
            (pair, (pair, reverse)),
        ):
            order = np.argsort(keys := theirs << 32 | known, kind="stable")
            keys = keys[order]
            for own in owns:
                # Searching in order stays in the cache.
                turn, found = np.argsort(wanted := own << 32 | asked), np.empty((2, len(own)), int)
                found[:, turn] = keys.searchsorted([wanted[turn] >> 32 << 32, wanted[turn]])
                ways.append(Way(order, found[0], np.where(own < 0, found[0], found[1])))
        return ways
