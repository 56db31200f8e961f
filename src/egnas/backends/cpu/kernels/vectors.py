"""SIMD vectors for kernels. `instructions.py` generates the code of each operation.

A vector longer than a register becomes several registers, so a kernel can accumulate a whole
panel without touching memory. Arithmetic, comparisons and scalars mix as they do in NumPy.
Nothing here checks bounds.
"""

from typing import Any

import numpy as np

from egnas.backends.cpu.kernels.compiler import operation

type Vector = Any
type Index = int | tuple[int, ...]


@operation
def load(array: np.ndarray, index: Index, lanes: int) -> Vector:
    """The `lanes` values from `array[index]` on."""


@operation
def store(array: np.ndarray, index: Index, vector: Vector) -> None: ...


@operation
def load_first(array: np.ndarray, index: Index, lanes: int, count: int) -> Vector:
    """Like `load`, but reads at most `count` values and fills the other lanes with zeros."""


@operation
def store_first(array: np.ndarray, index: Index, vector: Vector, count: int) -> None:
    """Like `store`, but writes at most `count` values."""


@operation
def prefetch(array: np.ndarray, index: Index, lanes: int) -> None:
    """Start to bring what `load` would read into the cache. Any address is safe."""


@operation
def filled(value: float, lanes: int) -> Vector: ...


@operation
def lane_numbers(lanes: int) -> Vector:
    """The integers 0, 1, and so on."""


@operation
def where(mask: Vector, chosen: Vector, other: Vector) -> Vector: ...


@operation
def total(vector: Vector) -> Any:
    """The sum of the lanes."""


@operation
def sqrt(vector: Vector) -> Vector: ...


@operation
def reinterpret(vector: Vector) -> Vector:
    """The bits of floats as integers, or those of integers as floats."""


@operation
def flush_denormals(flushes: bool) -> Any:
    """Set whether this thread treats denormal numbers as zero, and say whether it did."""
