"""Products of a tall matrix and a weight that is stored in panels."""

import numpy as np

from egnas.kernels.activation import activated
from egnas.kernels.compiler import (
    REGISTERS,
    Indices,
    Matrix,
    PanelLanes,
    Panels,
    Row,
    inlined,
    kernel,
)
from egnas.kernels.panels import ROWS_AHEAD
from egnas.kernels.vectors import Vector, filled, load, load_first, prefetch, store, store_first

# Rows that share each load of the weight. A wide panel takes four registers per row.
_ROWS = 4 if REGISTERS > 16 else 3
# Rows of two narrow matrices that fit the first-level cache together.
_BLOCK = 48


@kernel
def sparse_product(
    starts: Indices, columns: Indices, values: Row, weight: Panels, lanes: PanelLanes, out: Panels
) -> None:
    """A CSR matrix times `weight`."""
    for panel in range(len(out)):
        # Reading the panel in order is much faster than missing it row by row.
        for row in range(weight.shape[1]):
            prefetch(weight, (panel, row, 0), lanes)
        for row in range(out.shape[1]):
            prefetch(out, (panel, row + ROWS_AHEAD, 0), lanes)
            summed = filled(0, lanes)
            for entry in range(starts[row], starts[row + 1]):
                summed += values[entry] * load(weight, (panel, columns[entry], 0), lanes)
            store(out, (panel, row, 0), summed)


@inlined
def _finish(out: Matrix, row: int, column: int, summed: Vector, kind: int) -> None:
    store_first(out, (row, column), activated(kind, summed), out.shape[1] - column)


@kernel
def dense_product(
    x: Matrix, weight: Panels, bias: Row, kind: int, lanes: PanelLanes, out: Matrix
) -> None:
    """The activation of `x @ weight + bias`; an empty bias is zero.

    Unlike BLAS this never copies `x`, which is most of the work when the weight is narrow.
    """
    last = len(x) - 1
    for row0 in range(0, len(x), _ROWS):
        row1, row2, row3 = min(row0 + 1, last), min(row0 + 2, last), min(row0 + 3, last)
        for panel in range(len(weight)):
            column = panel * lanes
            start = load_first(bias, column, lanes, max(len(bias) - column, 0))
            sum0 = sum1 = sum2 = sum3 = start
            for inner in range(x.shape[1]):
                part = load(weight, (panel, inner, 0), lanes)
                sum0 += x[np.uint64(row0), inner] * part
                sum1 += x[np.uint64(row1), inner] * part
                sum2 += x[np.uint64(row2), inner] * part
                sum3 += x[np.uint64(row3), inner] * part
            _finish(out, row0, column, sum0, kind)
            _finish(out, row1, column, sum1, kind)
            _finish(out, row2, column, sum2, kind)
            if _ROWS == 4:
                _finish(out, row3, column, sum3, kind)


@kernel
def weighted_sum(x: Row, y: Row, x_share: float, y_share: float, out: Row) -> None:
    for index in range(len(out)):
        out[index] = np.float32(x_share) * x[index] + np.float32(y_share) * y[index]


@inlined
def _accumulate(out: Matrix, row: int, column: int, summed: Vector, lanes: int) -> None:
    if row < len(out):
        left = out.shape[1] - column
        store_first(out, (row, column), load_first(out, (row, column), lanes, left) + summed, left)


@kernel
def transposed_product(x: Matrix, y: Matrix, lanes: PanelLanes, out: Matrix) -> None:
    """Add `x.T @ y` to `out`, a block of rows at a time. Both should be narrow."""
    last, width = x.shape[1] - 1, y.shape[1]
    for first in range(0, len(x), _BLOCK):
        for column in range(0, width, lanes):
            for row0 in range(0, len(out), _ROWS):
                row1, row2, row3 = min(row0 + 1, last), min(row0 + 2, last), min(row0 + 3, last)
                sum0 = sum1 = sum2 = sum3 = filled(0, lanes)
                for inner in range(np.uint64(first), np.uint64(min(first + _BLOCK, len(x)))):
                    part = load_first(y, (inner, column), lanes, width - column)
                    sum0 += x[inner, np.uint64(row0)] * part
                    sum1 += x[inner, np.uint64(row1)] * part
                    sum2 += x[inner, np.uint64(row2)] * part
                    sum3 += x[inner, np.uint64(row3)] * part
                _accumulate(out, row0, column, sum0, lanes)
                _accumulate(out, row0 + 1, column, sum1, lanes)
                _accumulate(out, row0 + 2, column, sum2, lanes)
                if _ROWS == 4:
                    _accumulate(out, row0 + 3, column, sum3, lanes)
