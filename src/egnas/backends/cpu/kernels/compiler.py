"""How kernels are declared. Numba is imported only when the first one is called."""

import os
from collections.abc import Callable
from functools import cache, cached_property, partial
from importlib import import_module
from typing import Annotated, Any

import numpy as np
from llvmlite import binding as llvm

from egnas.core.collector import uncollected

CPU_FEATURES = os.environ.get("NUMBA_CPU_FEATURES", llvm.get_host_cpu_features().flatten())

# The vector registers of the processor that the compiler targets: floats in each, and how many.
LANES = 16 if "+avx512f" in CPU_FEATURES else 8 if "+avx" in CPU_FEATURES else 4
REGISTERS = 32 if "+avx512f" in CPU_FEATURES or "+sse2" not in CPU_FEATURES else 16
# Elsewhere a masked store takes dozens of steps, or does not exist.
HAS_QUICK_MASKS = "+avx512f" in CPU_FEATURES

type Function = Callable[..., Any]


@cache
def jit() -> Any:
    with uncollected():
        return import_module(f"{__package__}.jit")


class Lanes(int):
    """A vector length that Numba sees as a constant, so that each length gets its own code."""

    # Numba asks a value for its type under this name.
    @cached_property
    def _numba_type_(self) -> Any:
        return jit().types.literal(int(self))


# Classes and heads are few, and would leave half of the longest register empty.
FEW_LANES = min(LANES, 8)
PANEL_LANES = tuple(map(Lanes, sorted({FEW_LANES, LANES, 2 * LANES, 4 * LANES})))
# The widths of which six rows fit the registers, for dense products.
TILE_LANES = PANEL_LANES if REGISTERS > 16 else PANEL_LANES[:-1]

# An annotation lists an example of each type that a kernel is compiled for.
type Row = Annotated[np.ndarray, np.zeros(1, np.float32)]
type Matrix = Annotated[np.ndarray, np.zeros((1, 1), np.float32)]
type Panels = Annotated[np.ndarray, np.zeros((1, 1, 1), np.float32)]
type Indices = Annotated[np.ndarray, np.zeros(1, np.uint32)]
type Offsets = Annotated[np.ndarray, np.zeros(1, np.int64)]
type PanelLanes = Annotated[int, *PANEL_LANES]
type TileLanes = Annotated[int, *TILE_LANES]

KERNELS: list["Kernel"] = []


class Kernel:
    """A function that Python calls. Each variant is loaded or compiled at its first call.

    It can allocate nothing, which spares its calls and its compilation the counting of references.
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        KERNELS.append(self)

    @cached_property
    def compiled(self) -> Any:
        return jit().cached_dispatcher(self.function)

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


class _Helper:
    """What only kernels call. `maker` names the function of `jit.py` that gives its type."""

    def __init__(self, maker: str, function: Function, **options: Any) -> None:
        self._make = lambda: getattr(jit(), maker)(function, **options)

    @cached_property
    def _numba_type_(self) -> Any:
        return self._make()


kernel = Kernel
inlined: Function = partial(_Helper, "helper_type", forceinline=True)
# Its sums may be taken in any order, so that they run on vectors.
summing: Function = partial(_Helper, "helper_type", fastmath={"reassoc", "contract"})
operation: Function = partial(_Helper, "operation_type")
