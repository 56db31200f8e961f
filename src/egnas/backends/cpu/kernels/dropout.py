"""Dropout with the masks of `egnas.core.noise`. Each kernel is also its own backward pass."""

from typing import Annotated

import numpy as np

from egnas.backends.cpu.kernels.compiler import (
    LANES,
    Indices,
    Matrix,
    Row,
    inlined,
    kernel,
)
from egnas.backends.cpu.kernels.parts import rows_of, split
from egnas.backends.cpu.kernels.vectors import Vector, lane_numbers, load_first, store_first, where
from egnas.core.noise import MIX_FIRST, MIX_SECOND, ROW_STRIDE, Mask

type DropMask = Annotated[Mask, Mask(0, 0, 1.0)]


@inlined
def _factors(counters: Vector, mask: Mask) -> Vector:
    word = counters + mask.key
    word = (word ^ (word >> 16)) * MIX_FIRST
    word = (word ^ (word >> 15)) * MIX_SECOND
    return where((word ^ (word >> 15)) < mask.threshold, 0.0, mask.scale)


@split("values")
def drop(
    values: Matrix, row_ids: Indices, mask: DropMask, out: Matrix, part: int, parts: int
) -> None:
    rows, width = values.shape
    for row in rows_of(rows, part, parts):
        counters = lane_numbers(LANES) + row_ids[row] * ROW_STRIDE
        for column in range(0, width, LANES):
            kept = load_first(values, (row, column), LANES, width - column)
            kept *= _factors(counters + column, mask)
            store_first(out, (row, column), kept, width - column)


@kernel
def drop_entries(
    values: Row,
    value_counters: Indices,
    node_counters: Indices,
    value_mask: DropMask,
    node_mask: DropMask,
    out: Row,
) -> None:
    """Drop a sparse matrix's values one by one, and by whole nodes."""
    for entry in range(0, len(values), LANES):
        left = len(values) - entry
        factors = _factors(load_first(value_counters, entry, LANES, left), value_mask)
        if node_mask.threshold:
            factors *= _factors(load_first(node_counters, entry, LANES, left), node_mask)
        store_first(out, entry, load_first(values, entry, LANES, left) * factors, left)


@kernel
def remove_zeros(
    starts: Indices, indices: Indices, values: Row, out_starts: Indices, out_indices: Indices
) -> None:
    """Close the gaps in a compressed sparse matrix, so that dropped entries cost nothing."""
    kept = np.uint64(0)
    out_starts[0] = 0
    for row in range(len(starts) - 1):
        for entry in range(starts[row], starts[row + 1]):
            value = values[entry]
            values[kept], out_indices[kept] = value, indices[entry]
            kept += np.uint64(value != 0)
        out_starts[row + 1] = kept
