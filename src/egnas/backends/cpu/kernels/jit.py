"""Numba's side of the kernels: their types, and their way into and out of the cache."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from typing import Any, TypeAliasType, get_type_hints

import numba
from numba import types
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from egnas.backends.cpu.kernels import instructions
from egnas.backends.cpu.kernels.cache import cache_folder
from egnas.backends.cpu.kernels.compiler import Function, Lanes

_OPTIONS = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}

numba.extending.typeof_impl.register(Lanes)(lambda lanes, _context: lanes._numba_type_)


class _QuickCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first set up its whole compiler, which takes longer than a prediction."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        # Two processes that add to one index at once can leave it naming the wrong code.
        with import_module("filelock").FileLock(cache_folder() / "lock"):
            super().save_overload(sig, data)


@global_compiler_lock
def cached_dispatcher(function: Function) -> Any:
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    # Numba reads this setting when it makes a cache; other users of Numba keep their own.
    others, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        dispatcher._cache = _QuickCache(function)
    finally:
        numba.config.CACHE_DIR = others
    dispatcher.compile = partial(_on_a_thread, dispatcher.compile)
    # Or each call would work out the type of a named tuple again.
    for example in itertools.chain(*_examples(function)):
        if isinstance(example, tuple):
            type(example)._numba_type_ = numba.typeof(example)  # type: ignore[attr-defined]
    return dispatcher


def signatures(function: Function) -> list[tuple[types.Type, ...]]:
    """Those that its annotations declare."""
    return [*itertools.product(*([*map(numba.typeof, each)] for each in _examples(function)))]


def helper_type(function: Function, **options: Any) -> types.Type:
    helper = numba.njit(no_cpython_wrapper=True, **_OPTIONS, **options)(function)
    # A type does not keep its function alive.
    function.compiled = helper  # type: ignore[attr-defined]
    return numba.typeof(helper)


def operation_type(function: Function) -> types.Type:
    return cpu_target.typing_context.resolve_value_type(getattr(instructions, function.__name__))


def _on_a_thread(work: Function, signature: Any) -> Any:
    """LLVM's callbacks would swallow a Ctrl-C. The caller's own clock also stands still."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work, signature).result()


def _examples(function: Function) -> list[tuple[Any, ...]]:
    hints = get_type_hints(function, include_extras=True)
    del hints["return"]
    return [
        hint.__value__.__metadata__ if isinstance(hint, TypeAliasType) else (hint(),)
        for hint in hints.values()
    ]
