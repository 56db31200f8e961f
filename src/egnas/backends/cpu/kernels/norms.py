"""The passes that layer norm and batch norm are made of."""

import numpy as np

from egnas.backends.cpu.kernels.activation import activated
from egnas.backends.cpu.kernels.compiler import LANES, Matrix, Row
from egnas.backends.cpu.kernels.parts import rows_of, split, steps_of
from egnas.backends.cpu.kernels.vectors import (
    filled,
    lane_numbers,
    load_first,
    store_first,
    total,
    where,
)

EPSILON = 1e-5
# Rows that are summed in registers before they join the total, which keeps long sums accurate.
_BLOCK = 64


@split("x")
def standardise_rows(x: Matrix, scales: Row, part: int, parts: int) -> None:
    """Give each row mean 0 and variance 1, in place, and note what it was scaled by."""
    rows, width = x.shape
    for row in rows_of(rows, part, parts):
        sums, squares = filled(0, LANES), filled(0, LANES)
        for column in range(0, width, LANES):
            sums += load_first(x, (row, column), LANES, width - column)
        mean = total(sums) / np.float32(width)
        for column in range(0, width, LANES):
            centred = load_first(x, (row, column), LANES, width - column) - mean
            squares += where(lane_numbers(LANES) < width - column, centred * centred, 0.0)
        scale = np.float32(1) / np.sqrt(total(squares) / np.float32(width) + np.float32(EPSILON))
        scales[row] = scale
        for column in range(0, width, LANES):
            centred = load_first(x, (row, column), LANES, width - column) - mean
            store_first(x, (row, column), centred * scale, width - column)


@split("gradient")
def standardise_rows_backward(
    standard: Matrix, scales: Row, gain: Row, gradient: Matrix, part: int, parts: int
) -> None:
    """Turn the gradient of `standard * gain` into that of the rows before."""
    rows, width = standard.shape
    for row in rows_of(rows, part, parts):
        sums, products = filled(0, LANES), filled(0, LANES)
        for column in range(0, width, LANES):
            at, left = (row, column), width - column
            passed = load_first(gradient, at, LANES, left) * load_first(gain, column, LANES, left)
            sums += passed
            products += passed * load_first(standard, at, LANES, left)
        mean, slope = total(sums) / np.float32(width), total(products) / np.float32(width)
        for column in range(0, width, LANES):
            at, left = (row, column), width - column
            passed = load_first(gradient, at, LANES, left) * load_first(gain, column, LANES, left)
            passed -= mean + slope * load_first(standard, at, LANES, left)
            store_first(gradient, at, passed * scales[row], left)


@split("a", sums="out")
def column_products(
    a: Matrix, a_centre: Row, b: Matrix, b_centre: Row, out: Matrix, part: int, parts: int
) -> None:
    """Add up each column's (a − a_centre) · (b − b_centre), and below it the first factor."""
    rows, width = a.shape
    for first in steps_of(rows, _BLOCK, part, parts):
        for column in range(0, width, LANES):
            left, summed, alone = width - column, filled(0, LANES), filled(0, LANES)
            a_shift = load_first(a_centre, column, LANES, left)
            b_shift = load_first(b_centre, column, LANES, left)
            for row in range(first, min(first + _BLOCK, rows)):
                centred = load_first(a, (row, column), LANES, left) - a_shift
                summed += centred * (load_first(b, (row, column), LANES, left) - b_shift)
                alone += centred
            store_first(out, (0, column), load_first(out, (0, column), LANES, left) + summed, left)
            store_first(out, (1, column), load_first(out, (1, column), LANES, left) + alone, left)


@split("x")
def scale_and_activate(
    x: Matrix, centre: Row, gain: Row, bias: Row, kind: int, out: Matrix, part: int, parts: int
) -> None:
    rows, width = x.shape
    for row in rows_of(rows, part, parts):
        for column in range(0, width, LANES):
            at, left = (row, column), width - column
            y = load_first(x, at, LANES, left) - load_first(centre, column, LANES, left)
            y = y * load_first(gain, column, LANES, left) + load_first(bias, column, LANES, left)
            store_first(out, at, activated(kind, y), left)


@split("x")
def standardise_columns_backward(
    x: Matrix,
    centre: Row,
    mean: Row,
    slope: Row,
    scale: Row,
    gradient: Matrix,
    part: int,
    parts: int,
) -> None:
    """Make `gradient` (gradient − mean − slope · (x − centre)) · scale."""
    rows, width = x.shape
    for row in rows_of(rows, part, parts):
        for column in range(0, width, LANES):
            at, left = (row, column), width - column
            centred = load_first(x, at, LANES, left) - load_first(centre, column, LANES, left)
            passed = load_first(gradient, at, LANES, left) - load_first(mean, column, LANES, left)
            passed -= load_first(slope, column, LANES, left) * centred
            store_first(gradient, at, passed * load_first(scale, column, LANES, left), left)
