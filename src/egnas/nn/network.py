"""The plain PyTorch model. It defines what a genome means, and runs on any device."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from egnas.core.genome import Genome, Layer
from egnas.core.job import Weights
from egnas.core.noise import Noise, counter, edge_ids, mix
from egnas.nn.edges import Edges
from egnas.nn.operators import ACTIVATIONS, AGGREGATIONS, ATTENTIONS, Shapes
from egnas.nn.shapes import first_values, layer_part, parameter_shapes


class Network(nn.Module):
    """Maps node features and edges, as PyG writes them, to logits."""

    def __init__(self, genome: Genome, features: int, classes: int) -> None:
        super().__init__()
        shapes, last = parameter_shapes(genome, features, classes), len(genome.layers) - 1
        self.layers = nn.ModuleList(
            GraphLayer(genes, layer_part(shapes, position), position, position == last)
            for position, genes in enumerate(genome.layers)
        )

    @classmethod
    def from_weights(cls, genome: Genome, features: int, classes: int, weights: Weights) -> Self:
        """A network with a copy of `weights`, in evaluation mode."""
        with torch.random.fork_rng(devices=[]):
            network = cls(genome, features, classes)
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return network.eval()

    def forward(
        self,
        x: Tensor,
        edge_index: Tensor,
        edge_weight: Tensor | None = None,
        *,
        noise: Noise | None = None,
    ) -> Tensor:
        """In training mode, `noise` fixes the dropout masks; PyTorch's seed does otherwise."""
        noise = (noise or Noise(_draw_seed(), 0)) if self.training else None
        edges = Edges.with_self_loops(x, edge_index, edge_weight)
        for layer in self.layers:
            x = layer(x, edges, noise)
        return x


class GraphLayer(nn.Module):
    weight: Tensor
    bias: Tensor

    def __init__(self, genes: Layer, shapes: Shapes, position: int, is_last: bool) -> None:
        super().__init__()
        self.genes, self.place, self.is_last = genes, f"layers.{position}", is_last
        random = np.random.default_rng(_draw_seed())
        for name, shape in shapes.items():
            self.register_parameter(name, nn.Parameter(torch.tensor(first_values(shape, random))))

    def forward(self, x: Tensor, edges: Edges, noise: Noise | None) -> Tensor:
        genes, attention = self.genes, ATTENTIONS[self.genes.attention]

        x = dropout(x, torch.arange(len(x), device=x.device), noise, self.place, genes.dropout)
        z = (x @ self.weight).unflatten(1, (genes.heads, -1))

        weights = attention.plain(edges, z, self)
        if not attention.by_degree:
            ids = edge_ids(edges.senders, edges.receivers)
            weights = dropout(weights, ids, noise, f"{self.place}.edges", genes.dropout)
            weights = weights * edges.relative_weights()

        messages = weights[:, :, None] * z[edges.senders]
        out = AGGREGATIONS[genes.aggregation].plain(edges, messages, self)
        out = out.mean(dim=1) if self.is_last else out.flatten(1)
        return ACTIVATIONS[genes.activation].plain(out + self.bias)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in vars(self.genes).items())


def dropout(x: Tensor, row_ids: Tensor, noise: Noise | None, place: str, rate: float) -> Tensor:
    if not (noise and rate):
        return x
    mask = noise.mask(place, rate)
    counters = counter(row_ids[:, None], torch.arange(x.shape[1], device=x.device))
    return x * (mix(counters + mask.key) >= mask.threshold) * mask.scale


def _draw_seed() -> int:
    return int(torch.randint(2**31, ()))
