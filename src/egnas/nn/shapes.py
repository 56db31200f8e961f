"""The tensors of a genome's network: their names, shapes and first values."""

import math
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from egnas.core import structure
from egnas.core.genome import Genome
from egnas.core.graph import Floats
from egnas.nn.features import STRUCTURAL_FEATURES
from egnas.nn.merges import MERGES
from egnas.nn.operators import AGGREGATIONS, ATTENTIONS, NORMS, Shapes

T = TypeVar("T")

# Statistics of the data, which no gradient changes.
UNTRAINED = ("running_mean", "running_variance", "column_scales")
_FROM_ONE = ("gain", "running_variance", "column_scales")


def parameter_shapes(genome: Genome, features: int, classes: int) -> Shapes:
    shapes: Shapes = {}
    first_input = features + STRUCTURAL_FEATURES * genome.structural
    first_input += structure.WIDTH * genome.positional
    for position, layer in enumerate(genome.layers):
        inputs = genome.hidden_input(position) if position else first_input
        heads, units = layer.heads, classes if genome.is_last(position) else layer.units
        outputs = units if genome.is_last(position) else heads * units
        own: Shapes = {"weight": (inputs, heads * units), "bias": (outputs,)}
        if layer.passes_messages:
            own |= ATTENTIONS[layer.attention].shapes(heads, units)
            own |= AGGREGATIONS[layer.aggregation].shapes(heads, units)
        own |= dict.fromkeys(NORMS[layer.norm].vectors, (outputs,))
        if genome.merges_at(position):
            own |= MERGES[genome.merge].shapes(inputs)
        if layer.self_weight:
            own["self_weight"] = own["weight"]
        if position == 0 and genome.label_input:
            own["label_weight"] = (classes, heads * units)
        if position == 0 and genome.scaling == "columns":
            own["column_scales"] = (features,)
        shapes |= {f"layers.{position}.{name}": shape for name, shape in own.items()}
    return shapes


def count_parameters(genome: Genome, features: int, classes: int) -> int:
    shapes = parameter_shapes(genome, features, classes)
    return sum(math.prod(shape) for name, shape in shapes.items() if not name.endswith(UNTRAINED))


def layer_part(named: Mapping[str, T], position: int) -> dict[str, T]:
    """One layer's entries, under their short names."""
    prefix = f"layers.{position}."
    return {name[len(prefix) :]: each for name, each in named.items() if name.startswith(prefix)}


def first_values(name: str, shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    """Glorot for matrices, one for factors, zero for biases."""
    if len(shape) == 1:
        return np.full(shape, name.endswith(_FROM_ONE), np.float32)
    values = random.random(shape, np.float32)
    values -= 0.5
    values *= 2 * math.sqrt(6 / sum(shape))
    return values
