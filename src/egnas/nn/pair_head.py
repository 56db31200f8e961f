"""The head of a network for links, on the CPU kernels. Its tensors are the last layer's."""

import numpy as np

from egnas.backends.cpu import dense, links
from egnas.backends.cpu.kernels.activation import RELU
from egnas.backends.cpu.kernels.pairs import pair_products, pair_products_backward
from egnas.backends.cpu.parameters import Parameter
from egnas.backends.cpu.products import multiply
from egnas.backends.cpu.tape import Tape, Value
from egnas.backends.operators import Shapes
from egnas.core.graph import Floats
from egnas.core.pair_genome import PairNetwork

UNITS = 32
# The centres and the factors of the pair features, and what turns a pair's second end.
SCALES, TURN = "column_scales", "turn"
# A feature that hardly varied in training may lie far out in a new pair.
FARTHEST = 6


def prefix(genome: PairNetwork) -> str:
    return f"layers.{len(genome.layers) - 1}.head_"


def head_shapes(genome: PairNetwork, pair_features: int, is_ordered: bool) -> Shapes:
    width = genome.embedding
    shapes: Shapes = {"gain": (width, 1), "bias": (1,)}
    shapes |= {TURN: (width, width)} if is_ordered else {}
    shapes |= {"terms": (width, UNITS)} if genome.head == "perceptron" else {}
    if genome.pair_features:
        shapes |= {"features": (pair_features, UNITS), SCALES: (2, pair_features)}
    if genome.head == "perceptron" or genome.pair_features:
        shapes |= {"hidden_bias": (UNITS,), "out": (UNITS, 1)}
    return {prefix(genome) + name: shape for name, shape in shapes.items()}


def head(
    tape: Tape, own: dict[str, Parameter], nodes: Value, ends: np.ndarray, features: Floats | None
) -> Value:
    """A logit for each pair of rows of `nodes`."""
    turned = links.add(tape, multiply(tape, nodes, own[TURN]), nodes) if TURN in own else nodes
    terms = products(tape, nodes, turned, ends)
    logits = multiply(tape, terms, own["gain"], own["bias"])
    parts = [multiply(tape, terms, own["terms"])] if "terms" in own else []
    if features is not None:
        centres, factors = own[SCALES].data
        scaled = Value(((features - centres) * factors).clip(-FARTHEST, FARTHEST), False)
        parts.append(multiply(tape, scaled, own["features"]))
    if not parts:
        return logits
    summed = links.add(tape, parts[0], parts[1], in_place=True) if parts[1:] else parts[0]
    hidden = dense.activate(tape, summed, own["hidden_bias"], RELU)
    return links.add(tape, multiply(tape, hidden, own["out"]), logits, in_place=True)


def products(tape: Tape, x: Value, y: Value, ends: np.ndarray) -> Value:
    first, second = np.array(ends.T, np.uint32, order="C")
    out = Value(tape.pool.empty(len(ends), x.data.shape[1]))
    pair_products(x.data, y.data, first, second, out.data)

    def backward() -> None:
        of_x = tape.pool.zeros(*x.data.shape)
        of_y = of_x if y is x else tape.pool.zeros(*y.data.shape)
        pair_products_backward(out.gradient, y.data, first, second, of_x)
        pair_products_backward(out.gradient, x.data, second, first, of_y)
        x.receive(of_x)
        if y is not x:
            y.receive(of_y)

    tape.on_backward(backward)
    return out
