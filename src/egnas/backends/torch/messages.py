"""Message passing over one block: fused, or in plain PyTorch for a user's own operator."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from egnas.backends.operators import AGGREGATIONS, ATTENTIONS
from egnas.backends.torch.edges import Edges
from egnas.backends.torch.inputs import Block
from egnas.backends.torch.kernels.attention import attend, attention_tile, score_edges
from egnas.backends.torch.kernels.attention_gradients import (
    receivers_gradients,
    senders_gradients,
    split_among_ties,
)
from egnas.backends.torch.kernels.kinds import Reduction, Score
from egnas.backends.torch.kernels.launch import Kernel, parts
from egnas.backends.torch.linear import Mask, dropout, joined
from egnas.backends.torch.pieces import Pieces
from egnas.core.genome import Layer


def pass_messages(genes: Layer, block: Block, z: Tensor, layer: Any, mask: Mask) -> Tensor:
    """From nodes × heads × units to the same for the block's receivers."""
    attention, aggregation = ATTENTIONS[genes.attention], AGGREGATIONS[genes.aggregation]
    table = block.table
    factors = table.gcn_weights if attention.by_degree else table.relative_weights
    if attention.gpu is not None and aggregation.gpu is not None:
        own = (getattr(layer, name) for name in attention.shapes(*z.shape[1:]))
        passing = _Passing(block, factors, mask, attention.gpu, aggregation.gpu, layer.training)
        return aggregation.then(_Fused.apply(passing, z.contiguous(), *own), layer)

    senders, receivers = (end[: block.edges].long() for end in (table.senders, table.receivers))
    edges = Edges(block.outputs, senders, receivers, table.weights[: block.edges])
    weights = factors[: block.edges, None]
    if not attention.by_degree:
        weights = weights * dropout(attention.plain(edges, z, layer), table.counters, mask)
    return aggregation.plain(edges, weights[:, :, None] * z[senders], layer)


class _Passing(NamedTuple):
    block: Block
    factors: Tensor
    mask: Mask
    score: Score
    reduction: Reduction
    trains: bool


class _Fused(torch.autograd.Function):
    """Where a kernel has no use for a tensor, another of at least its size stands in."""

    @staticmethod
    def forward(context: Any, passing: _Passing, z: Tensor, *own: Tensor) -> Tensor:
        block, table, (heads, units) = passing.block, passing.block.table, z.shape[1:]
        # Only sums of pieces are joined.
        pieces = (passing.reduction == Reduction.MAX and table.pieces.uncut) or table.pieces
        count, scores, logs = pieces.count(block.outputs), z, z
        if own:
            scores, logs = z.new_empty(block.edges, heads), z.new_empty(count, heads, 2)
            scoring = *(*own, z)[:3], scores, logs, int(passing.score)
            _over_pairs(score_edges, pieces, block.outputs, table.senders, z, *scoring)
        out = z.new_empty(count, heads, units)
        shares, weights = z.new_empty(2, block.edges if passing.trains else 1, heads)
        inputs = table.senders, z, scores, logs, passing.factors, table.counters, *passing.mask
        kinds = int(passing.trains), int(passing.score), int(passing.reduction)
        _over_pairs(attend, pieces, block.outputs, *inputs, out, shares, weights, *kinds)
        context.passing, out = passing, joined(pieces, block.outputs, out)
        context.save_for_backward(z, shares, weights, *((out, *own) if own else (z,)))
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        passing, (z, shares, weights, out, *own) = context.passing, context.saved_tensors
        table, vectors, outputs = passing.block.table, (*own, z, z, z)[:3], len(gradient)
        kinds, pieces = (int(passing.score), int(passing.reduction)), table.pieces
        gradient = tops = whole = gradient.contiguous()
        if passing.reduction == Reduction.MAX:
            tops, gradient = torch.empty_like(whole), torch.empty_like(whole)
            ties = table.senders, z, weights, whole, tops, gradient
            _over_pairs(split_among_ties, pieces.uncut or pieces, outputs, *ties)

        received, found, of_own = (weights, gradient, tops), (weights, gradient), []
        if own:
            found = torch.empty_like(weights), z.new_empty(pieces.count(outputs), *z.shape[1:])
            terms = z.new_empty(pieces.count(outputs), len(own), *z.shape[1:])
            arguments = *vectors, shares, *received, whole, out, *found, terms, len(own), *kinds
            _over_pairs(receivers_gradients, pieces, outputs, table.senders, z, *arguments)
            found = found[0], joined(pieces, outputs, found[1])
            of_own = [
                summed.sum_to_size(parameter.shape)
                for summed, parameter in zip(terms.sum(0), own, strict=True)
            ]
        pieces, receivers, edges, _ = table.outgoing
        of_z = z.new_empty(pieces.count(len(z)), *z.shape[1:])
        arguments = edges, *vectors, *received, *found, of_z, outputs, *kinds
        _over_pairs(senders_gradients, pieces, len(z), receivers, z, *arguments)
        return None, joined(pieces, len(z), of_z), *of_own


def _over_pairs(
    kernel: Kernel, pieces: Pieces, nodes: int, ends: Tensor, z: Tensor, *arguments: Any
) -> None:
    count, (heads, units) = pieces.count(nodes), z.shape[1:]
    tile, rows = attention_tile(units), (pieces.starts, pieces.owners, pieces.firsts)
    grid = (parts(count * heads, tile["PAIRS"]),)
    kernel(grid, *rows, ends, z, *arguments, count, heads, units, **tile)
