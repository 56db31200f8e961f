"""How kernels are declared and launched."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import triton
import triton.language as tl

# Inside a kernel: the address of a tensor's first element, and a block of values.
# Triton cannot read the aliases of a `type` statement.
Pointer: TypeAlias = tl.tensor  # noqa: UP040
Tile: TypeAlias = tl.tensor  # noqa: UP040
# The values that one program of an element-wise kernel takes.
SPAN = 1024


class Kernel:
    """It is compiled for each tile shape, with and without vectors, whatever the operators.

    Triton would compile again for each size that is 1 or a multiple of 16, and a search meets
    hundreds of such mixtures.
    """

    def __init__(self, function: Callable[..., None], aligned: tuple[str, ...] = ()) -> None:
        hints = {name: e for name, e in function.__annotations__.items() if name not in aligned}
        varying = [name for name, hint in hints.items() if hint not in (tl.constexpr, None)]
        self.jitted = triton.jit(function, do_not_specialize=varying)

    def __call__(self, grid: tuple[int, ...], *arguments: Any, **constants: int) -> None:
        self.jitted[grid](*arguments, **constants, enable_fp_fusion=True)

    def over(self, count: int, *arguments: Any) -> None:
        """Launch a kernel whose programs each take a `span` of so many values.

        It must declare `count` as `tl.int64`, since Triton cuts an `int` down to 32 bits.
        """
        self((parts(count, SPAN),), count, *arguments, SPAN=SPAN)


def with_vectors(*aligned: str) -> Callable[[Callable[..., None]], Kernel]:
    """Where these addresses and widths are multiples of 16, the kernel moves whole vectors."""
    return partial(Kernel, aligned=aligned)


def parts(count: int, size: int) -> int:
    return -(-count // size)


@triton.jit
def span(SPAN: tl.constexpr) -> Tile:
    return tl.program_id(0).to(tl.int64) * SPAN + tl.arange(0, SPAN)
