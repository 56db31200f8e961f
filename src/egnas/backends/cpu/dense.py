"""Steps that treat each node on its own."""

import numpy as np

from egnas.backends.cpu.kernels import activation, dropout
from egnas.backends.cpu.kernels.panels import panel_lanes
from egnas.backends.cpu.parameters import Parameter
from egnas.backends.cpu.tape import Tape, Value


def drop(tape: Tape, x: Value, row_ids: np.ndarray, place: str, rate: float) -> Value:
    mask = tape.mask(place, rate)
    if not mask:
        return x
    out = Value(tape.pool.empty(*x.data.shape), x.needs_gradient)
    dropout.drop(x.data, row_ids, mask, out.data)

    def backward() -> None:
        dropout.drop(out.gradient, row_ids, mask, out.gradient)
        x.receive(out.gradient)

    if x.needs_gradient:
        tape.on_backward(backward)
    return out


def drop_rows(tape: Tape, x: Value, row_ids: np.ndarray, place: str, rate: float) -> Value:
    if not tape.mask(place, rate):
        return x
    ones = Value(np.ones((len(x.data), 1), np.float32), needs_gradient=False)
    return scale_rows(tape, x, drop(tape, ones, row_ids, place, rate).data)


def activate(tape: Tape, x: Value, bias: Parameter, kind: int) -> Value:
    """Add `bias` and apply the activation. This overwrites `x`."""
    activation.activate(x.data, bias.data, kind, panel_lanes(len(bias.data)))
    out = Value(x.data)

    def backward() -> None:
        activate_backward(tape, out, bias, kind)
        x.receive(out.gradient)

    tape.on_backward(backward)
    return out


def activate_backward(tape: Tape, out: Value, bias: Parameter, kind: int) -> np.ndarray:
    """Pass `out.gradient` through the activation in place, and give that of `bias`."""
    bias_gradient = np.zeros(len(bias.data), np.float32)
    activation.activate_backward(out.data, out.gradient, kind, bias_gradient)
    tape.learn(bias, bias_gradient)
    return bias_gradient


def reshape(tape: Tape, x: Value, width: int) -> Value:
    out = Value(x.data.reshape(-1, width))
    tape.on_backward(lambda: x.receive(out.gradient.reshape(x.data.shape)))
    return out


def scale_rows(tape: Tape, x: Value, column: np.ndarray) -> Value:
    out = Value(np.multiply(x.data, column, out=tape.pool.empty(*x.data.shape)), x.needs_gradient)
    if x.needs_gradient:
        tape.on_backward(lambda: x.receive(np.multiply(out.gradient, column, out=out.gradient)))
    return out


def average_heads(tape: Tape, x: Value, heads: int) -> Value:
    share = np.full(heads, 1 / heads, np.float32)
    out = Value(share @ x.data.reshape(len(x.data), heads, -1))
    tape.on_backward(lambda: x.receive(np.tile(out.gradient * share[0], heads)))
    return out
