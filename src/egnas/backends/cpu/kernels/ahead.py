"""Compiling every kernel ahead of a search, whose time it would otherwise take."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from egnas.backends.cpu.kernels.cache import cache_folder
from egnas.backends.cpu.kernels.compiler import KERNELS

MOST_PROCESSES = 4


def declared_variants() -> list[tuple[Any, tuple[Any, ...]]]:
    """Every kernel's dispatcher, with every signature that its annotations declare."""
    from egnas.backends.cpu.kernels.jit import signatures

    for module in iter_modules([str(Path(__file__).parent)]):
        import_module(f"{__package__}.{module.name}")
    kernels = sorted(KERNELS, key=lambda each: (each.function.__module__, each.function.__name__))
    return [(each.compiled, types) for each in kernels for types in signatures(each.function)]


def are_compiled() -> bool:
    return (cache_folder() / "finished").exists()


def compile_kernels(cores: int = 1, on_compile: Callable[[int, int], None] | None = None) -> None:
    """Fill the cache, unless it is full."""
    if are_compiled():
        return
    from filelock import FileLock

    # All the workers of a cluster's node come here at once.
    with FileLock(cache_folder() / "ahead.lock"):
        if not are_compiled():
            _compile_all(cores, on_compile)
            (cache_folder() / "finished").touch()


def _compile_all(cores: int, on_compile: Callable[[int, int], None] | None) -> None:
    variants, count = declared_variants(), min(cores, MOST_PROCESSES)
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    with ExitStack() as helpers:
        for at in range(count - 1):
            command = [sys.executable, "-P", "-m", __name__, str(at), str(count - 1)]
            helper = subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)
            helpers.enter_context(helper)
            helpers.callback(helper.kill)
        # They set out from the other end. What they have compiled is only loaded here.
        for done, (dispatcher, types) in enumerate(variants, start=1):
            dispatcher.compile(types)
            if on_compile:
                on_compile(done, len(variants))


if __name__ == "__main__":
    first, step = map(int, sys.argv[1:])
    for dispatcher, types in declared_variants()[::-1][first::step]:
        dispatcher.compile(types)
