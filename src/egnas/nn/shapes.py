"""A genome's network without computing it: its tensors, their first values, its work and memory."""

import math

import numpy as np

from egnas.backends.count import CountOps
from egnas.backends.operators import Shapes
from egnas.backends.ops import BuiltLayer
from egnas.core import structure
from egnas.core.genome import Genome
from egnas.core.graph import Floats
from egnas.core.job import UNTRAINED
from egnas.core.profile import PassCost, Profile, Reach
from egnas.core.task import label_width
from egnas.nn.features import COLUMN_SCALES, STRUCTURAL_FEATURES
from egnas.nn.forward import forward

_FROM_ONE = ("gain", "running_variance", "column_scales")
# Within a layer, the order in which first values are drawn. Stored runs retrain by it.
_DRAWN = {"weight": 0, "merge": 2, "self": 3, "label": 4}


def parameter_shapes(genome: Genome, features: int, outputs: int) -> Shapes:
    width = features + STRUCTURAL_FEATURES * genome.structural + structure.WIDTH * genome.positional
    shapes = _counted(genome, CountOps(genome, (width, label_width(outputs), outputs))).shapes
    shapes |= {COLUMN_SCALES: (features,)} if genome.scaling == "columns" else {}

    def turn(name: str) -> tuple[int, int]:
        _, position, own = name.split(".", 2)
        return int(position), _DRAWN.get(own.partition("_")[0], 1)

    return {name: shapes[name] for name in sorted(shapes, key=turn)}


def count_parameters(genome: Genome, features: int, outputs: int) -> int:
    shapes = parameter_shapes(genome, features, outputs)
    return sum(math.prod(shape) for name, shape in shapes.items() if not name.endswith(UNTRAINED))


def pass_cost(
    profile: Profile, genome: Genome, reaches: tuple[Reach, ...], trains: bool
) -> PassCost:
    """Training holds all layers' values and one's gradients; a plain pass one's values."""
    widths = profile.features, label_width(profile.outputs), profile.outputs
    ops = _counted(genome, CountOps(genome, widths, profile.entries, reaches, trains))
    if trains:
        return PassCost(ops.work, 4 * (sum(ops.floats) + max(ops.floats)))
    # Freed buffers of one size do not serve another, so some of the other layers' stay.
    return PassCost(
        ops.work, 4 * (sum(sorted(ops.floats)[-2:]) + sum(ops.outputs) * genome.jumping)
    )


def _counted(genome: Genome, ops: CountOps) -> CountOps:
    forward(ops, genome, [BuiltLayer(genes, at, {}) for at, genes in enumerate(genome.layers)])
    return ops


def first_values(name: str, shape: tuple[int, ...], random: np.random.Generator) -> Floats:
    """Glorot for matrices, one for factors, zero for biases."""
    if len(shape) == 1 or name.endswith("gain"):
        return np.full(shape, name.endswith(_FROM_ONE), np.float32)
    values = random.random(shape, np.float32)
    values -= 0.5
    values *= 2 * math.sqrt(6 / sum(shape))
    return values
