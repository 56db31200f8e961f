"""Candidates that read a table of graph features, a row per node, and pass no messages."""

from dataclasses import dataclass, fields, replace

from egnas.core.errors import InputError
from egnas.core.genes import check_gene
from egnas.core.genome import Genome, TypedNetwork
from egnas.core.pair_genome import PairNetwork
from egnas.core.pooled_genome import PooledNetwork

# The genes of a graph network that mean something for a table too.
_SHARED = ("learning_rate", "weight_decay", "structural", "positional", "label_input", "direction")
BATCH_ROWS = 1024


@dataclass(frozen=True)
class TableGenome(Genome):
    """The genes that say which columns the table has. See `egnas.estimators.table.columns`."""

    ranks: bool = False
    hops: int = 0
    extremes: bool = False
    contrasts: bool = False
    label_hops: int = 1
    residuals: bool = False
    linear: str = "none"
    edge_history: int = 0
    substructures: int = 0

    def __post_init__(self) -> None:
        for field in fields(Genome):
            unset = () if field.name == "layers" else field.default
            is_own = field.name == "class_weights" and isinstance(self, Trees)
            if field.name not in _SHARED and not is_own and getattr(self, field.name) != unset:
                raise InputError(f"the estimator '{self.estimator}' has no gene '{field.name}'")
        for name, value in vars(self).items():
            if name != "layers":
                check_gene(name, value)

    def structure(self) -> tuple[object, ...]:
        return (replace(self, learning_rate=1, weight_decay=0),)

    def family(self) -> tuple[object, ...]:
        return self.estimator, self.linear, self.ranks, self.needs


@dataclass(frozen=True)
class Trees(TableGenome):
    """Boosted trees. `weight_decay` is the L2 penalty on a leaf's value."""

    estimator = "trees"

    leaves: int = 31
    smallest_leaf: int = 10
    column_share: float = 1.0
    row_share: float = 1.0
    # A split tries one random threshold in each column, as in extremely randomised trees.
    random_cuts: bool = False


@dataclass(frozen=True)
class Perceptron(TableGenome):
    estimator = "perceptron"

    units: int = 64
    # The hidden layers after the first.
    depth: int = 0
    dropout: float = 0.0
    # Each of the node's own numbers also comes as so many ramps, from one quantile to the next.
    bins: int = 0


def steps_per_epoch(rows: int) -> int:
    """Of a perceptron. Smaller batches learn sooner, but end a little worse."""
    return -(-rows // BATCH_ROWS)


_KINDS = Genome, TypedNetwork, PairNetwork, PooledNetwork, Trees, Perceptron
GENOMES = {kind.estimator: kind for kind in _KINDS}


def read_genome(genes: object) -> Genome:
    """Any estimator's genome as JSON holds it, or `InputError`."""
    if not isinstance(genes, dict) or "estimator" not in genes:
        return Genome.from_dict(genes)
    own = {"layers": [], **genes}
    check_gene("estimator", name := own.pop("estimator"))
    return GENOMES[name].from_dict(own)
