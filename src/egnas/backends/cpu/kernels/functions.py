"""Elementary functions on vectors, accurate to a few float32 roundings. NaN stays NaN."""

import math

from egnas.backends.cpu.kernels.compiler import inlined
from egnas.backends.cpu.kernels.vectors import Vector, reinterpret, where

_LOG2_E = 1 / math.log(2)
# ln 2 in two parts, of which the first times a small integer is exact in float32.
_LN2_HIGH = 355 / 512
_LN2_LOW = math.log(2) - _LN2_HIGH
# Adding this rounds to an integer and leaves it, plus the exponent's bias, in the lowest bits.
_ROUNDER = 1.5 * 2**23 + 127


@inlined
def at_least(x: Vector, low: Vector) -> Vector:
    return where(x < low, low, x)


@inlined
def at_most(x: Vector, high: Vector) -> Vector:
    return where(x > high, high, x)


@inlined
def _exp_parts(x: Vector) -> tuple[Vector, Vector]:
    """A power of two and a small rest, such that exp(x) = power · (1 + rest)."""
    x = at_most(at_least(x, -88.0), 80.0)
    rounded = x * _LOG2_E + _ROUNDER
    exponent = rounded - _ROUNDER
    r = x - exponent * _LN2_HIGH - exponent * _LN2_LOW
    series = 1 / 2 + r * (1 / 6 + r * (1 / 24 + r * (1 / 120 + r * (1 / 720))))
    return reinterpret(reinterpret(rounded) << 23), r + r * r * series


@inlined
def exp(x: Vector) -> Vector:
    power, rest = _exp_parts(x)
    return power * rest + power


@inlined
def expm1(x: Vector) -> Vector:
    power, rest = _exp_parts(x)
    return power * rest + (power - 1.0)


@inlined
def tanh(x: Vector) -> Vector:
    grown = expm1(x + x)
    return grown / (grown + 2.0)


@inlined
def softplus(x: Vector) -> Vector:
    # log(1 + t) = 2 atanh(t / (2 + t)), whose series falls fast for t up to 1.
    t = exp(at_most(x, 0.0 - x))
    s = t / (t + 2.0)
    q = s * s
    series = 2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9 + q * (2 / 11 + q * (2 / 13))))))
    return at_least(x, 0.0) + s * series
