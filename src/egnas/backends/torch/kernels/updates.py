"""Changes to the weights: Adam's step, and the copy of those that are kept."""

import triton
import triton.language as tl

from egnas.backends.cpu.kernels import adam as on_cpu
from egnas.backends.torch.kernels.launch import Kernel, Pointer, Tile, span

MEAN_DECAY, SQUARE_DECAY = tl.constexpr(on_cpu.MEAN_DECAY), tl.constexpr(on_cpu.SQUARE_DECAY)
EPSILON = tl.constexpr(on_cpu.EPSILON)


@triton.jit
def decayed(old: Tile, new: Tile, DECAY: tl.constexpr) -> Tile:
    # The interpreter of Triton 3.7 takes no constant on the left of a tensor.
    return old * DECAY + new * (1 - DECAY)


@Kernel
def adam(
    count: tl.int64,
    weights: Pointer,
    gradients: Pointer,
    means: Pointer,
    squares: Pointer,
    step: Pointer,
    weight_decay: float,
    SPAN: tl.constexpr,
) -> None:
    """`step` holds the learning rate, and the two corrections for starting from zero."""
    at = span(SPAN)
    weight = tl.load(weights + at, at < count, 0.0)
    gradient = tl.load(gradients + at, at < count, 0.0) + weight_decay * weight
    mean = decayed(tl.load(means + at, at < count, 0.0), gradient, MEAN_DECAY)
    square = decayed(tl.load(squares + at, at < count, 0.0), gradient * gradient, SQUARE_DECAY)
    spread = tl.sqrt(square / tl.load(step + 2)) + EPSILON
    tl.store(weights + at, weight - tl.load(step) / tl.load(step + 1) * mean / spread, at < count)
    tl.store(means + at, mean, at < count)
    tl.store(squares + at, square, at < count)


@Kernel
def copy_if(
    count: tl.int64, condition: Pointer, source: Pointer, target: Pointer, SPAN: tl.constexpr
) -> None:
    if tl.load(condition) != 0:
        at = span(SPAN)
        tl.store(target + at, tl.load(source + at, at < count, 0.0), at < count)
