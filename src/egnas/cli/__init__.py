"""The `egnas` command."""

import gc
import signal
import sys

from egnas.cli.commands import app
from egnas.core.errors import EgnasError, InputError
from egnas.pipeline.progress import printable


def main() -> None:
    # Leaving by an exception lets the workers and the scratch files be cleared away.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="egnas")
    except (EgnasError, OSError) as error:
        print(printable(f"Error: {_in_words(error)}"), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    finally:
        # Or leaving would first go through every module's objects. Triton, which PyTorch may
        # import, would report those that are left as leaks.
        if "triton" not in sys.modules:
            gc.freeze()


def _in_words(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)
