"""The values that each gene can take."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

from egnas.core.errors import InputError

ATTENTIONS = ("const", "gcn", "gat", "sym-gat", "cos", "linear", "gene-linear")
AGGREGATIONS = ("sum", "mean", "max", "mlp")
ACTIVATIONS = ("sigmoid", "tanh", "relu", "linear", "softplus", "leaky_relu", "relu6", "elu")
NORMS = ("none", "layer", "batch")
RESIDUALS = ("none", "previous", "initial")
SCALINGS = ("none", "rows", "columns")
DIRECTIONS = ("given", "reversed", "both")
MERGES = ("concat", "sum", "mean", "max", "attention", "lstm")
CLASS_WEIGHTS = ("metric", "equal", "root", "inverse")
ESTIMATORS = ("trees", "perceptron", "network", "typed", "pairs", "pooled")
HEADS = ("dot", "perceptron")
MESSAGES = ("gin", "directed", "layers")
POOLINGS = ("sum", "mean", "max", "all")
LINEAR_USES = ("none", "column", "start")


class Rule(NamedTuple):
    expected: str
    allows: Callable[[Any], bool]


def _one_of(*names: str) -> Rule:
    return Rule("one of " + ", ".join(names), lambda value: value in names)


def _count(low: int, high: int) -> Rule:
    expected = f"a whole number from {low} to {high}"
    return Rule(expected, lambda value: type(value) is int and low <= value <= high)


def _number(bounds: str, within: Callable[[float], bool]) -> Rule:
    def allows(value: Any) -> bool:
        return isinstance(value, int | float) and type(value) is not bool and within(value)

    return Rule(f"a number {bounds}", allows)


_SWITCH = Rule("true or false", lambda value: type(value) is bool)
_SHARE = _number("from 0 to below 1", lambda value: 0 <= value < 1)
_PART = _number("above 0, up to 1", lambda value: 0 < value <= 1)
_POSITIVE = _number("above 0", lambda value: 0 < value < math.inf)
_NOT_NEGATIVE = _number("from 0 up", lambda value: 0 <= value < math.inf)

_RULES = {
    "attention": _one_of(*ATTENTIONS, "none"),
    "aggregation": _one_of(*AGGREGATIONS),
    "activation": _one_of(*ACTIVATIONS),
    "heads": _count(1, 64),
    "units": _count(1, 4096),
    "dropout": _SHARE,
    "norm": _one_of(*NORMS),
    "residual": _one_of(*RESIDUALS),
    "self_weight": _SWITCH,
    "hops": _count(0, 64),
    "teleport": _SHARE,
    "depth": _count(0, 64),
    "learning_rate": _POSITIVE,
    "weight_decay": _NOT_NEGATIVE,
    "jumping": _SWITCH,
    "left_out": _SWITCH,
    "merge": _one_of(*MERGES),
    "scaling": _one_of(*SCALINGS),
    "structural": _SWITCH,
    "positional": _SWITCH,
    "label_input": _SWITCH,
    "direction": _one_of(*DIRECTIONS),
    "node_dropout": _SHARE,
    "consistency": _NOT_NEGATIVE,
    "sharpening": _POSITIVE,
    "alignment": _number("from 0 to 1", lambda value: 0 <= value <= 1),
    "class_weights": _one_of(*CLASS_WEIGHTS),
    "estimator": _one_of(*ESTIMATORS),
    "embedding": _count(1, 1024),
    "head": _one_of(*HEADS),
    "pair_features": _SWITCH,
    "messages": _one_of(*MESSAGES),
    "virtual_node": _SWITCH,
    "pooling": _one_of(*POOLINGS),
    "descriptors": _SWITCH,
    "batch": _count(1, 4096),
    "substructures": _count(0, 4096),
    "ranks": _SWITCH,
    "extremes": _SWITCH,
    "contrasts": _SWITCH,
    "label_hops": _count(1, 64),
    "edge_history": _count(0, 4),
    "residuals": _SWITCH,
    "linear": _one_of(*LINEAR_USES),
    "leaves": _count(2, 1024),
    "smallest_leaf": _count(1, 100_000),
    "column_share": _PART,
    "row_share": _PART,
    "random_cuts": _SWITCH,
    "bins": _count(0, 64),
}


_BUILT_IN = {
    "attention": (*ATTENTIONS, "none"),
    "aggregation": AGGREGATIONS,
    "activation": ACTIVATIONS,
}
_ADDED: dict[str, dict[str, None]] = {gene: {} for gene in _BUILT_IN}


def allow(gene: str, name: str) -> None:
    """Let a gene name a user's operator."""
    if name in _BUILT_IN[gene] or not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f"an {gene} needs a new name of letters, digits and -, not {name!r}")
    _ADDED[gene][name] = None
    _RULES[gene] = _one_of(*_BUILT_IN[gene], *_ADDED[gene])


def plugged_in(layer: object) -> list[str]:
    """The operators of a layer that are a user's own."""
    return [name for gene in _BUILT_IN if (name := getattr(layer, gene)) not in _BUILT_IN[gene]]


def is_added(name: str) -> bool:
    return any(name in names for names in _ADDED.values())


def check_gene(name: str, value: Any) -> None:
    """Raise `InputError` unless the gene called `name` can take `value`."""
    if not _RULES[name].allows(value):
        raise InputError(f"'{name}' must be {_RULES[name].expected}, not {value!r}")
