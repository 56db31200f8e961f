"""A candidate's genes: the structure of its layers and how it is trained."""

import math
from collections.abc import Mapping
from dataclasses import MISSING, asdict, dataclass, fields
from typing import Any, Self

from egnas.core.errors import InputError

ATTENTIONS = ("const", "gcn", "gat", "sym-gat", "cos", "linear", "gene-linear")
AGGREGATIONS = ("sum", "mean", "max", "mlp")
ACTIVATIONS = ("sigmoid", "tanh", "relu", "linear", "softplus", "leaky_relu", "relu6", "elu")

MAX_LAYERS = 64
MAX_HEADS = 64
MAX_UNITS = 4096


@dataclass(frozen=True)
class Layer:
    attention: str
    aggregation: str
    activation: str
    heads: int
    units: int
    dropout: float

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            check_gene(name, value)


@dataclass(frozen=True)
class Genome:
    layers: tuple[Layer, ...]
    learning_rate: float
    weight_decay: float

    def __post_init__(self) -> None:
        if not 1 <= len(self.layers) <= MAX_LAYERS:
            raise InputError(f"a genome needs 1 to {MAX_LAYERS} layers, not {len(self.layers)}")
        for name, value in vars(self).items():
            if name != "layers":
                check_gene(name, value)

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
        return {**asdict(self), "layers": [asdict(layer) for layer in self.layers]}

    def structure(self) -> tuple[object, ...]:
        """Equal for two genomes exactly when they build the same network."""
        return tuple(
            (self.layer_key(position), layer.activation)
            for position, layer in enumerate(self.layers)
        )

    def layer_key(self, position: int) -> tuple[object, ...]:
        """Equal for two layers exactly when one can take over the other's tensors."""
        layer = self.layers[position]
        before = self.layers[position - 1]
        input_width = before.heads * before.units if position else "features"
        units = "classes" if position == len(self.layers) - 1 else layer.units
        return position, input_width, units, layer.heads, layer.attention, layer.aggregation


def check_gene(name: str, value: Any) -> None:
    """Raise `InputError` unless the gene called `name` can take `value`."""
    names = {"attention": ATTENTIONS, "aggregation": AGGREGATIONS, "activation": ACTIVATIONS}
    counts = {"heads": MAX_HEADS, "units": MAX_UNITS}
    is_number = type(value) is int or (isinstance(value, float) and math.isfinite(value))
    if name in names:
        fits, expected = value in names[name], "one of " + ", ".join(names[name])
    elif name in counts:
        fits = type(value) is int and 1 <= value <= counts[name]
        expected = f"a whole number from 1 to {counts[name]}"
    elif name == "dropout":
        fits, expected = is_number and 0 <= value < 1, "a number from 0 to below 1"
    elif name == "learning_rate":
        fits, expected = is_number and value > 0, "a number above 0"
    else:
        fits, expected = is_number and value >= 0, "a number from 0 up"
    if not fits:
        raise InputError(f"'{name}' must be {expected}, not {value!r}")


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
