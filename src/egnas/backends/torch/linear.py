"""Dropout and sparse products. Both are linear, so each kernel is also its own backward pass."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from egnas.backends.torch.inputs import Block, Entries, SparseFeatures
from egnas.backends.torch.kernels.dropout import drop
from egnas.backends.torch.kernels.launch import parts
from egnas.backends.torch.kernels.products import product_tile, sparse_product
from egnas.backends.torch.pieces import Pieces

Map = Callable[[Tensor], Tensor]


class Mask(NamedTuple):
    """As in `egnas.core.noise`, but the key and the threshold are two words on the device."""

    words: Tensor
    scale: float


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, forward: Map, transposed: Map) -> Tensor:
        context.transposed = transposed
        return forward(x.contiguous())

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.transposed(gradient.contiguous()), None, None


def dropout(x: Tensor, row_counters: Tensor, mask: Mask | None) -> Tensor:
    if mask is None:
        return x

    def masked(values: Tensor) -> Tensor:
        out = torch.empty_like(values)
        drop.over(values.numel(), values, row_counters, values.shape[1:].numel(), *mask, out)
        return out

    return _Linear.apply(x, masked, masked)


def sparse_dropout(
    x: SparseFeatures, of_nodes: Mask | None, of_values: Mask | None
) -> SparseFeatures:
    def masked(entries: Entries) -> Entries:
        values = dropout(entries.values, entries.node_counters, of_nodes)
        return entries._replace(values=dropout(values, entries.value_counters, of_values))

    return SparseFeatures(masked(x.by_rows), x.by_columns and masked(x.by_columns))


def project(x: Tensor | SparseFeatures, weight: Tensor) -> Tensor:
    if isinstance(x, Tensor):
        return x @ weight

    def times(entries: Entries | None, dense: Tensor) -> Tensor:
        assert entries
        return _product(*entries[:3], entries.pieces.rows, dense)

    return _Linear.apply(weight, partial(times, x.by_rows), partial(times, x.by_columns))


def hop(block: Block, z: Tensor) -> Tensor:
    """Sum over each receiver's edges, along `gcn` weights."""
    table, inputs = block.table, len(z)

    def backward(gradient: Tensor) -> Tensor:
        assert table.outgoing
        pieces, receivers, _, weights = table.outgoing
        return _product(pieces, receivers, weights, inputs, gradient)

    forward = partial(_product, table.pieces, table.senders, table.gcn_weights, block.outputs)
    return _Linear.apply(z, forward, backward)


def joined(pieces: Pieces, rows: int, by_piece: Tensor) -> Tensor:
    """Each row's sum over its pieces, in one order and without atomics."""
    if not pieces.joining:
        return by_piece
    columns, ones = pieces.joining
    sums = _launch(pieces.firsts, columns, ones, rows, by_piece.flatten(1))
    return sums.view(rows, *by_piece.shape[1:])


def _product(pieces: Pieces, indices: Tensor, values: Tensor, rows: int, dense: Tensor) -> Tensor:
    return joined(pieces, rows, _launch(pieces.starts, indices, values, pieces.count(rows), dense))


def _launch(starts: Tensor, indices: Tensor, values: Tensor, rows: int, dense: Tensor) -> Tensor:
    width = dense.shape[1]
    out, tile = dense.new_empty(rows, width), product_tile(width)
    grid = parts(rows, tile["ROWS"]), parts(width, tile["COLUMNS"])
    sparse_product(grid, starts, indices, values, dense, *dense.shape, out, rows, **tile)
    return out
