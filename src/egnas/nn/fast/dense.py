"""Steps that treat each node on its own."""

import numpy as np

from egnas.kernels import activation, dropout
from egnas.kernels.adam import Step
from egnas.nn.fast.parameters import Parameter
from egnas.nn.fast.tape import Tape, Value


def drop(tape: Tape, x: Value, row_ids: np.ndarray, place: str, rate: float) -> Value:
    mask = tape.mask(place, rate)
    if not mask:
        return x
    out = Value(tape.pool.empty(*x.data.shape), x.needs_gradient)
    dropout.drop(x.data, row_ids, mask, out.data)

    def backward(_: Step) -> None:
        dropout.drop(out.gradient, row_ids, mask, out.gradient)
        x.receive(out.gradient)

    if x.needs_gradient:
        tape.on_backward(backward)
    return out


def multiply(tape: Tape, x: Value, weight: Parameter) -> Value:
    pool = tape.pool
    out = Value(np.matmul(x.data, weight.data, out=pool.empty(len(x.data), weight.data.shape[1])))

    def backward(step: Step) -> None:
        if x.needs_gradient:
            x.receive(np.matmul(out.gradient, weight.data.T, out=pool.empty(*x.data.shape)))
        weight.update(np.matmul(x.data.T, out.gradient, out=pool.empty(*weight.data.shape)), step)

    tape.on_backward(backward)
    return out


def activate(tape: Tape, x: Value, bias: Parameter, kind: int) -> Value:
    """Add `bias` and apply the activation. This overwrites `x`."""
    activation.activate(x.data, bias.data, kind)
    out = Value(x.data)

    def backward(step: Step) -> None:
        bias_gradient = np.zeros_like(bias.data)
        activation.activate_backward(out.data, out.gradient, kind, bias_gradient)
        bias.update(bias_gradient, step)
        x.receive(out.gradient)

    tape.on_backward(backward)
    return out


def reshape(tape: Tape, x: Value, width: int) -> Value:
    out = Value(x.data.reshape(-1, width))
    tape.on_backward(lambda _: x.receive(out.gradient.reshape(x.data.shape)))
    return out


def scale_rows(tape: Tape, x: Value, column: np.ndarray) -> Value:
    out = Value(np.multiply(x.data, column, out=tape.pool.empty(*x.data.shape)), x.needs_gradient)
    if x.needs_gradient:
        tape.on_backward(lambda _: x.receive(np.multiply(out.gradient, column, out=out.gradient)))
    return out


def average_heads(tape: Tape, x: Value, heads: int) -> Value:
    if heads == 1:
        return x
    share = np.full(heads, 1 / heads, np.float32)
    out = Value(share @ x.data.reshape(len(x.data), heads, -1))
    tape.on_backward(lambda _: x.receive(np.tile(out.gradient * share[0], heads)))
    return out
