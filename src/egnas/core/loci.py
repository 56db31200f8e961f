"""The places of genes in a genome."""

from dataclasses import dataclass, replace
from typing import Any

from egnas.core.genome import Genome


@dataclass(frozen=True)
class Locus:
    """A gene of the genome as a whole."""

    name: str

    def positions(self, genome: Genome) -> range:
        """The layers that hold this gene."""
        return range(0)

    def read(self, genome: Genome) -> Any:
        return getattr(genome, self.name)

    def write(self, genome: Genome, value: Any) -> Genome:
        """A copy of `genome` with `value` here."""
        return replace(genome, **{self.name: value})


@dataclass(frozen=True)
class LayerLocus(Locus):
    """A gene that the layers in `layers[start:stop]` share."""

    start: int
    stop: int | None

    def positions(self, genome: Genome) -> range:
        return range(len(genome.layers))[self.start : self.stop]

    def read(self, genome: Genome) -> Any:
        # Layers that do not exist yet would begin as copies of the first.
        return getattr(genome.layers[next(iter(self.positions(genome)), 0)], self.name)

    def write(self, genome: Genome, value: Any) -> Genome:
        layers = list(genome.layers)
        for position in self.positions(genome):
            layers[position] = replace(layers[position], **{self.name: value})
        return replace(genome, layers=tuple(layers))


@dataclass(frozen=True)
class Depth(Locus):
    """How many equal layers lie between the first and the last."""

    name: str = "depth"

    def read(self, genome: Genome) -> int:
        return len(genome.layers[1:-1])

    def write(self, genome: Genome, value: int) -> Genome:
        first, last = genome.layers[0], genome.layers[-1]
        # One head and no hops keep the cost of a deep network in bounds.
        middle = (
            genome.layers[1] if self.read(genome) else replace(first, heads=1, hops=0, teleport=0.0)
        )
        return replace(genome, layers=(first, *[middle] * value, last))
