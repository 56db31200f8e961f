"""Evolutionary search for graph neural networks."""

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

from egnas.core.errors import EgnasError, InputError

if TYPE_CHECKING:
    from egnas.api.run import Run
    from egnas.api.search import resume, search
    from egnas.model.model import Model

__all__ = ["EgnasError", "InputError", "Model", "Run", "load", "resume", "search"]

# Imported on first use, so that workers and `egnas --help` do not pay for pandas and the like.
_LAZY = {
    "Model": "egnas.model.model",
    "Run": "egnas.api.run",
    "resume": "egnas.api.search",
    "search": "egnas.api.search",
}


def load(path: str | PathLike[str]) -> "Model":
    """Read a `model.egnas` file."""
    from egnas.model.model import Model

    return Model.load(path)


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'egnas' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
