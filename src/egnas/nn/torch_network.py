"""A network as a plain PyTorch module, which runs on any device."""

from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from egnas.backends.operators import Shapes
from egnas.backends.ops import BuiltLayer
from egnas.backends.torch.edges import Edges
from egnas.backends.torch.ops import PlainOps
from egnas.core import structure
from egnas.core.genome import Genome, Layer
from egnas.core.job import UNTRAINED, Weights, layer_part
from egnas.core.noise import Noise
from egnas.nn.features import SMALLEST_NORM, STRUCTURAL_SCALE
from egnas.nn.forward import forward
from egnas.nn.shapes import first_values, parameter_shapes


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
            GraphLayer(genes, layer_part(shapes, at)) for at, genes in enumerate(genome.layers)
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
        layers: list[Any] = [*self.layers]
        built = [
            BuiltLayer(
                each.genes,
                at,
                {
                    **dict(each.named_parameters(remove_duplicate=False)),
                    **dict(each.named_buffers()),
                },
            )
            for at, each in enumerate(layers)
        ]
        return forward(PlainOps(x, edges, labels, noise), genome, built)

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
    """A layer's tensors."""

    def __init__(self, genes: Layer, shapes: Shapes) -> None:
        super().__init__()
        self.genes, random = genes, np.random.default_rng(_draw_seed())
        for name, shape in shapes.items():
            values = torch.tensor(first_values(name, shape, random))
            setattr(self, name, nn.Buffer(values) if name in UNTRAINED else nn.Parameter(values))

    def extra_repr(self) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in vars(self.genes).items())


def _draw_seed() -> int:
    return int(torch.randint(2**31, ()))
