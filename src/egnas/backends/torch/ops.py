"""The operations of one pass in plain PyTorch, on the whole graph. They are the reference."""

from types import SimpleNamespace

import torch
from torch import Tensor

from egnas.backends.merges import MERGES
from egnas.backends.operators import ACTIVATIONS, AGGREGATIONS, ATTENTIONS, NORMS
from egnas.backends.ops import BuiltLayer
from egnas.backends.torch.edges import Edges
from egnas.core.noise import Noise, counter, edge_ids, mix


class NodeOps:
    """Those that read no edges, which a GPU runs as they are."""

    def __init__(self, labels: Tensor | None, trains: bool) -> None:
        self._labels, self._trains = labels, trains

    def labels(self) -> Tensor | None:
        return self._labels

    def merge(self, layer: BuiltLayer, kind: str, parts: list[Tensor]) -> Tensor:
        rows = [first_rows(part, len(parts[-1])) for part in parts]
        return MERGES[kind].plain(rows, self._own(layer))

    def product(self, layer: BuiltLayer, x: Tensor, weight: str) -> Tensor:
        return x @ layer.parameters[weight]

    def add(
        self,
        layer: BuiltLayer,
        x: Tensor,
        earlier: Tensor,
        shares: tuple[float, float] = (1.0, 1.0),
        in_place: bool = False,
    ) -> Tensor:
        """Shares other than 1 and 1 sum to 1."""
        earlier = first_rows(earlier, len(x))
        return x + earlier if shares == (1, 1) else x.lerp(earlier, shares[1])

    def average_heads(self, layer: BuiltLayer, x: Tensor) -> Tensor:
        return x.unflatten(1, (layer.genes.heads, -1)).mean(dim=1)

    def activate(self, layer: BuiltLayer, x: Tensor) -> Tensor:
        own = self._own(layer)
        return ACTIVATIONS[layer.genes.activation].plain(
            NORMS[layer.genes.norm].plain(x, own) + own.bias
        )

    def _own(self, layer: BuiltLayer) -> SimpleNamespace:
        return SimpleNamespace(**layer.parameters, training=self._trains)


class PlainOps(NodeOps):
    def __init__(self, x: Tensor, edges: Edges, labels: Tensor | None, noise: Noise | None) -> None:
        """With `noise` it trains."""
        super().__init__(labels, noise is not None)
        self._x, self._edges, self._noise = x, edges, noise

    def features(self, layer: BuiltLayer, node_dropout: float) -> Tensor:
        kept = dropout(torch.ones_like(self._x[:, :1]), self._noise, "nodes", node_dropout)
        return self.dropout(layer, self._x * kept)

    def dropout(self, layer: BuiltLayer, x: Tensor) -> Tensor:
        return dropout(x, self._noise, layer.place, layer.genes.dropout)

    def messages(self, layer: BuiltLayer, x: Tensor) -> Tensor:
        edges, genes, own = self._edges, layer.genes, self._own(layer)
        z, attention = x.unflatten(1, (genes.heads, -1)), ATTENTIONS[genes.attention]
        weights = attention.plain(edges, z, own)
        if not attention.by_degree:
            ids = edge_ids(edges.senders, edges.receivers)
            weights = dropout(weights, self._noise, f"{layer.place}.edges", genes.dropout, ids)
            weights = weights * edges.relative_weights()
        messages = weights[:, :, None] * z[edges.senders]
        return AGGREGATIONS[genes.aggregation].plain(edges, messages, own).flatten(1)

    def hops(self, layer: BuiltLayer, x: Tensor) -> Tensor:
        return self._edges.propagate(x, layer.genes.hop_shares())


def dropout(
    x: Tensor, noise: Noise | None, place: str, rate: float, row_ids: Tensor | None = None
) -> Tensor:
    if not (noise and rate):
        return x
    rows, columns = (torch.arange(size, device=x.device) for size in x.shape)
    counters = counter((rows if row_ids is None else row_ids)[:, None], columns)
    mask = noise.mask(place, rate)
    return x * (mix(counters + mask.key) >= mask.threshold) * mask.scale


def first_rows(x: Tensor, rows: int) -> Tensor:
    """A slice, even of all rows, would cost the backward pass a fill and a copy."""
    return x if rows == len(x) else x[:rows]
