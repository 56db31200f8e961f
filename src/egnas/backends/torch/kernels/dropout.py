"""The masks of `egnas.core.noise`. A mask's key and threshold are read from the device."""

import triton
import triton.language as tl

from egnas.backends.torch.kernels.launch import Kernel, Pointer, Tile, span
from egnas.core import noise

MIX_FIRST, MIX_SECOND = tl.constexpr(noise.MIX_FIRST), tl.constexpr(noise.MIX_SECOND)


@triton.jit
def mix(word: Tile) -> Tile:
    word = word.to(tl.uint32)
    word = (word ^ (word >> 16)) * MIX_FIRST
    word = (word ^ (word >> 15)) * MIX_SECOND
    return word ^ (word >> 15)


@triton.jit
def is_kept(mask: Pointer, counters: Tile) -> Tile:
    return mix(tl.load(mask) + counters).to(tl.int64) >= tl.load(mask + 1)


@Kernel
def drop(
    count: tl.int64,
    values: Pointer,
    row_counters: Pointer,
    width: int,
    mask: Pointer,
    scale: float,
    out: Pointer,
    SPAN: tl.constexpr,
) -> None:
    at = span(SPAN)
    row = at // width
    counters = tl.load(row_counters + row, at < count, 0) + (at - row * width)
    factors = tl.where(is_kept(mask, counters), scale, 0.0)
    tl.store(out + at, tl.load(values + at, at < count, 0.0) * factors, at < count)
