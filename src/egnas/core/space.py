"""The genomes that a search may try."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from egnas.core.errors import InputError
from egnas.core.genes import ACTIVATIONS, AGGREGATIONS, ATTENTIONS, check_gene
from egnas.core.genome import Genome

# Crossover cuts the genes in this order.
STRUCTURE_GENES = ("attention", "aggregation", "activation", "heads", "units")
LAYER_HYPERPARAMETERS = ("dropout",)
GENOME_HYPERPARAMETERS = ("learning_rate", "weight_decay")

SPACES: dict[str, dict[str, tuple[Any, ...]]] = {
    "paper": {
        "attention": ATTENTIONS,
        "aggregation": AGGREGATIONS,
        "activation": ACTIVATIONS,
        "heads": (1, 2, 4, 6, 8, 16),
        "units": (4, 8, 16, 32, 64, 128, 256),
        "dropout": (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6),
        "learning_rate": (5e-4, 1e-3, 5e-3, 1e-2),
        "weight_decay": (5e-4, 8e-4, 1e-3, 4e-3),
    },
}


class Locus(NamedTuple):
    """The place of one gene: in a layer, or in the genome as a whole."""

    name: str
    layer: int | None = None

    def read(self, genome: Genome) -> Any:
        return getattr(genome if self.layer is None else genome.layers[self.layer], self.name)

    def write(self, genome: Genome, value: Any) -> Genome:
        """A copy of `genome` with `value` here."""
        if self.layer is None:
            return replace(genome, **{self.name: value})
        layers = list(genome.layers)
        layers[self.layer] = replace(layers[self.layer], **{self.name: value})
        return replace(genome, layers=tuple(layers))


@dataclass(frozen=True)
class Space:
    choices: Mapping[str, tuple[Any, ...]]
    layers: int

    @classmethod
    def named(cls, name: str, layers: int = 2) -> Self:
        if name not in SPACES:
            raise InputError(f"unknown space {name!r}; choose from {', '.join(SPACES)}")
        return cls(SPACES[name], layers)

    def with_choices(self, choices: Mapping[str, Sequence[Any]]) -> Self:
        """This space, with the given values in place of some genes' own."""
        for name, values in choices.items():
            if name not in self.choices:
                raise InputError(f"unknown gene {name!r}; the genes are {', '.join(self.choices)}")
            if not values:
                raise InputError(f"the gene '{name}' needs at least one value")
            for value in values:
                check_gene(name, value)
        distinct = {name: tuple(dict.fromkeys(values)) for name, values in choices.items()}
        return replace(self, choices={**self.choices, **distinct})

    def structure_loci(self) -> list[Locus]:
        return self._in_every_layer(STRUCTURE_GENES)

    def hyperparameter_loci(self) -> list[Locus]:
        return [*self._in_every_layer(LAYER_HYPERPARAMETERS), *map(Locus, GENOME_HYPERPARAMETERS)]

    def is_effective(self, locus: Locus) -> bool:
        """The last layer has one unit per class, whatever its gene says."""
        return locus != Locus("units", self.layers - 1)

    def sample(self, random: np.random.Generator) -> Genome:
        def draw(names: Sequence[str]) -> dict[str, Any]:
            return {name: pick(self.choices[name], random) for name in names}

        layers = [draw(STRUCTURE_GENES + LAYER_HYPERPARAMETERS) for _ in range(self.layers)]
        return Genome.from_dict({"layers": layers, **draw(GENOME_HYPERPARAMETERS)})

    def _in_every_layer(self, names: Sequence[str]) -> list[Locus]:
        return [Locus(name, layer) for layer in range(self.layers) for name in names]


def pick(values: Sequence[Any], random: np.random.Generator) -> Any:
    """One of `values` as it is; `Generator.choice` would turn it into a NumPy scalar."""
    return values[int(random.integers(len(values)))]
