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
        self._blocks: dict[int, list[tuple[ref[np.ndarray], memoryview]]] = defaultdict(list)

    def empty(self, *shape: int, dtype: type = np.float32) -> np.ndarray:
        count = math.prod(shape)
        # Sizes are rounded up to a power of two; pages that stay untouched cost nothing.
        size = 4 << (count - 1).bit_length()
        blocks = self._blocks[size]
        free = next((i for i, (lent, _) in enumerate(blocks) if lent() is None), len(blocks))
        memory = blocks[free][1] if free < len(blocks) else aligned(size)
        array: np.ndarray = np.frombuffer(memory, dtype, count)
        blocks[free : free + 1] = [(ref(array), memory)]
        return array.reshape(shape)

    def zeros(self, *shape: int) -> np.ndarray:
        array = self.empty(*shape)
        array.fill(0)
        return array
