"""Message passing over one block: fused, or in plain PyTorch for a user's own operator."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from egnas.backends.operators import AGGREGATIONS, ATTENTIONS
from egnas.backends.torch.edges import Edges
from egnas.backends.torch.inputs import Block
from egnas.backends.torch.kernels.attention import attend, attention_tile
from egnas.backends.torch.kernels.attention_gradients import (
    receivers_gradients,
    senders_gradients,
    split_among_ties,
)
from egnas.backends.torch.kernels.kinds import Reduction, Score
from egnas.backends.torch.kernels.launch import Kernel, parts
from egnas.backends.torch.linear import Mask, dropout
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
        block, table = passing.block, passing.block.table
        out = z.new_empty(block.outputs, *z.shape[1:])
        shares, weights = z.new_empty(2, block.edges if passing.trains else 1, z.shape[1])
        inputs = table.starts, table.senders, z, *(*own, z, z, z)[:3]
        noise = passing.factors, table.counters, *passing.mask
        kinds = int(passing.trains), int(passing.score), int(passing.reduction)
        _over_pairs(attend, out, *inputs, *noise, out, shares, weights, *kinds)
        context.passing = passing
        context.save_for_backward(z, shares, weights, *own)
        return out

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        passing, (z, shares, weights, *own) = context.passing, context.saved_tensors
        table, vectors = passing.block.table, (*own, z, z, z)[:3]
        kinds, incoming = (
            (int(passing.score), int(passing.reduction)),
            (table.starts, table.senders),
        )
        gradient = tops = gradient.contiguous()
        if passing.reduction == Reduction.MAX:
            whole, (tops, gradient) = gradient, z.new_empty(2, *gradient.shape)
            _over_pairs(split_among_ties, whole, *incoming, z, weights, whole, tops, gradient)

        received, found, of_own = (weights, gradient, tops), (weights, gradient), []
        if own:
            found = torch.empty_like(weights), torch.empty_like(gradient)
            terms = z.new_empty(len(gradient), len(own), *z.shape[1:])
            arguments = *incoming, z, *vectors, shares, *received, *found, terms, len(own)
            _over_pairs(receivers_gradients, gradient, *arguments, *kinds)
            of_own = [
                summed.sum_to_size(parameter.shape)
                for summed, parameter in zip(terms.sum(0), own, strict=True)
            ]
        of_z = torch.empty_like(z)
        arguments = *table.outgoing[:3], z, *vectors, *received, *found, of_z, len(gradient)
        _over_pairs(senders_gradients, z, *arguments, *kinds)
        return None, of_z, *of_own


def _over_pairs(kernel: Kernel, like: Tensor, *arguments: Any) -> None:
    nodes, heads, units = like.shape
    tile = attention_tile(units)
    kernel((parts(nodes * heads, tile["PAIRS"]),), *arguments, nodes, heads, units, **tile)
