"""A sparse matrix times a dense one: the input layer, hops, and their gradients."""

import triton.language as tl

from egnas.backends.torch.kernels.launch import Pointer, with_vectors


def product_tile(width: int) -> dict[str, int]:
    columns = 16 if width <= 16 else 64
    return {"ROWS": 128 // columns, "ENTRIES": 16, "COLUMNS": columns}


@with_vectors("dense", "width", "out")
def sparse_product(
    starts: Pointer,
    indices: Pointer,
    values: Pointer,
    dense: Pointer,
    dense_rows: int,
    width: int,
    out: Pointer,
    rows: int,
    ROWS: tl.constexpr,
    ENTRIES: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """Only the matrix's first `rows` rows and `dense_rows` columns count."""
    row = tl.program_id(0).to(tl.int64) * ROWS + tl.arange(0, ROWS)[:, None, None]
    column = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, None, :]
    entry = tl.load(starts + row, row < rows, 0) + tl.arange(0, ENTRIES)[None, :, None]
    end = tl.load(starts + row + 1, row < rows, 0)
    sums = tl.full([ROWS, ENTRIES, COLUMNS], 0.0, tl.float32)
    left = tl.max(end - entry)
    while left > 0:
        index = tl.load(indices + entry, entry < end, 0).to(tl.int64)
        value = tl.load(values + entry, entry < end, 0.0)
        # A value that was dropped costs no read.
        is_read = (value != 0) & (index < dense_rows) & (column < width)
        sums += value * tl.load(dense + index * width + column, is_read, 0.0)
        entry += ENTRIES
        left -= ENTRIES
    is_real = (row < rows) & (column < width)
    tl.store(out + row * width + column, tl.sum(sums, 1, keep_dims=True), is_real)
