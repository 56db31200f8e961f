"""Selection, crossover, mutation and survival: the parts of a genetic algorithm."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from egnas.core.genome import Genome
from egnas.core.loci import Locus
from egnas.core.space import Space, pick
from egnas.strategies.base import Trial


class Child(NamedTuple):
    genome: Genome
    # Per layer, which of the two parents gave most of its structure genes.
    givers: tuple[int, ...]


class Fit(Protocol):
    @property
    def fitness(self) -> float: ...


def roulette[Member: Fit](
    population: Sequence[Member], count: int, random: np.random.Generator
) -> list[Member]:
    """Draw with replacement, in proportion to fitness."""
    fitness = np.array([member.fitness for member in population])
    chances = fitness / fitness.sum() if fitness.any() else None
    return [population[index] for index in random.choice(len(population), count, p=chances)]


def distinct_pairs[Member: Fit](
    candidates: Sequence[Member], count: int, random: np.random.Generator
) -> list[tuple[Member, Member]]:
    """Pair positions, so a member that was drawn twice may meet itself."""
    firsts, seconds = np.triu_indices(len(candidates), 1)
    chosen = random.choice(len(firsts), count, replace=False)
    return [(candidates[firsts[pair]], candidates[seconds[pair]]) for pair in chosen]


def combined_crossover(
    parents: Sequence[Genome], space: Space, random: np.random.Generator
) -> list[Child]:
    """Cut either the structure genes or the hyperparameter genes."""
    loci = space.structure_loci if random.random() < 0.5 else space.hyperparameter_loci
    return one_point_crossover(parents, loci, space, random)


def one_point_crossover(
    parents: Sequence[Genome], loci: Sequence[Locus], space: Space, random: np.random.Generator
) -> list[Child]:
    """Cut `loci` at a uniform position, and swap the tails."""
    structure, tail = space.structure_loci, loci[int(random.integers(len(loci))) :]
    children = []
    for own, other in ((0, 1), (1, 0)):
        genome = parents[own]
        for locus in tail:
            genome = locus.write(genome, locus.read(parents[other]))
        swapped = [
            np.mean([locus in tail for locus in structure if layer in locus.positions(genome)])
            for layer in range(len(genome.layers))
        ]
        children.append(Child(genome, tuple(other if share > 0.5 else own for share in swapped)))
    return children


def combined_mutation(genome: Genome, space: Space, random: np.random.Generator) -> Genome:
    """Change one structure gene and one hyperparameter gene."""
    genome = point_mutation(genome, space.structure_loci, space, random)
    return point_mutation(genome, space.hyperparameter_loci, space, random)


def point_mutation(
    genome: Genome, loci: Sequence[Locus], space: Space, random: np.random.Generator
) -> Genome:
    """Give one of `loci` another value, if any of them has an effect and a choice."""
    free = space.free_loci(genome, loci)
    if not free:
        return genome
    locus = pick(free, random)
    others = [value for value in space.choices[locus.name] if value != locus.read(genome)]
    return locus.write(genome, pick(others, random))


def elitist_replacement(population: Sequence[Trial], child: Trial, size: int) -> list[Trial]:
    """A new structure replaces the worst member; of two with one structure, the fitter stays."""
    members = list(population)
    if child.failed:
        return members
    structure = child.job.genome.structure()
    for position, member in enumerate(members):
        if member.job.genome.structure() == structure:
            members[position] = max(member, child, key=Trial.merit)
            return members
    if len(members) == size:
        members.remove(min(members, key=Trial.merit))
    return [*members, child]
