"""From weighted messages to receivers × (heads · units)."""

from collections.abc import Mapping

import numpy as np

from egnas.backends.cpu import dense
from egnas.backends.cpu.inputs import Block
from egnas.backends.cpu.kernels import aggregation
from egnas.backends.cpu.parameters import Parameter
from egnas.backends.cpu.products import perceptron
from egnas.backends.cpu.projection import Heads
from egnas.backends.cpu.tape import Tape, Value

_UNWANTED = np.zeros((0, 0), np.float32)


def by_sum(tape: Tape, block: Block, z: Heads, weights: Value, _: Mapping[str, Parameter]) -> Value:
    return _aggregate(tape, block, z, weights, take_max=False)


def by_max(tape: Tape, block: Block, z: Heads, weights: Value, _: Mapping[str, Parameter]) -> Value:
    return _aggregate(tape, block, z, weights, take_max=True)


def by_mean(
    tape: Tape, block: Block, z: Heads, weights: Value, _: Mapping[str, Parameter]
) -> Value:
    shares = dense.scale_rows(tape, weights, block.mean_weights)
    return _aggregate(tape, block, z, shares, take_max=False)


def by_mlp(
    tape: Tape, block: Block, z: Heads, weights: Value, parameters: Mapping[str, Parameter]
) -> Value:
    x = dense.reshape(tape, _aggregate(tape, block, z, weights, take_max=False), z.units)
    layers = ((parameters[name], parameters[f"{name}_bias"]) for name in ("mlp_in", "mlp_out"))
    return dense.reshape(tape, perceptron(tape, x, *layers), z.heads * z.units)


def _aggregate(tape: Tape, block: Block, z: Heads, weights: Value, take_max: bool) -> Value:
    pool = tape.pool
    arguments = (block.starts, block.senders, weights.data, z.data, z.units, take_max, z.lanes)
    out = Value(pool.empty(block.outputs, z.heads * z.units), z.needs_gradient)
    aggregation.aggregate(*arguments, out.data)

    def backward() -> None:
        z_gradient = pool.empty(*z.data.shape)
        weight_gradient = pool.zeros(*weights.data.shape) if weights.needs_gradient else _UNWANTED
        aggregation.aggregate_backward(*arguments, out.gradient, z_gradient, weight_gradient)
        z.receive(z_gradient)
        weights.receive(weight_gradient)

    if z.needs_gradient:
        tape.on_backward(backward)
    return out
