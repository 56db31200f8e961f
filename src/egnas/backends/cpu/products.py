"""Dense matrix products, and the two-layer perceptron that is made of them."""

import numpy as np

from egnas.backends.cpu.dense import activate_backward
from egnas.backends.cpu.kernels.activation import LINEAR, RELU
from egnas.backends.cpu.kernels.compiler import TILE_LANES
from egnas.backends.cpu.kernels.panels import panel_lanes, to_panels
from egnas.backends.cpu.kernels.products import dense_product, transposed_product
from egnas.backends.cpu.parameters import Parameter
from egnas.backends.cpu.pool import Pool
from egnas.backends.cpu.tape import Tape, Value

# Where both factors are wider than this, BLAS repays the copies that it makes.
_BLAS_WIDTH = 64
# So many rows of a perceptron's hidden layer stay in the second-level cache.
_HIDDEN_ROWS = 384
_NO_BIAS = np.zeros(0, np.float32)


class _Product:
    """A weight, laid out for the kernel."""

    def __init__(
        self, pool: Pool, weight: np.ndarray, bias: np.ndarray = _NO_BIAS, rectifies: bool = False
    ) -> None:
        inputs, self.width = weight.shape
        lanes = panel_lanes(self.width, TILE_LANES)
        panels = pool.empty(-(-self.width // lanes), inputs, lanes)
        to_panels(np.ascontiguousarray(weight), self.width, lanes, panels)
        self._pool, self._lanes = pool, lanes
        self._arguments = panels, bias, 0.0 if rectifies else -np.inf

    def of(self, x: np.ndarray, out: np.ndarray | None = None, adds: bool = False) -> np.ndarray:
        out = self._pool.empty(len(x), self.width) if out is None else out
        dense_product(x, *self._arguments, adds, self._lanes, out)
        return out


def row_by_row(x: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """`x @ weight`. BLAS would round a row differently as the number of rows changes."""
    out = np.zeros((len(x), weight.shape[1]), np.float32)
    if out.size and weight.size:
        # The kernels are compiled for arrays that can be written to.
        x, weight = (np.require(each, np.float32, ["C", "W"]) for each in (x, weight))
        _Product(Pool(), weight).of(x, out)
    return out


def multiply(
    tape: Tape, x: Value, weight: Parameter, bias: Parameter | None = None, rectifies: bool = False
) -> Value:
    """`x @ weight`, and with `bias` that added, in one pass."""
    pool = tape.pool
    out = Value(_Product(pool, weight.data, bias.data if bias else _NO_BIAS, rectifies).of(x.data))

    def backward() -> None:
        if bias:
            activate_backward(tape, out, bias, RELU if rectifies else LINEAR)
        tape.learn(weight, _pass_back(tape.pool, x, weight.data, out.gradient))

    tape.on_backward(backward)
    return out


def add_product(tape: Tape, total: Value, x: Value, weight: Parameter) -> Value:
    """Add the first rows of `x @ weight` to `total`, which is overwritten."""
    out = Value(_Product(tape.pool, weight.data).of(x.data[: len(total.data)], total.data, True))

    def backward() -> None:
        tape.learn(weight, _pass_back(tape.pool, x, weight.data, out.gradient))
        total.receive(out.gradient)

    tape.on_backward(backward)
    return out


def mix_with_product(tape: Tape, x: Value, weight: Parameter, shares: tuple[float, float]) -> Value:
    """So much of `x @ weight` and so much of `x`, as one product."""
    mixed = shares[0] * weight.data + shares[1] * np.eye(len(weight.data), dtype=np.float32)
    out = Value(_Product(tape.pool, mixed).of(x.data))
    tape.on_backward(
        lambda: tape.learn(weight, shares[0] * _pass_back(tape.pool, x, mixed, out.gradient))
    )
    return out


def _pass_back(pool: Pool, x: Value, weight: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """`gradient` is that of the first rows of `x @ weight`. It gives that of `weight`."""
    rows = len(gradient)
    if x.needs_gradient:
        if not (adds := x.has_gradient):
            x.receive(pool.empty(*x.data.shape))
            x.gradient[rows:] = 0
        _Product(pool, weight.T).of(gradient, x.gradient[:rows], adds)
    return _weight_gradient(pool, x.data[:rows], gradient)


def perceptron(
    tape: Tape, x: Value, first: tuple[Parameter, Parameter], second: tuple[Parameter, Parameter]
) -> Value:
    """Two layers, each a weight and a bias, with a ReLU between."""
    if tape.step:
        return multiply(tape, multiply(tape, x, *first, rectifies=True), *second)
    inner = _Product(tape.pool, first[0].data, first[1].data, rectifies=True)
    outer = _Product(tape.pool, second[0].data, second[1].data)
    hidden, out = tape.pool.empty(_HIDDEN_ROWS, inner.width), tape.pool.empty(*x.data.shape)
    for start in range(0, len(out), _HIDDEN_ROWS):
        rows = slice(start, start + _HIDDEN_ROWS)
        outer.of(inner.of(x.data[rows], hidden[: len(out) - start]), out[rows])
    return Value(out)


def _weight_gradient(pool: Pool, x: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    narrower, wider = (x, gradient) if x.shape[1] <= gradient.shape[1] else (gradient, x)
    shape = narrower.shape[1], wider.shape[1]
    if shape[0] > _BLAS_WIDTH:
        return np.matmul(x.T, gradient, out=pool.empty(x.shape[1], gradient.shape[1]))
    out = pool.zeros(*shape)
    transposed_product(narrower, wider, panel_lanes(shape[1], TILE_LANES), out)
    return out if narrower is x else out.T
