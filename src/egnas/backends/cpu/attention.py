"""Edge weights: a row per edge, and a column per head or one for all."""

from collections.abc import Mapping

import numpy as np

from egnas.backends.cpu.inputs import Block
from egnas.backends.cpu.kernels import node_scores, pair_scores, softmax
from egnas.backends.cpu.parameters import Parameter
from egnas.backends.cpu.projection import Heads
from egnas.backends.cpu.tape import Tape, Value

_NO_VECTOR = np.zeros((0, 0), np.float32)


def constant(tape: Tape, block: Block, z: Heads, _: Mapping[str, Parameter]) -> Value:
    # Only dropout makes the heads differ.
    ones = tape.pool.empty(len(block.senders), z.heads if tape.noise else 1)
    ones.fill(1)
    return Value(ones, needs_gradient=False)


def by_degree(_tape: Tape, block: Block, _z: Heads, _: Mapping[str, Parameter]) -> Value:
    return Value(block.gcn_weights, needs_gradient=False)


def from_node_terms(
    kind: int, tape: Tape, block: Block, z: Heads, parameters: Mapping[str, Parameter]
) -> Value:
    pool, a, b = tape.pool, parameters["a"], parameters["b"]
    ends, columns = (block.senders, block.receivers), softmax.padded(z.heads)
    terms = pool.zeros(2, len(block.node_ids), columns)
    node_scores.node_terms(z.data, a.data, b.data, z.lanes, *terms)
    scores = Value(pool.empty(len(block.senders), columns))
    node_scores.edge_scores(*ends, kind, *terms, scores.data)

    def backward() -> None:
        term_gradients = pool.zeros(*terms.shape)
        node_scores.edge_scores_backward(*ends, kind, *terms, scores.gradient, *term_gradients)
        gradients = np.empty_like(a.data), np.empty_like(b.data)
        node_scores.node_terms_backward(
            z.data, a.data, b.data, z.lanes, *term_gradients, z.gradient, *gradients
        )
        tape.learn(a, gradients[0])
        tape.learn(b, gradients[1])

    tape.on_backward(backward)
    return _normalised(tape, block, scores)


def from_pairs(tape: Tape, block: Block, z: Heads, parameters: Mapping[str, Parameter]) -> Value:
    vectors = [parameters[name].data if name in parameters else _NO_VECTOR for name in "abg"]
    arguments = (block.senders, block.receivers, z.data, *vectors, z.lanes)
    scores = Value(tape.pool.zeros(len(block.senders), softmax.padded(z.heads)))
    pair_scores.pair_scores(*arguments, scores.data)

    def backward() -> None:
        gradients = [np.zeros_like(vector) for vector in vectors]
        pair_scores.pair_scores_backward(*arguments, scores.gradient, z.gradient, *gradients)
        for name, gradient in zip("abg", gradients, strict=True):
            if name in parameters:
                tape.learn(parameters[name], gradient)

    tape.on_backward(backward)
    return _normalised(tape, block, scores)


def _normalised(tape: Tape, block: Block, scores: Value) -> Value:
    softmax.softmax(block.starts, scores.data)
    shares = Value(scores.data)

    def backward() -> None:
        softmax.softmax_backward(block.starts, shares.data, shares.gradient)
        scores.receive(shares.gradient)

    tape.on_backward(backward)
    return shares
