"""The genomes that a search may try."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from egnas.core import genes
from egnas.core.errors import InputError
from egnas.core.genome import TYPED_GENES, Genome, Layer, TypedNetwork
from egnas.core.loci import Depth, LayerLocus, Locus
from egnas.core.pair_genome import PAIR_GENES, PairNetwork
from egnas.core.pooled_genome import PooledNetwork
from egnas.core.table_genome import GENOMES

Choices = Mapping[str, tuple[Any, ...]]

PAPER: Choices = {
    "attention": genes.ATTENTIONS,
    "aggregation": genes.AGGREGATIONS,
    "activation": genes.ACTIVATIONS,
    "heads": (1, 2, 4, 6, 8, 16),
    "units": (4, 8, 16, 32, 64, 128, 256),
    "dropout": (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6),
    "learning_rate": (5e-4, 1e-3, 5e-3, 1e-2),
    "weight_decay": (5e-4, 8e-4, 1e-3, 4e-3),
}
WIDE: Choices = {
    **PAPER,
    "attention": (*genes.ATTENTIONS, "none"),
    "dropout": (0.0, *PAPER["dropout"], 0.7, 0.8),
    "learning_rate": (5e-4, 1e-3, 2e-3, 5e-3, 1e-2, 2e-2, 5e-2, 0.1),
    "weight_decay": (0.0, 1e-6, 1e-5, 5e-5, 2e-4, 5e-4, 8e-4, 1e-3, 2e-3, 4e-3, 1e-2),
    "depth": (0, 1, 2, 3, 4, 6, 8, 12, 16, 32, 64),
    "norm": genes.NORMS,
    "residual": genes.RESIDUALS,
    "self_weight": (False, True),
    "hops": (0, 1, 2, 3, 4, 6, 8, 10, 12, 16),
    "teleport": (0.0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5),
    "jumping": (False, True),
    "scaling": genes.SCALINGS,
    "structural": (False, True),
    "positional": (False, True),
    "label_input": (False, True),
    "direction": genes.DIRECTIONS,
    "node_dropout": (0.0, 0.1, 0.3, 0.5, 0.7),
    "consistency": (0.0, 0.3, 0.7, 1.0, 1.5, 2.5, 4.0),
    "sharpening": (0.1, 0.2, 0.3, 0.5, 0.7),
    "alignment": (0.0, 0.15, 0.5, 1.0),
    "class_weights": genes.CLASS_WEIGHTS,
}
_TYPED: Choices = {
    **WIDE,
    **{name: (value,) for name, value in TYPED_GENES.items()},
    "attention": ("const", "gat", "cos", "gene-linear", "none"),
    "depth": (1, 2, 3),
    "norm": genes.NORMS[:2],
    "hops": (0,),
    "scaling": ("none",),
    "structural": (False,),
    "node_dropout": (0.0,),
}
_HEAD: Choices = {
    "embedding": (16, 32, 64, 128, 256),
    "head": genes.HEADS,
    "pair_features": (False, True),
}
_PAIRS: Choices = {**WIDE, **{name: (value,) for name, value in PAIR_GENES.items()}, **_HEAD}
_POOLING: Choices = {
    "messages": genes.MESSAGES[:2],
    "virtual_node": (False, True),
    "embedding": (32, 64, 128, 256),
    "pooling": genes.POOLINGS,
    "descriptors": (False, True),
}
_POOLED: Choices = {
    **_POOLING,
    "depth": (1, 2, 3, 4, 5, 6),
    "units": (16, 32, 64, 96, 128, 192, 256),
    "activation": ("relu", "leaky_relu", "elu"),
    "norm": genes.NORMS[:2],
    "residual": genes.RESIDUALS,
    "dropout": (0.0, 0.05, 0.1, 0.2, 0.3, 0.5),
    "learning_rate": (5e-4, 1e-3, 2e-3, 3e-3, 5e-3, 1e-2),
    "weight_decay": (0.0, 1e-5, 1e-4, 3e-4, 1e-3),
    "batch": (16, 32, 64, 128),
}
_TABLE: Choices = {
    "direction": genes.DIRECTIONS,
    "ranks": (False, True),
    "hops": (0, 1, 2, 4, 8),
    "extremes": (False, True),
    "contrasts": (False, True),
    "structural": (False, True),
    "positional": (False, True),
    "label_input": (False, True),
    "label_hops": (1, 2, 4, 8, 16, 32),
    "residuals": (False, True),
    "linear": genes.LINEAR_USES,
    "substructures": (0, 128, 256, 512, 1024, 2048, 4096),
}
# The genes of `_TABLE` are their structure, and the others their hyperparameters.
TABLE_SPACES: Mapping[str, Choices] = {
    "trees": {
        **_TABLE,
        "leaves": (3, 4, 8, 16, 32, 64, 128),
        "smallest_leaf": (2, 5, 10, 20, 40, 80),
        "random_cuts": (False, True),
        "column_share": (0.05, 0.1, 0.2, 0.3, 0.5, 0.8),
        "row_share": (0.5, 0.8, 1.0),
        "learning_rate": (0.01, 0.02, 0.03, 0.05, 0.08, 0.12),
        "weight_decay": (0.0, 1.0, 5.0, 30.0),
        "class_weights": ("metric", "root", "inverse"),
    },
    "perceptron": {
        **_TABLE,
        "linear": genes.LINEAR_USES[:2],
        "bins": (0, 2, 4, 8, 16),
        "units": (16, 32, 64, 128, 256),
        "depth": (0, 1, 2),
        "dropout": (0.0, 0.1, 0.2, 0.3, 0.5),
        "learning_rate": (2e-3, 5e-3, 1e-2, 2e-2),
        "weight_decay": (1e-4, 3e-4, 1e-3, 3e-3, 1e-2, 3e-2),
    },
}
SPACES = {"paper": PAPER, "wide": WIDE}
# Held at these values, a gene has no locus. Runs of format 1 lack them, and so cross as they did.
OPTIONAL_GENES = {"positional": (False,), "alignment": (1.0,)}

# Likewise these genes of a table, which only whole graphs search.
OF_WHOLE_GRAPHS = {"substructures": (0,), "class_weights": ("metric",)}

_PAPER_LAYER = ("attention", "aggregation", "activation", "heads", "units")
_OPTIMISER = (Locus("learning_rate"), Locus("weight_decay"))
_ANY_LAYER = Layer("gcn", "sum", "relu", heads=1, units=16, dropout=0.5)


@dataclass(frozen=True)
class Space:
    """Crossover cuts the loci in the order given here."""

    choices: Choices
    structure_loci: tuple[Locus, ...]
    hyperparameter_loci: tuple[Locus, ...]
    # What holds the genes that have no locus.
    blank: Genome

    @classmethod
    def named(cls, name: str, layers: int | None = None) -> "Space":
        if name not in SPACES:
            raise InputError(f"unknown space {name!r}; choose from {', '.join(SPACES)}")
        return _paper_space(layers or 2) if name == "paper" else _wide_space(layers)

    @classmethod
    def of_table(cls, estimator: str) -> "Space":
        choices = TABLE_SPACES[estimator]
        own = tuple(Locus(name) for name in choices if name not in _TABLE)
        return cls(choices, tuple(map(Locus, _TABLE)), own, GENOMES[estimator]((), 0.01, 0.0))

    @classmethod
    def typed(cls) -> "Space":
        wide = _wide_space(None)
        blank = TypedNetwork(**vars(wide.blank))
        return replace(wide, blank=blank, choices=_TYPED)

    @classmethod
    def pairs(cls) -> "Space":
        wide = _wide_space(None)
        loci = *wide.structure_loci, *map(Locus, _HEAD)
        return cls(_PAIRS, loci, wide.hyperparameter_loci, PairNetwork(**vars(wide.blank)))

    @classmethod
    def pooled(cls) -> "Space":
        dense = Layer("none", "sum", "relu", heads=1, units=16, dropout=0.0)
        blank = PooledNetwork((dense, replace(dense, attention="const"), dense), 0.01, 0.0)
        middle = (LayerLocus(name, 1, -1) for name in ("activation", "residual"))
        layers = Depth(), LayerLocus("units", 0, -1), LayerLocus("norm", 1, None), *middle
        dropouts = LayerLocus("dropout", 1, -1), LayerLocus("dropout", -1, None)
        training = *dropouts, *_OPTIMISER, Locus("batch")
        return cls(_POOLED, (*layers, *map(Locus, _POOLING)), training, blank)

    def with_choices(self, choices: Mapping[str, Sequence[Any]]) -> Self:
        """This space, with the given values in place of some genes' own."""
        for name, values in choices.items():
            if name not in self.choices:
                if name in WIDE:
                    raise InputError(f"the gene '{name}' needs --space wide")
                if name in {"estimator"}.union(_HEAD, _POOLED, *TABLE_SPACES.values()):
                    raise InputError(f"the gene '{name}' needs --strategy auto, without --layers")
                raise InputError(f"unknown gene {name!r}; the genes are {', '.join(self.choices)}")
            if not values:
                raise InputError(f"the gene '{name}' needs at least one value")
            for value in values:
                genes.check_gene(name, value)
        distinct = {name: tuple(dict.fromkeys(values)) for name, values in choices.items()}
        narrowed = {**self.choices, **distinct}
        # New middle layers copy the first, so it carries a link that the choices allow.
        link = _closest("none", narrowed.get("residual", genes.RESIDUALS))
        blank = LayerLocus("residual", 0, 1).write(self.blank, link)
        optional = OPTIONAL_GENES | ({} if self.blank.layers else OF_WHOLE_GRAPHS)
        absent = {name for name, values in optional.items() if narrowed.get(name) == values}
        structure, hyperparameters = (
            tuple(locus for locus in loci if locus.name not in absent)
            for loci in (self.structure_loci, self.hyperparameter_loci)
        )
        return type(self)(narrowed, structure, hyperparameters, blank)

    def free_loci(self, genome: Genome, loci: Sequence[Locus]) -> list[Locus]:
        """Those of `loci` that have a choice, and where another value would make a difference."""
        return [each for each in loci if self.choices[each.name][1:] and _has_effect(each, genome)]

    def sample(self, random: np.random.Generator) -> Genome:
        genome = self.blank
        for locus in (*self.structure_loci, *self.hyperparameter_loci):
            genome = locus.write(genome, pick(self.choices[locus.name], random))
        return genome

    def nearest(self, wanted: Genome) -> Genome:
        """The genome of this space that is most like `wanted`."""
        genome = self.blank
        for locus in (*self.structure_loci, *self.hyperparameter_loci):
            source = wanted
            if isinstance(locus, LayerLocus) and "depth" not in self.choices:
                source = Depth().write(wanted, len(genome.layers[1:-1]))
            genome = locus.write(genome, _closest(locus.read(source), self.choices[locus.name]))
        return genome


def _paper_space(layers: int) -> Space:
    def in_every_layer(*names: str) -> tuple[Locus, ...]:
        return tuple(LayerLocus(name, at, at + 1) for at in range(layers) for name in names)

    blank = Genome((_ANY_LAYER,) * layers, learning_rate=0.01, weight_decay=5e-4)
    return Space(
        PAPER, in_every_layer(*_PAPER_LAYER), in_every_layer("dropout") + _OPTIMISER, blank
    )


def _wide_space(layers: int | None) -> Space:
    """A first layer, a run of equal middle layers, and a last layer."""
    if layers == 1:
        raise InputError("the wide space needs 2 or more --layers; for one, use --space paper")

    def loci(names: str, start: int, stop: int | None) -> tuple[Locus, ...]:
        return tuple(LayerLocus(name, start, stop) for name in names.split())

    structure = (
        *map(Locus, ["scaling", "structural", "positional", "label_input", "direction"]),
        *loci("attention aggregation activation heads norm self_weight hops", 0, 1),
        Depth(),
        # Equal widths are what residual links need.
        *loci("units", 0, -1),
        *loci("attention aggregation activation norm self_weight residual", 1, -1),
        Locus("jumping"),
        *loci("attention aggregation activation heads self_weight hops", -1, None),
    )
    hyperparameters = (
        *loci("dropout teleport", 0, 1),
        *loci("dropout", 1, -1),
        *loci("dropout teleport", -1, None),
        *_OPTIMISER,
        *map(Locus, ["node_dropout", "consistency", "sharpening", "alignment", "class_weights"]),
    )
    choices = WIDE if layers is None else {**WIDE, "depth": (layers - 2,)}
    return Space(choices, structure, hyperparameters, _paper_space(2).blank)


def _closest(wanted: Any, values: Sequence[Any]) -> Any:
    return min(values, key=lambda x: x != wanted if isinstance(wanted, str) else abs(x - wanted))


def _has_effect(locus: Locus, genome: Genome) -> bool:
    if locus.name in ("sharpening", "alignment"):
        return bool(genome.consistency)
    if locus.name in ("label_hops", "residuals"):
        return genome.label_input
    if locus.name == "jumping":
        return len(genome.layers) > 2
    if not isinstance(locus, LayerLocus):
        return True
    if not (positions := locus.positions(genome)):
        return False
    layer = genome.layers[positions[0]]
    return {
        # The last layer has one unit per class, whatever its gene says.
        "units": not genome.is_last(positions[0]),
        "aggregation": layer.passes_messages,
        "heads": layer.passes_messages,
        "teleport": layer.hops > 0,
    }.get(locus.name, True)


def pick(values: Sequence[Any], random: np.random.Generator) -> Any:
    """One of `values` as it is; `Generator.choice` would turn it into a NumPy scalar."""
    return values[int(random.integers(len(values)))]
