"""Worker processes, some of which start early and import while this process does."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from egnas.executors import machine

# A sum's rounding depends on how many threads share it, and results must not.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)
# No plan says yet how many workers the memory holds, so each early one needs ample room.
EARLY_BYTES = 2 * 10**9

_early: list[subprocess.Popen[bytes]] = []


def worker_process() -> subprocess.Popen[bytes]:
    with suppress(IndexError):
        return _early.pop()
    return _started()


@contextmanager
def early_workers(options: Mapping[str, Any]) -> Iterator[None]:
    """`options` are a user's, and not yet checked."""
    wanted = [machine.default_threads(), machine.memory_at_hand() // EARLY_BYTES]
    wanted += [each for name in ("workers", "trials") if type(each := options.get(name)) is int]
    is_usual = not any(map(options.get, ("memory", "config", "executor", "device")))
    _early.extend(_started() for _ in range(min(wanted) * is_usual))
    try:
        yield
    finally:
        end_early_workers()


def end_early_workers(kept: int = 0) -> None:
    while _early[kept:]:
        with _early.pop() as process:
            process.kill()


def _started() -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "egnas.executors.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, **ONE_THREAD, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        # Ctrl-C reaches a whole process group. Unix reads the first, and Windows the second.
        process_group=0,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
