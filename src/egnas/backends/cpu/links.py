"""Steps that join values. An earlier value has more rows, of which the first ones count."""

import numpy as np

from egnas.backends.cpu.kernels.products import weighted_sum
from egnas.backends.cpu.pool import Pool
from egnas.backends.cpu.tape import Tape, Value


def add(
    tape: Tape,
    x: Value,
    earlier: Value,
    shares: tuple[float, float] = (1.0, 1.0),
    in_place: bool = False,
) -> Value:
    out = Value(x.data if in_place else tape.pool.empty(*x.data.shape))
    weighted_sum(x.data.ravel(), earlier.data.ravel(), *shares, out.data.ravel())

    def backward() -> None:
        _pass_back(tape.pool, earlier, out.gradient, shares[1])
        if shares[0] != 1:
            out.gradient *= shares[0]
        x.receive(out.gradient)

    tape.on_backward(backward)
    return out


def side_by_side(tape: Tape, *parts: Value) -> Value:
    rows, ends = len(parts[-1].data), np.cumsum([part.data.shape[1] for part in parts])
    out = Value(tape.pool.empty(rows, int(ends[-1])))
    np.concatenate([part.data[:rows] for part in parts], axis=1, out=out.data)

    def backward() -> None:
        for part, gradient in zip(parts, np.hsplit(out.gradient, ends[:-1]), strict=True):
            _pass_back(tape.pool, part, gradient, 1)

    tape.on_backward(backward)
    return out


def _pass_back(pool: Pool, value: Value, gradient: np.ndarray, share: float) -> None:
    if value.has_gradient and value.gradient.flags.c_contiguous:
        own = value.gradient[: len(gradient)].ravel()
        weighted_sum(own, gradient.ravel(), 1.0, float(share), own)
        return
    padded = pool.empty(*value.data.shape)
    np.multiply(gradient, share, out=padded[: len(gradient)])
    padded[len(gradient) :] = 0
    value.receive(padded)
