"""Where compiled kernels are kept."""

import hashlib
import os
import sys
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from llvmlite import binding as llvm

from egnas.backends.cpu.kernels.compiler import CPU_FEATURES
from egnas.core.errors import EgnasError


@cache
def cache_folder() -> Path:
    """Keyed by every source file, because Numba misses changes to helpers in other files."""
    target = (version("numba"), sys.version, llvm.get_host_cpu_name(), CPU_FEATURES, __file__)
    digest = hashlib.sha256(repr(target).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return writable_cache() / "kernels" / digest.hexdigest()[:16]


def writable_cache() -> Path:
    """The user's cache folder or, where even the home is read-only, a private temporary one."""
    with suppress(OSError, RuntimeError):
        named = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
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
