"""A candidate's genes: the structure of its layers and how it is trained.

The genes with a default are those that the wide space adds to the paper's.
"""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Any, ClassVar, Self

from egnas.core.errors import InputError
from egnas.core.genes import check_gene, plugged_in

# Room for 64 graph layers between an input map and an output head.
MAX_LAYERS = 66
# So many columns of a small graph's nodes fit the processor's cache.
GROUP_COLUMNS = 256
# What a graph to be scored may lack of the one in training: known labels, and the same ids.
LABELS, IDS = "labels", "ids"
LACKS = tuple(map(frozenset, [(), [IDS], [LABELS], [IDS, LABELS]]))
# With other values, a typed network could hear what came later, or would learn of every row.
TYPED_GENES = {"label_input": False, "positional": False, "direction": "given", "consistency": 0.0}
NO_TYPES = "the estimator 'typed' needs edge columns or several tables, and few enough examples"


@dataclass(frozen=True)
class Layer:
    # "none" passes no messages: a plain dense layer.
    attention: str
    aggregation: str
    activation: str
    heads: int
    units: int
    dropout: float
    norm: str = "none"
    residual: str = "none"
    self_weight: bool = False
    hops: int = 0
    teleport: float = 0.0
    # With `jumping`, the last layer does not read this one, unless it is the one before.
    left_out: bool = False

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_gene(name, value)

    @property
    def passes_messages(self) -> bool:
        return self.attention != "none"

    def hop_shares(self) -> list[float]:
        """What 0, 1, … `hops` hops count: personalised PageRank, or without teleport the same."""
        if not self.teleport:
            return [1 / (self.hops + 1)] * (self.hops + 1)
        walking = [(1 - self.teleport) ** hop for hop in range(self.hops + 1)]
        return [share * self.teleport for share in walking[:-1]] + walking[-1:]


@dataclass(frozen=True)
class Genome:
    # Its entry in `egnas.estimators.ESTIMATORS`.
    estimator: ClassVar[str] = "network"

    layers: tuple[Layer, ...]
    learning_rate: float
    weight_decay: float
    jumping: bool = False
    scaling: str = "none"
    structural: bool = False
    label_input: bool = False
    direction: str = "given"
    node_dropout: float = 0.0
    consistency: float = 0.0
    sharpening: float = 0.5
    class_weights: str = "metric"
    merge: str = "concat"
    positional: bool = False
    alignment: float = 1.0

    def __post_init__(self) -> None:
        if not 1 <= len(self.layers) <= MAX_LAYERS:
            raise InputError(f"a genome needs 1 to {MAX_LAYERS} layers, not {len(self.layers)}")
        for name, value in vars(self).items():
            if name != "layers":
                check_gene(name, value)
        if self.merge != "concat" and len(set(self._merged_widths())) > 1:
            raise InputError(f"the merge {self.merge!r} needs layers of equal width")

    @classmethod
    def from_dict(cls, genes: object) -> Self:
        """Read a genome as JSON holds it, or raise `InputError` naming the faulty gene."""
        given = _with_keys_of(cls, genes)
        if not isinstance(given["layers"], list | tuple):
            raise InputError("'layers' must be a list of layers")
        layers = []
        for position, layer in enumerate(given["layers"], start=1):
            try:
                layers.append(Layer(**_with_keys_of(Layer, layer)))
            except InputError as error:
                raise InputError(f"layer {position}: {error}") from None
        return cls(**{**given, "layers": tuple(layers)})

    def to_dict(self) -> dict[str, Any]:
        """Genes at their default are left out."""
        genes = {**_set_genes(self), "layers": [_set_genes(layer) for layer in self.layers]}
        return (
            genes if self.estimator == Genome.estimator else {"estimator": self.estimator, **genes}
        )

    @property
    def reach(self) -> int:
        """How many hops away the inputs of a node's output can lie."""
        return sum(layer.passes_messages + layer.hops for layer in self.layers)

    @property
    def trains_on_every_node(self) -> bool:
        """Pruning is not exact where a batch norm or the loss reads the whole graph."""
        return bool(self.consistency) or any(layer.norm == "batch" for layer in self.layers)

    @property
    def needs(self) -> frozenset[str]:
        return frozenset([LABELS] * self.label_input + [IDS] * self.positional)

    @property
    def needs_torch(self) -> bool:
        """Whether some operator has no kernel."""
        return (self.jumping and self.merge != "concat") or any(map(plugged_in, self.layers))

    @property
    def reads_first_output(self) -> bool:
        return any(layer.residual == "initial" for layer in self.layers[1:])

    def head_groups(self) -> list[slice]:
        """The first layer's heads in groups, where all that follows is a sum over the groups."""
        first, second = self.layers[0], self.layers[min(len(self.layers) - 1, 1)]
        size = max(GROUP_COLUMNS // first.units, 1)
        is_plain = first.norm == "none" and not (first.hops or first.self_weight)
        is_read_again = self.jumping or self.reads_first_output or second.residual != "none"
        has_own_heads = first.passes_messages and not plugged_in(first)
        if len(self.layers) < 2 or first.heads <= size or not has_own_heads:
            return []
        if not is_plain or is_read_again or second.self_weight or self.label_input:
            return []
        return [slice(at, min(at + size, first.heads)) for at in range(0, first.heads, size)]

    def is_last(self, position: int) -> bool:
        return position == len(self.layers) - 1

    def hidden_input(self, position: int) -> int:
        """The width that a layer after the first takes in."""
        if not self.merges_at(position):
            return self.layers[position - 1].heads * self.layers[position - 1].units
        widths = self._merged_widths()
        return sum(widths) if self.merge == "concat" else widths[0]

    def merges_at(self, position: int) -> bool:
        return self.jumping and position > 0 and self.is_last(position)

    def merged(self) -> list[int]:
        """The positions of the layers whose outputs the last one reads."""
        hidden = self.layers[:-1]
        is_read = [self.jumping and not layer.left_out for layer in hidden[:-1]] + [True]
        return [position for position in range(len(hidden)) if is_read[position]]

    def _merged_widths(self) -> list[int]:
        return [self.layers[at].heads * self.layers[at].units for at in self.merged()]

    def residual(self, position: int) -> str:
        """A layer's residual gene where it has an effect: in the middle, between equal widths."""
        layer = self.layers[position]
        if position == 0 or self.is_last(position):
            return "none"
        linked = (layer, self.layers[position - 1], *self.layers[: layer.residual == "initial"])
        return layer.residual if len({each.heads * each.units for each in linked}) == 1 else "none"

    def structure(self) -> tuple[object, ...]:
        """Equal for two genomes exactly when they build the same network."""
        return self.direction, *(
            (
                self.layer_key(position),
                layer.activation,
                self.residual(position),
                *layer.hop_shares(),
            )
            for position, layer in enumerate(self.layers)
        )

    def family(self) -> tuple[object, ...]:
        """Equal for structures that use the graph in much the same way, and so err alike."""
        layers = {(layer.attention, bool(layer.hops), layer.norm) for layer in self.layers[1:]}
        first = self.layers[0]
        return first.attention, bool(first.hops), frozenset(layers), self.scaling, self.needs

    def layer_key(self, position: int) -> tuple[object, ...]:
        """Equal for two layers exactly when one can take over the other's tensors."""
        if position >= len(self.layers):
            return ()
        layer = self.layers[position]
        features = (self.estimator, self.scaling, self.structural, self.needs)
        return (
            position,
            self.hidden_input(position) if position else features,
            "classes" if self.is_last(position) else layer.units,
            layer.heads,
            layer.attention,
            layer.passes_messages and layer.aggregation,
            layer.norm,
            layer.self_weight,
            self.residual(position) == "initial",
            self._merge_key(position),
        )

    def _merge_key(self, position: int) -> object:
        if not self.merges_at(position):
            return None
        key = self.merge, *self.merged()
        return None if key == ("concat", position - 1) else key


@dataclass(frozen=True)
class TypedNetwork(Genome):
    """A network on `Graph.typed`. Each kind of row has features of its own, and so weights."""

    estimator = "typed"

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, value in TYPED_GENES.items():
            if getattr(self, name) != value:
                raise InputError(f"the estimator '{self.estimator}' has no gene '{name}'")

    def family(self) -> tuple[object, ...]:
        return self.estimator, *super().family()


def _set_genes(genes: Any) -> dict[str, Any]:
    pairs = ((field, getattr(genes, field.name)) for field in fields(genes))
    return {field.name: value for field, value in pairs if value != field.default}


def _with_keys_of(kind: type, genes: object) -> Mapping[str, Any]:
    known = [field.name for field in fields(kind)]
    if not isinstance(genes, Mapping):
        raise InputError(f"expected an object with the keys {', '.join(known)}")
    for name in genes:
        if name not in known:
            raise InputError(f"unknown gene {name!r}; the genes are {', '.join(known)}")
    for field in fields(kind):
        if field.default is MISSING and field.name not in genes:
            raise InputError(f"the gene '{field.name}' is missing")
    return genes
