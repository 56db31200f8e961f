"""Reused, aligned memory. Fresh pages for every array would cost as much as the arithmetic."""

import ctypes
import math
from collections import defaultdict
from typing import Any
from weakref import ref

import numpy as np

CACHE_LINE = 64


def aligned(size: int) -> Any:
    """Zeroed bytes that start on a cache line, so that no vector straddles two.

    They are no array, so views of an array on them keep that array alive, not just the bytes.
    """
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % CACHE_LINE
    return (ctypes.c_char * size).from_buffer(raw.data, start)


def aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    return np.ndarray(shape, np.float32, aligned(4 * math.prod(shape)))


class Pool:
    """Lends arrays, and takes their memory back once no view of them is left."""

    def __init__(self) -> None:
        self._free: dict[int, list[Any]] = defaultdict(list)
        self._lent: dict[int, ref[np.ndarray]] = {}

    def empty(self, *shape: int, dtype: type = np.float32) -> np.ndarray:
        # Sizes are rounded up to a power of two; pages that stay untouched cost nothing.
        size = 4 << (math.prod(shape) - 1).bit_length()
        free = self._free[size]
        # The memory that came back last is the likeliest to be in the cache.
        memory = free.pop() if free else aligned(size)
        array: np.ndarray = np.ndarray(shape, dtype, memory)
        self._lent[id(memory)] = ref(array, lambda _: free.append(memory))
        return array

    def zeros(self, *shape: int) -> np.ndarray:
        array = self.empty(*shape)
        array.fill(0)
        return array
