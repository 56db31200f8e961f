"""A vector or a sparse row for each node, and how alike those of two nodes are."""

from functools import cached_property

import numpy as np
from scipy import sparse

from egnas.backends.cpu.kernels.pairs import dense_dots, sparse_dots
from egnas.core.graph import Floats

POWER_STEPS = 4
TINY = np.float32(1e-12)


class Rows:
    """A sparse matrix as the kernels take it."""

    def __init__(self, matrix: sparse.sparray) -> None:
        self.matrix = matrix = sparse.csr_array(matrix)
        indices = matrix.indptr, matrix.indices
        self.starts, self.columns = (
            e.astype(np.int32, copy=False).view(np.uint32) for e in indices
        )
        self.values = matrix.data.astype(np.float32, copy=False)

    @cached_property
    def lengths(self) -> Floats:
        rows = np.arange(self.matrix.shape[0], dtype=np.uint32)
        return np.sqrt(self.dots(self, rows, rows)).clip(TINY)

    def dots(self, other: "Rows", first: np.ndarray, second: np.ndarray) -> Floats:
        out, spread = np.empty(len(first), np.float32), np.zeros(self.matrix.shape[1], np.float32)
        own, theirs = ((each.starts, each.columns, each.values) for each in (self, other))
        sparse_dots(*own, *theirs, first, second, spread, out)
        return out

    def cosines(self, other: "Rows", first: np.ndarray, second: np.ndarray) -> Floats:
        return self.dots(other, first, second) / (self.lengths[first] * other.lengths[second])


def products(
    x: Floats, y: Floats, first: np.ndarray, second: np.ndarray, widths: tuple[int, ...] = ()
) -> tuple[Floats, Floats, Floats]:
    """The dot products, cosines and squared distances: a row for each of `widths`, then for all."""
    ends = np.minimum([*widths, x.shape[1]], x.shape[1]).astype(np.uint32)
    out = np.empty((len(first), 3 * len(ends)), np.float32)
    dense_dots(x, y, first, second, ends, out)
    both, left, right = (out.T[at::3] for at in range(3))
    return both, both / (np.sqrt(left) * np.sqrt(right) + 1e-9), (left + right - 2 * both).clip(0)


def low_rank(matrix: sparse.csr_array | Floats, start: Floats) -> tuple[Floats, Floats, Floats]:
    """The largest singular values with their left and right vectors, by subspace iteration."""
    left = start
    for _ in range(POWER_STEPS):
        left = matrix @ (matrix.T @ left)
        axes, sizes = _principal(left)
        left = left @ (axes * _inverse(sizes))
    right = matrix.T @ left
    axes, sizes = _principal(right)
    return left @ axes, sizes, right @ (axes * _inverse(sizes))


def _principal(vectors: Floats) -> tuple[Floats, Floats]:
    """From the Gram matrix, which takes a fraction of the time of a QR decomposition."""
    blocks = (each.astype(np.float64) for each in np.array_split(vectors, len(vectors) // 8192 + 1))
    squares, axes = np.linalg.eigh(sum(each.T @ each for each in blocks))
    return axes[:, ::-1].astype(np.float32), np.sqrt(squares[::-1].clip(0), dtype=np.float32)


def _inverse(sizes: Floats) -> Floats:
    """Directions that hold nothing but rounding are dropped."""
    return (sizes > 1e-5 * sizes[0]) / sizes.clip(TINY)


def signs(keys: np.ndarray) -> Floats:
    """64 for each key."""
    bits = np.unpackbits(keys.astype("<u8").view(np.uint8)).reshape(len(keys), -1)
    return bits.astype(np.float32) * 2 - 1
