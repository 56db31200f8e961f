"""Bias and activation in one pass, in place."""

from egnas.backends.cpu.kernels.compiler import LANES, Matrix, PanelLanes, Row, inlined
from egnas.backends.cpu.kernels.functions import at_least, at_most, exp, expm1, softplus, tanh
from egnas.backends.cpu.kernels.parts import rows_of, split
from egnas.backends.cpu.kernels.vectors import Vector, filled, load_first, store_first, where

LINEAR, RELU, RELU6, LEAKY_RELU, ELU, SIGMOID, TANH, SOFTPLUS = range(8)
LEAKY_SLOPE = 0.01


@inlined
def activated(kind: int, x: Vector) -> Vector:
    if kind == LINEAR:
        return x
    if kind == RELU:
        return at_least(x, 0.0)
    if kind == RELU6:
        return at_most(at_least(x, 0.0), 6.0)
    if kind == LEAKY_RELU:
        return where(x > 0.0, x, x * LEAKY_SLOPE)
    if kind == ELU:
        return where(x > 0.0, x, expm1(x))
    if kind == SIGMOID:
        return 1.0 / (1.0 + exp(0.0 - x))
    if kind == TANH:
        return tanh(x)
    return softplus(x)


@inlined
def _slope(kind: int, y: Vector) -> Vector:
    """The derivative, from the output alone, so that the input need not be kept."""
    if kind == RELU:
        return where(y > 0.0, 1.0, 0.0)
    if kind == RELU6:
        return where(y > 0.0, where(y < 6.0, 1.0, 0.0), 0.0)
    if kind == LEAKY_RELU:
        return where(y > 0.0, 1.0, LEAKY_SLOPE)
    if kind == ELU:
        return where(y > 0.0, 1.0, y + 1.0)
    if kind == SIGMOID:
        return y * (1.0 - y)
    if kind == TANH:
        return 1.0 - y * y
    if kind == SOFTPLUS:
        return 0.0 - expm1(0.0 - y)
    return filled(1, LANES)


@split("values")
def activate(
    values: Matrix, bias: Row, kind: int, lanes: PanelLanes, part: int, parts: int
) -> None:
    """Long vectors let the processor overlap the many dependent steps of `exp`."""
    rows, width = values.shape
    for row in rows_of(rows, part, parts):
        for column in range(0, width, lanes):
            left = width - column
            x = load_first(values, (row, column), lanes, left)
            x += load_first(bias, column, lanes, left)
            store_first(values, (row, column), activated(kind, x), left)


@split("outputs", sums="bias_gradient")
def activate_backward(
    outputs: Matrix, gradient: Matrix, kind: int, bias_gradient: Row, part: int, parts: int
) -> None:
    """Turn the outputs' gradient into the inputs', and add its rows to `bias_gradient`."""
    rows, width = outputs.shape
    for row in rows_of(rows, part, parts):
        for column in range(0, width, LANES):
            left = width - column
            passed = load_first(gradient, (row, column), LANES, left)
            passed *= _slope(kind, load_first(outputs, (row, column), LANES, left))
            store_first(gradient, (row, column), passed, left)
            passed += load_first(bias_gradient, column, LANES, left)
            store_first(bias_gradient, column, passed, left)
