"""The tensors of a genome's network: their names, shapes and first values."""

import math
from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from egnas.core.genome import Genome
from egnas.core.graph import Floats
from egnas.nn.operators import AGGREGATIONS, ATTENTIONS, Shapes

T = TypeVar("T")


def parameter_shapes(genome: Genome, features: int, classes: int) -> Shapes:
    shapes: Shapes = {}
    width = features
    for position, layer in enumerate(genome.layers):
        is_last = position == len(genome.layers) - 1
        heads, units = layer.heads, classes if is_last else layer.units
        own = {
            "weight": (width, heads * units),
            "bias": (units if is_last else heads * units,),
            **ATTENTIONS[layer.attention].shapes(heads, units),
            **AGGREGATIONS[layer.aggregation].shapes(heads, units),
        }
        shapes |= {f"layers.{position}.{name}": shape for name, shape in own.items()}
        width = heads * units
    return shapes


def count_parameters(genome: Genome, features: int, classes: int) -> int:
    return sum(map(math.prod, parameter_shapes(genome, features, classes).values()))


def layer_part(named: Mapping[str, T], position: int) -> dict[str, T]:
    """One layer's entries, under their short names."""
    prefix = f"layers.{position}."
    return {name[len(prefix) :]: each for name, each in named.items() if name.startswith(prefix)}


def first_values(shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    """Glorot for matrices, zero for biases."""
    if len(shape) == 1:
        return np.zeros(shape, np.float32)
    values = random.random(shape, np.float32)
    values -= 0.5
    values *= 2 * math.sqrt(6 / sum(shape))
    return values
