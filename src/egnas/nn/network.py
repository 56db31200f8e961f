"""The plain PyTorch model. It defines what a genome means, and runs on any device."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from egnas.core import structure
from egnas.core.genome import Genome
from egnas.core.job import Weights
from egnas.core.noise import Noise, counter, edge_ids, mix
from egnas.nn.edges import Edges
from egnas.nn.features import SMALLEST_NORM, STRUCTURAL_SCALE
from egnas.nn.merges import MERGES
from egnas.nn.operators import (
    ACTIVATIONS,
    AGGREGATIONS,
    ATTENTIONS,
    INITIAL_SHARE,
    NORMS,
    Shapes,
    weight_share,
)
from egnas.nn.shapes import UNTRAINED, first_values, layer_part, parameter_shapes


class Network(nn.Module):
    """Maps node features and edges, as PyG writes them, to logits.

    With `positional`, the graph's positional features follow its own. With `label_input`, a
    column per class comes last, 1 for a known label.
    """

    def __init__(self, genome: Genome, features: int, classes: int) -> None:
        super().__init__()
        self.genome, self.features = genome, features
        shapes = parameter_shapes(genome, features, classes)
        self.layers = nn.ModuleList(
            GraphLayer(genome, position, layer_part(shapes, position))
            for position in range(len(genome.layers))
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
        genome = self.genome
        noise = (noise or Noise(_draw_seed(), 0)) if self.training else None
        edges = Edges.with_self_loops(x, edge_index, edge_weight).facing(genome.direction)
        end = self.features + structure.WIDTH * genome.positional
        labels = x[:, end:] if genome.label_input else None
        x = torch.hstack([self._prepared(x[:, : self.features], edges), x[:, self.features : end]])
        x = x * dropout(torch.ones_like(x[:, :1]), noise, "nodes", genome.node_dropout)
        outputs = [self.layers[0](x, edges, noise, labels=labels)]
        for position in range(1, len(self.layers)):
            x = outputs[-1]
            if genome.merges_at(position):
                parts = [outputs[at] for at in genome.merged()]
                x = MERGES[genome.merge].plain(parts, self.layers[position])
            outputs.append(self.layers[position](x, edges, noise, first_output=outputs[0]))
        return outputs[-1]

    def _prepared(self, x: Tensor, edges: Edges) -> Tensor:
        if self.genome.scaling == "rows":
            x = nn.functional.normalize(x, eps=SMALLEST_NORM)
        elif self.genome.scaling == "columns":
            x = x * self.layers[0].get_buffer("column_scales")
        if self.genome.structural:
            own = edges.sum(torch.ones_like(edges.weights)).log() * STRUCTURAL_SCALE
            x = torch.column_stack([x, own, edges.mean(own[edges.senders])])
        return x


class GraphLayer(nn.Module):
    weight: Tensor
    self_weight: Tensor
    label_weight: Tensor
    bias: Tensor

    def __init__(self, genome: Genome, position: int, shapes: Shapes) -> None:
        super().__init__()
        self.genes, self.position = genome.layers[position], position
        self.is_last, self.residual = genome.is_last(position), genome.residual(position)
        random = np.random.default_rng(_draw_seed())
        for name, shape in shapes.items():
            values = torch.tensor(first_values(name, shape, random))
            setattr(self, name, nn.Buffer(values) if name in UNTRAINED else nn.Parameter(values))

    def forward(
        self,
        x: Tensor,
        edges: Edges,
        noise: Noise | None,
        labels: Tensor | None = None,
        first_output: Tensor | None = None,
    ) -> Tensor:
        genes = self.genes
        dropped = dropout(x, noise, f"layers.{self.position}", genes.dropout)
        if self.residual == "initial" and first_output is not None:
            out = self._pass_messages(dropped, edges, noise).lerp(first_output, INITIAL_SHARE)
            out = out.lerp(out @ self.weight, weight_share(self.position))
        else:
            z = dropped @ self.weight + (0 if labels is None else labels @ self.label_weight)
            out = self._pass_messages(z, edges, noise)
        if genes.hops:
            out = edges.propagate(out, genes.hop_shares())
        if genes.self_weight:
            out = out + dropped @ self.self_weight
        if self.is_last:
            out = out.unflatten(1, (genes.heads, -1)).mean(dim=1)
        out = ACTIVATIONS[genes.activation].plain(NORMS[genes.norm].plain(out, self) + self.bias)
        return out + x if self.residual == "previous" else out

    def _pass_messages(self, z: Tensor, edges: Edges, noise: Noise | None) -> Tensor:
        genes = self.genes
        if not genes.passes_messages:
            return z
        z, attention = z.unflatten(1, (genes.heads, -1)), ATTENTIONS[genes.attention]
        weights = attention.plain(edges, z, self)
        if not attention.by_degree:
            place, ids = f"layers.{self.position}.edges", edge_ids(edges.senders, edges.receivers)
            weights = dropout(weights, noise, place, genes.dropout, ids) * edges.relative_weights()
        messages = weights[:, :, None] * z[edges.senders]
        return AGGREGATIONS[genes.aggregation].plain(edges, messages, self).flatten(1)

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in vars(self.genes).items())


def dropout(
    x: Tensor, noise: Noise | None, place: str, rate: float, row_ids: Tensor | None = None
) -> Tensor:
    if not (noise and rate):
        return x
    rows, columns = (torch.arange(size, device=x.device) for size in x.shape)
    counters = counter((rows if row_ids is None else row_ids)[:, None], columns)
    mask = noise.mask(place, rate)
    return x * (mix(counters + mask.key) >= mask.threshold) * mask.scale


def _draw_seed() -> int:
    return int(torch.randint(2**31, ()))
