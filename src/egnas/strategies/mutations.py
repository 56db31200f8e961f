"""Mutation for a short search: small steps, mostly in the genes that tend to matter."""

from collections.abc import Sequence

import numpy as np

from egnas.core.genome import Genome
from egnas.core.loci import Locus
from egnas.core.space import Space, pick

# How often a gene is changed, where the others count 1.
_WEIGHTS = {
    "hops": 2,
    "depth": 2,
    "units": 3,
    "learning_rate": 2,
    "weight_decay": 3,
    "dropout": 1.5,
    "consistency": 1.5,
    "alignment": 2,
    "aggregation": 0.3,
    "activation": 0.4,
    "heads": 0.5,
    "attention": 0.7,
    "class_weights": 0.3,
}


def mutate(genome: Genome, space: Space, random: np.random.Generator) -> Genome:
    """Change a structure gene, a hyperparameter gene or two of those, or one of each."""
    structure, hyperparameters = space.structure_loci, space.hyperparameter_loci
    changes = [[structure], [hyperparameters] * 2, [structure, hyperparameters]]
    for loci in pick(changes, random):
        genome = _step(genome, loci, space, random)
    return genome


def _step(
    genome: Genome, loci: Sequence[Locus], space: Space, random: np.random.Generator
) -> Genome:
    free = space.free_loci(genome, loci)
    if not free:
        return genome
    odds = np.array([_WEIGHTS.get(locus.name, 1) for locus in free])
    locus = free[random.choice(len(free), p=odds / odds.sum())]
    now, values = locus.read(genome), space.choices[locus.name]
    if isinstance(now, str):
        return locus.write(genome, pick([value for value in values if value != now], random))
    below = sorted(value for value in values if value < now)
    above = sorted(value for value in values if value > now)
    reach = 1 if locus.name == "units" else 2
    return locus.write(genome, pick(below[-reach:] + above[:reach], random))
