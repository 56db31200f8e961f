"""The operations of one pass on the Triton kernels, over a receptive field on a device."""

from collections.abc import Mapping

import torch
from torch import Tensor

from egnas.backends.operators import ATTENTIONS
from egnas.backends.ops import BuiltLayer
from egnas.backends.torch.inputs import ReceptiveField, SparseFeatures
from egnas.backends.torch.linear import Mask, dropout, hop, project, sparse_dropout
from egnas.backends.torch.messages import pass_messages
from egnas.backends.torch.ops import NodeOps, first_rows
from egnas.core.genome import Genome


def dropout_rates(genome: Genome) -> dict[str, float]:
    """By place, wherever a network drops something."""
    rates = {"nodes": genome.node_dropout}
    for position, genes in enumerate(genome.layers):
        rates[f"layers.{position}"] = genes.dropout
        if genes.passes_messages and not ATTENTIONS[genes.attention].by_degree:
            rates[f"layers.{position}.edges"] = genes.dropout
    return {place: rate for place, rate in rates.items() if rate}


class GpuOps(NodeOps):
    def __init__(
        self,
        field: ReceptiveField,
        labels: Tensor | None,
        masks: Mapping[str, Mask] | None,
        keep_all: Mask,
    ) -> None:
        """With `masks` it trains. `labels` has a row per node of the field."""
        super().__init__(labels, masks is not None)
        self._field, self._blocks = field, iter(field.blocks)
        self._masks, self._keep_all = masks or {}, keep_all

    def features(self, layer: BuiltLayer, node_dropout: float) -> Tensor | SparseFeatures:
        x, of_nodes = self._field.features, self._masks.get("nodes")
        if not isinstance(x, Tensor):
            return sparse_dropout(x, of_nodes, self._masks.get(layer.place))
        if of_nodes:
            x = x * dropout(torch.ones_like(x[:, :1]), self._field.node_counters, of_nodes)
        return self.dropout(layer, x)

    def dropout(self, layer: BuiltLayer, x: Tensor) -> Tensor:
        return dropout(x, self._field.node_counters, self._masks.get(layer.place))

    def product(self, layer: BuiltLayer, x: Tensor | SparseFeatures, weight: str) -> Tensor:
        return project(x, layer.parameters[weight])

    def messages(self, layer: BuiltLayer, x: Tensor) -> Tensor:
        z, mask = x.unflatten(1, (layer.genes.heads, -1)), self._masks.get(f"{layer.place}.edges")
        block = next(self._blocks)
        return pass_messages(
            layer.genes, block, z, self._own(layer), mask or self._keep_all
        ).flatten(1)

    def hops(self, layer: BuiltLayer, x: Tensor) -> Tensor:
        nearest, *farther = layer.genes.hop_shares()
        out = nearest * x
        for share in farther:
            x = hop(next(self._blocks), x)
            out = first_rows(out, len(x)).add(x, alpha=share)
        return out
