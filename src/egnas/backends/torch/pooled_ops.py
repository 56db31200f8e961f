"""The operations of one pass over a batch of graphs, in plain PyTorch. They are the reference."""

from typing import get_args

import torch
from torch import Tensor

from egnas.backends.ops import BuiltLayer
from egnas.backends.pooled_ops import Input, Link
from egnas.backends.torch.ops import NodeOps, dropout
from egnas.core.collection import Collection
from egnas.core.graph import Floats
from egnas.core.noise import Noise

_LINKS = *get_args(Link.__value__), "senders", "opposites", "kinds"


class PlainPooledOps(NodeOps):
    def __init__(
        self, batch: Collection, descriptors: Floats, device: str, noise: Noise | None
    ) -> None:
        super().__init__(None, noise is not None)
        inputs = {"nodes": batch.features, "edges": batch.edge_features, "graphs": descriptors}
        arrays = inputs | {name: getattr(batch, name).astype("i8") for name in _LINKS}
        self._given = {name: torch.tensor(each, device=device) for name, each in arrays.items()}
        self._batch, self._noise = batch, noise

    def given(self, rows: Input) -> Tensor:
        return self._given[rows]

    def dense(
        self, layer: BuiltLayer, x: Tensor, weight: str, units: int, ends: str = ""
    ) -> Tensor:
        x = x @ layer.parameters[weight] + (layer.parameters[f"{weight}_bias"] if ends else 0)
        return x.relu() if ends == "relu" else x

    def dropout(self, layer: BuiltLayer, x: Tensor) -> Tensor:
        return dropout(x, self._noise, layer.place, layer.genes.dropout)

    def joined(self, parts: list[Tensor]) -> Tensor:
        return torch.hstack(parts)

    def take(self, x: Tensor, link: Link) -> Tensor:
        return x[self._given[link]]

    def total(self, x: Tensor, link: Link) -> Tensor:
        count = len(self._batch.owners if link == "receivers" else self._batch)
        return x.new_zeros(count, x.shape[1]).index_add(0, self._given[link], x)

    def pool(self, x: Tensor, kind: str, link: Link = "owners") -> Tensor:
        if kind == "max":
            lowest = x.new_full((len(self._batch), x.shape[1]), -torch.inf)
            return lowest.scatter_reduce(0, self._given[link][:, None].expand_as(x), x, "amax")
        sizes = self.total(x.new_ones(len(self._batch.owners), 1), "owners")
        return self.total(x, link) / (sizes if kind == "mean" else self._batch.usual_size)

    def gin(self, x: Tensor, edges: Tensor) -> Tensor:
        messages = (x[self._given["senders"]] + edges[self._given["kinds"]]).relu()
        return x + self.total(messages, "receivers")

    def onward(self, x: Tensor) -> Tensor:
        return self.total(x, "receivers")[self._given["senders"]] - x[self._given["opposites"]]
