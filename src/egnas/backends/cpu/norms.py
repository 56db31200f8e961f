"""A layer's last step: its norm, then gain, bias and activation. Each may overwrite `x`."""

from collections.abc import Mapping

import numpy as np

from egnas.backends.cpu import dense
from egnas.backends.cpu.kernels import norms
from egnas.backends.cpu.parameters import Parameter
from egnas.backends.cpu.tape import Tape, Value

MOMENTUM = 0.1
_GUESSING_ROWS = 32


def without_norm(tape: Tape, x: Value, parameters: Mapping[str, Parameter], kind: int) -> Value:
    return dense.activate(tape, x, parameters["bias"], kind)


def by_layer(tape: Tape, x: Value, parameters: Mapping[str, Parameter], kind: int) -> Value:
    gain, bias = parameters["gain"], parameters["bias"]
    scales, zero = tape.pool.empty(len(x.data)), np.zeros_like(gain.data)
    norms.standardise_rows(x.data, scales)
    out = Value(tape.pool.empty(*x.data.shape))
    norms.scale_and_activate(x.data, zero, gain.data, bias.data, kind, out.data)

    def backward() -> None:
        dense.activate_backward(tape, out, bias, kind)
        gain_gradient = _column_products(out.gradient, zero, x.data, zero)[0]
        norms.standardise_rows_backward(x.data, scales, gain.data, out.gradient)
        tape.learn(gain, gain_gradient)
        x.receive(out.gradient)

    tape.on_backward(backward)
    return out


def by_batch(tape: Tape, x: Value, parameters: Mapping[str, Parameter], kind: int) -> Value:
    gain, bias, rows = parameters["gain"], parameters["bias"], len(x.data)
    running = parameters["running_mean"], parameters["running_variance"]
    mean, variance = (each.data for each in running)
    if tape.step:
        # Around a guess at the mean, one pass gives both moments and loses no digits.
        guess = x.data[:: rows // _GUESSING_ROWS + 1].mean(axis=0)
        squares, offset = _column_products(x.data, guess, x.data, guess) / rows
        mean, variance = guess + offset, (squares - offset * offset).clip(0)
        for each, seen in zip(running, (mean, variance), strict=True):
            current, new = each.advance()
            new[:] = current + MOMENTUM * (seen - current)
    inverse = 1 / np.sqrt(variance + norms.EPSILON)
    scale, out = gain.data * inverse, Value(tape.pool.empty(*x.data.shape))
    norms.scale_and_activate(x.data, mean, scale, bias.data, kind, out.data)

    def backward() -> None:
        bias_gradient = dense.activate_backward(tape, out, bias, kind)
        gain_gradient = (
            _column_products(out.gradient, np.zeros_like(mean), x.data, mean)[0] * inverse
        )
        shifts = bias_gradient / rows, gain_gradient * inverse / rows
        norms.standardise_columns_backward(x.data, mean, *shifts, scale, out.gradient)
        tape.learn(gain, gain_gradient)
        x.receive(out.gradient)

    tape.on_backward(backward)
    return out


def _column_products(*operands: np.ndarray) -> np.ndarray:
    sums = np.zeros((2, len(operands[1])), np.float32)
    norms.column_products(*operands, sums)
    return sums
