"""Turns annotated functions into cached kernels, and compiles them all on request."""

import hashlib
import itertools
import os
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Annotated, Any, TypeAlias, get_type_hints

import numba
import numpy as np
from llvmlite import binding as llvm
from numba import types

from egnas.core.errors import EgnasError

CPU_FEATURES = numba.config.CPU_FEATURES
if CPU_FEATURES is None:
    CPU_FEATURES = llvm.get_host_cpu_features().flatten()

# The vector registers of the processor that the compiler targets: floats in each, and how many.
LANES = 16 if "+avx512f" in CPU_FEATURES else 8 if "+avx" in CPU_FEATURES else 4
REGISTERS = 32 if "+avx512f" in CPU_FEATURES or "+sse2" not in CPU_FEATURES else 16
# Elsewhere a masked store takes dozens of steps, or does not exist.
HAS_QUICK_MASKS = "+avx512f" in CPU_FEATURES


class Lanes(int):
    """A vector length that Numba sees as a constant, so that each length gets its own code."""

    def __init__(self, lanes: int) -> None:
        # Numba's dispatcher takes a short cut for values that carry their type under this name.
        self._numba_type_ = types.literal(lanes)


@numba.extending.typeof_impl.register(Lanes)
def _typeof_lanes(lanes: Lanes, _context: object) -> types.Type:
    return lanes._numba_type_


PANEL_LANES = Lanes(LANES), Lanes(2 * LANES), Lanes(4 * LANES)
# The widths of which six rows fit the registers, for dense products.
TILE_LANES = PANEL_LANES if REGISTERS > 16 else PANEL_LANES[:2]

# A kernel is compiled for every combination of the Numba types that its annotations list.
Row: TypeAlias = Annotated[np.ndarray, types.float32[::1]]
Matrix: TypeAlias = Annotated[np.ndarray, types.float32[:, ::1]]
Panels: TypeAlias = Annotated[np.ndarray, types.float32[:, :, ::1]]
Indices: TypeAlias = Annotated[np.ndarray, types.uint32[::1]]
PanelLanes: TypeAlias = Annotated[int, *map(numba.typeof, PANEL_LANES)]
TileLanes: TypeAlias = Annotated[int, *map(numba.typeof, TILE_LANES)]

_KERNELS: list[Any] = []


def known_type(example: tuple[Any, ...]) -> types.Type:
    """The Numba type of a named tuple, noted on its class so that no call works it out again."""
    kind = numba.typeof(example)
    type(example)._numba_type_ = kind  # type: ignore[attr-defined]
    return kind


def _cache_folder() -> Path:
    """Keyed by every source file, because Numba misses changes to helpers in other files."""
    target = (numba.__version__, sys.version, llvm.get_host_cpu_name(), CPU_FEATURES, __file__)
    digest = hashlib.sha256(repr(target).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return _writable_cache() / "kernels" / digest.hexdigest()[:16]


def _writable_cache() -> Path:
    """The user's cache folder or, where even the home is read-only, a private temporary one."""
    with suppress(OSError, RuntimeError):
        named = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME")
        usual = Path(named or Path.home() / ".cache", "egnas")
        usual.mkdir(parents=True, exist_ok=True)
        if os.access(usual, os.W_OK):
            return usual
    if sys.platform == "win32":
        # There, each user has a temporary folder of their own.
        return Path(tempfile.gettempdir(), "egnas-cache")
    spare = Path(tempfile.gettempdir(), f"egnas-cache-{os.getuid()}")
    spare.mkdir(mode=0o700, exist_ok=True)
    # Kernels are code, so nobody else may have had a hand in the folder.
    if spare.lstat().st_uid != os.getuid() or spare.lstat().st_mode & 0o077:
        raise EgnasError("no folder can hold the compiled kernels; set NUMBA_CACHE_DIR to one")
    return spare


_CACHE = _cache_folder()


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that Python calls. It is loaded or compiled at its first call."""
    # Numba reads this setting when it decorates; other users of Numba keep their own.
    others, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
    try:
        _KERNELS.append(numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    finally:
        numba.config.CACHE_DIR = others
    return _KERNELS[-1]


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that only kernels call."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return numba.njit(forceinline=True, **options)(function)


def summing(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper whose sums may be taken in any order, so that they run on vectors."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return numba.njit(fastmath={"reassoc", "contract"}, **options)(function)


def declared_variants() -> list[tuple[Any, tuple[types.Type, ...]]]:
    """Every kernel with every signature that its annotations declare."""
    for module in iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    scalars = {int: (types.int64,), float: (types.float64,), bool: (types.boolean,)}
    variants = []
    for function in _KERNELS:
        hints = get_type_hints(function.py_func, include_extras=True)
        del hints["return"]
        choices = [scalars.get(hint) or hint.__metadata__ for hint in hints.values()]
        variants += [(function, signature) for signature in itertools.product(*choices)]
    return variants


def compile_kernels(on_compile: Callable[[int, int], None] | None = None) -> None:
    """Fill the cache, unless it is full, so that workers need not each compile."""
    finished = _CACHE / "finished"
    if finished.exists():
        return
    from filelock import FileLock

    variants = declared_variants()
    _CACHE.mkdir(parents=True, exist_ok=True)
    # Two processes that add to Numba's index at once can leave it naming the wrong code.
    with FileLock(_CACHE / "lock"):
        for done, (function, signature) in enumerate(variants, start=1):
            function.compile(signature)
            if on_compile:
                on_compile(done, len(variants))
        finished.touch()


@cache
def load_kernels() -> None:
    """Otherwise each is loaded at its first call, in the midst of whatever is being timed."""
    compile_kernels()
    for function, signature in declared_variants():
        function.compile(signature)
