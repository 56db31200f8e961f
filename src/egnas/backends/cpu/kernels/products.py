"""Products of a tall matrix and a weight that is stored in panels."""

import numpy as np

from egnas.backends.cpu.kernels.compiler import (
    LANES,
    Indices,
    Matrix,
    PanelLanes,
    Panels,
    Row,
    TileLanes,
    inlined,
)
from egnas.backends.cpu.kernels.functions import at_least
from egnas.backends.cpu.kernels.panels import ROWS_AHEAD, prefetch_next
from egnas.backends.cpu.kernels.parts import rows_of, split, steps_of
from egnas.backends.cpu.kernels.vectors import (
    Vector,
    filled,
    load,
    load_first,
    prefetch,
    store,
    store_first,
)

# A dense product keeps so many rows of sums in registers, which share each load of the weight.
_TILE = 6
# Rows of two narrow matrices that fit the first-level cache together.
_BLOCK = 48


@inlined
def weighted_rows(
    entries: range, rows: Indices, values: Row, panels: Panels, panel: int, lanes: int
) -> Vector:
    """Two sums take turns, so that no addition waits for the one before."""
    even = odd = filled(0, lanes)
    for entry in entries:
        even, odd = odd, even + values[entry] * load(panels, (panel, rows[entry], 0), lanes)
    return even + odd


@split("out")
def sparse_product(
    starts: Indices,
    columns: Indices,
    values: Row,
    weight: Panels,
    lanes: PanelLanes,
    out: Panels,
    part: int,
    parts: int,
) -> None:
    """A CSR matrix times as many of the first panels of `weight` as `out` has."""
    rows = out.shape[1]
    for panel in range(len(out)):
        for row in rows_of(rows, part, parts):
            prefetch_next(weight, panel, row, rows, lanes)
            prefetch(out, (panel, row + ROWS_AHEAD, 0), lanes)
            entries = range(starts[row], starts[row + 1])
            summed = weighted_rows(entries, columns, values, weight, panel, lanes)
            store(out, (panel, row, 0), summed)


@inlined
def _tile_from(first: int, end: int) -> tuple[np.uint64, ...]:
    """Six positions. The last one that exists stands in for those that do not."""
    last, at = np.uint64(end - 1), np.uint64
    return (
        at(first),
        min(at(first + 1), last),
        min(at(first + 2), last),
        min(at(first + 3), last),
        min(at(first + 4), last),
        min(at(first + 5), last),
    )


@inlined
def _grown(sums: tuple[Vector, ...], x: tuple[float, ...], part: Vector) -> tuple[Vector, ...]:
    return (
        sums[0] + x[0] * part,
        sums[1] + x[1] * part,
        sums[2] + x[2] * part,
        sums[3] + x[3] * part,
        sums[4] + x[4] * part,
        sums[5] + x[5] * part,
    )


@inlined
def _load_tile(out: Matrix, rows: tuple[int, ...], column: int, lanes: int) -> tuple[Vector, ...]:
    left = out.shape[1] - column
    return (
        load_first(out, (rows[0], column), lanes, left),
        load_first(out, (rows[1], column), lanes, left),
        load_first(out, (rows[2], column), lanes, left),
        load_first(out, (rows[3], column), lanes, left),
        load_first(out, (rows[4], column), lanes, left),
        load_first(out, (rows[5], column), lanes, left),
    )


@inlined
def _store_tile(
    out: Matrix, rows: tuple[int, ...], column: int, sums: tuple[Vector, ...], least: float
) -> None:
    left = out.shape[1] - column
    store_first(out, (rows[0], column), at_least(sums[0], least), left)
    store_first(out, (rows[1], column), at_least(sums[1], least), left)
    store_first(out, (rows[2], column), at_least(sums[2], least), left)
    store_first(out, (rows[3], column), at_least(sums[3], least), left)
    store_first(out, (rows[4], column), at_least(sums[4], least), left)
    store_first(out, (rows[5], column), at_least(sums[5], least), left)


@split("x", effort=2)
def dense_product(
    x: Matrix,
    weight: Panels,
    bias: Row,
    least: float,
    adds: bool,
    lanes: TileLanes,
    out: Matrix,
    part: int,
    parts: int,
) -> None:
    """`x @ weight + bias`, but no value below `least`. An empty bias is zero.

    If it `adds`, the values of `out` take the place of the bias. Unlike BLAS this never copies
    `x`, which is most of the work when the weight is narrow.
    """
    for first in steps_of(len(x), _TILE, part, parts):
        rows = a, b, c, d, e, f = _tile_from(first, len(x))
        for panel in range(len(weight)):
            column = panel * lanes
            start = load_first(bias, column, lanes, max(len(bias) - column, 0))
            sums = (start, start, start, start, start, start)
            if adds:
                sums = _load_tile(out, rows, column, lanes)
            for i in range(x.shape[1]):
                factors = (x[a, i], x[b, i], x[c, i], x[d, i], x[e, i], x[f, i])
                sums = _grown(sums, factors, load(weight, (panel, i, 0), lanes))
            _store_tile(out, rows, column, sums, least)


@split("y", sums="out")
def transposed_product(
    x: Matrix, y: Matrix, lanes: TileLanes, out: Matrix, part: int, parts: int
) -> None:
    """Add `x.T @ y` to `out`, a block of rows at a time. Both should be narrow."""
    for block in steps_of(len(x), _BLOCK, part, parts):
        for column in range(0, y.shape[1], lanes):
            left = y.shape[1] - column
            for first in range(0, len(out), _TILE):
                rows = a, b, c, d, e, f = _tile_from(first, len(out))
                sums = _load_tile(out, rows, column, lanes)
                for i in range(np.uint64(block), np.uint64(min(block + _BLOCK, len(x)))):
                    factors = (x[i, a], x[i, b], x[i, c], x[i, d], x[i, e], x[i, f])
                    sums = _grown(sums, factors, load_first(y, (i, column), lanes, left))
                _store_tile(out, rows, column, sums, -np.inf)


@split("out")
def weighted_sum(
    x: Row, y: Row, x_share: float, y_share: float, out: Row, part: int, parts: int
) -> None:
    """`out` may be `x`."""
    for index in steps_of(len(out), LANES, part, parts):
        left = len(out) - index
        summed = x_share * load_first(x, index, LANES, left)
        store_first(out, index, summed + y_share * load_first(y, index, LANES, left), left)
