"""The same network as `egnas.nn.network`, step for step, on a receptive field on a device."""

from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from egnas.core.genome import Genome
from egnas.nn.gpu.inputs import Block, Field, SparseFeatures
from egnas.nn.gpu.linear import Mask, dropout, hop, project, sparse_dropout
from egnas.nn.gpu.messages import pass_messages
from egnas.nn.merges import MERGES
from egnas.nn.operators import ACTIVATIONS, ATTENTIONS, INITIAL_SHARE, NORMS, weight_share
from egnas.nn.shapes import layer_part

Masks = Mapping[str, Mask]


def dropout_rates(genome: Genome) -> dict[str, float]:
    """By place, wherever a network drops something."""
    rates = {"nodes": genome.node_dropout}
    for position, genes in enumerate(genome.layers):
        rates[f"layers.{position}"] = genes.dropout
        if genes.passes_messages and not ATTENTIONS[genes.attention].by_degree:
            rates[f"layers.{position}.edges"] = genes.dropout
    return {place: rate for place, rate in rates.items() if rate}


class GpuNetwork:
    def __init__(self, genome: Genome, tensors: Mapping[str, Tensor]) -> None:
        self.genome, self._tensors = genome, tensors
        self._keep_all = Mask(tensors["layers.0.weight"].new_zeros(2, dtype=torch.int64), 1.0)

    def forward(
        self, field: Field, labels: Tensor | None = None, masks: Masks | None = None
    ) -> Tensor:
        """With `masks` it trains. `labels` has a row per node of the field."""
        genome, blocks, outputs = self.genome, iter(field.blocks), list[Tensor]()
        trains, masks = masks is not None, masks or {}
        for position in range(len(genome.layers)):
            layer = SimpleNamespace(**layer_part(self._tensors, position), training=trains)
            mask, counters = masks.get(f"layers.{position}"), field.node_counters
            x: Tensor | SparseFeatures
            if position:
                x = dropout(self._input(position, outputs, layer), counters, mask)
            elif isinstance(field.features, Tensor):
                x = dropout(_without_nodes(field.features, counters, masks), counters, mask)
            else:
                x = sparse_dropout(field.features, masks.get("nodes"), mask)
            of_edges = masks.get(f"layers.{position}.edges", self._keep_all)
            out = self._layer(position, layer, x, blocks, of_edges, outputs, labels)
            outputs.append(out)
            if not genome.jumping:
                # Only the first and the latest output are read again; free the others.
                del outputs[1:-1]
        return outputs[-1]

    def _input(self, position: int, outputs: list[Tensor], layer: Any) -> Tensor:
        if not self.genome.merges_at(position):
            return outputs[-1]
        parts = [_first(outputs[at], len(outputs[-1])) for at in self.genome.merged()]
        return MERGES[self.genome.merge].plain(parts, layer)

    def _layer(
        self,
        position: int,
        layer: Any,
        x: Tensor | SparseFeatures,
        blocks: Iterator[Block],
        of_edges: Mask,
        outputs: list[Tensor],
        labels: Tensor | None,
    ) -> Tensor:
        genes, residual = self.genome.layers[position], self.genome.residual(position)
        out = x if residual == "initial" and isinstance(x, Tensor) else project(x, layer.weight)
        if position == 0 and self.genome.label_input:
            out = out + labels @ layer.label_weight
        if genes.passes_messages:
            z = out.unflatten(1, (genes.heads, -1))
            out = pass_messages(genes, next(blocks), z, layer, of_edges).flatten(1)
        if residual == "initial":
            out = out.lerp(_first(outputs[0], len(out)), INITIAL_SHARE)
            out = out.lerp(out @ layer.weight, weight_share(position))
        if genes.hops:
            out = _propagated(out, blocks, genes.hop_shares())
        if genes.self_weight:
            out = out + _first(project(x, layer.self_weight), len(out))
        if self.genome.is_last(position) and genes.heads > 1:
            out = out.unflatten(1, (genes.heads, -1)).mean(dim=1)
        out = ACTIVATIONS[genes.activation].plain(NORMS[genes.norm].plain(out, layer) + layer.bias)
        return out + _first(outputs[-1], len(out)) if residual == "previous" else out


def _without_nodes(x: Tensor, counters: Tensor, masks: Masks) -> Tensor:
    if "nodes" not in masks:
        return x
    return x * dropout(torch.ones_like(x[:, :1]), counters, masks["nodes"])


def _propagated(z: Tensor, blocks: Iterator[Block], shares: list[float]) -> Tensor:
    out = shares[0] * z
    for share in shares[1:]:
        z = hop(next(blocks), z)
        out = _first(out, len(z)).add(z, alpha=share)
    return out


def _first(x: Tensor, rows: int) -> Tensor:
    """A slice, even of all rows, would cost the backward pass a fill and a copy."""
    return x if rows == len(x) else x[:rows]
