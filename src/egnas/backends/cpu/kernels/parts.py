"""Kernels that threads can share. Their last two arguments say which part of how many to do."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from egnas.backends.cpu import threads
from egnas.backends.cpu.kernels.compiler import Function, Kernel, inlined
from egnas.backends.cpu.kernels.denormals import FlushedDenormals

# A part of fewer floats is not worth waking a thread for.
PART_FLOATS = 1 << 19
MOST_PARTS = 32
# A part that scatters owns runs of 2 to this power rows, which it alone writes.
_RUN_BITS = 11


class SplitKernel(Kernel):
    def __init__(
        self, function: Function, by: str, sums: str | None, scatters: bool, effort: int
    ) -> None:
        super().__init__(function)
        names = [*inspect.signature(function).parameters]
        self._by, self._sums = names.index(by), sums and names.index(sums)
        self._scatters, self._effort = scatters, effort

    def __call__(self, *arguments: Any) -> None:
        if (parts := arguments[self._by].size * self._effort // PART_FLOATS) < 2:
            self.compiled(*arguments, 0, 1)
        elif self._sums:
            self._summed(arguments, min(parts, MOST_PARTS), self._sums)
        else:
            most = MOST_PARTS if (count := threads.count()) > 1 else 1
            parts = 1 << count.bit_length() - 1 if self._scatters else min(parts, most)
            threads.shared(lambda part: self._part(arguments, part, parts), range(parts))

    def _summed(self, arguments: tuple[Any, ...], parts: int, at: int) -> None:
        """The size alone decides the parts, and their sums are added in order."""
        total = arguments[at]
        sums = np.zeros((parts, *total.shape), np.float32)
        own = [(*arguments[:at], each, *arguments[at + 1 :]) for each in sums]
        threads.shared(lambda part: self._part(own[part], part, parts), range(parts))
        total += sums.sum(axis=0)

    def _part(self, arguments: tuple[Any, ...], part: int, parts: int) -> None:
        with FlushedDenormals():
            self.compiled(*arguments, part, parts)


def split(
    by: str, sums: str | None = None, scatters: bool = False, effort: int = 1
) -> Callable[[Any], Kernel]:
    """Declare a kernel that is split where its argument `by`, times the `effort`, is large.

    Each part takes its `rows_of` or `steps_of`, and may add to `sums`. Or each `scatters` along
    all edges, into the rows that it `owns`.
    """
    return partial(SplitKernel, by=by, sums=sums, scatters=scatters, effort=effort)


@inlined
def rows_of(rows: int, part: int, parts: int) -> range:
    # The compiler then knows that no index counts from the end.
    return range(max(rows * part // parts, 0), rows * (part + 1) // parts)


@inlined
def steps_of(rows: int, step: int, part: int, parts: int) -> range:
    """The first rows of blocks of `step` rows."""
    blocks = (rows + step - 1) // step
    return range(max(blocks * part // parts, 0) * step, blocks * (part + 1) // parts * step, step)


@inlined
def owns(row: int, part: int, parts: int) -> bool:
    return (row >> _RUN_BITS) & (parts - 1) == part
