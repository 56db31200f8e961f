"""Reused, aligned memory. Fresh pages for every array would cost as much as the arithmetic."""

import math
from collections import defaultdict
from weakref import ref

import numpy as np

CACHE_LINE = 64


def aligned(size: int) -> memoryview:
    """Zeroed bytes that start on a cache line, so that no vector straddles two."""
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % CACHE_LINE
    return raw[start : start + size].data


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    return np.frombuffer(aligned(4 * math.prod(shape)), np.float32).reshape(shape)


class Pool:
    """Lends arrays, and takes their memory back once no view of them is left."""

    def __init__(self) -> None:
        self._free: dict[int, list[memoryview]] = defaultdict(list)
        self._lent: dict[int, ref[np.ndarray]] = {}

    def empty(self, *shape: int, dtype: type = np.float32) -> np.ndarray:
        count = math.prod(shape)
        # Sizes are rounded up to a power of two; pages that stay untouched cost nothing.
        size = 4 << (count - 1).bit_length()
        free = self._free[size]
        # The memory that came back last is the likeliest to be in the cache.
        memory = free.pop() if free else aligned(size)
        array: np.ndarray = np.frombuffer(memory, dtype, count)
        self._lent[id(memory)] = ref(array, lambda _: free.append(memory))
        return array.reshape(shape)

    def zeros(self, *shape: int) -> np.ndarray:
        array = self.empty(*shape)
        array.fill(0)
        return array
