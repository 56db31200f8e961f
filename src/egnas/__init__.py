"""Evolutionary search for graph neural networks."""

from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Any

from egnas.core.collector import uncollected
from egnas.core.errors import EgnasError, InputError

if TYPE_CHECKING:
    from egnas.api.compare import compare
    from egnas.api.search import resume, search
    from egnas.backends.plugins import add_activation, add_aggregation, add_attention
    from egnas.model.model import Model
    from egnas.model.scorer import Scorer
    from egnas.pipeline.run import Run
    from egnas.strategies.catalogue import add_strategy
    from egnas.strategies.phased import Phased

__all__ = [
    "EgnasError",
    "InputError",
    "Model",
    "Phased",
    "Run",
    "Scorer",
    "add_activation",
    "add_aggregation",
    "add_attention",
    "add_strategy",
    "compare",
    "load",
    "resume",
    "search",
]

# Imported on first use, so that workers and `egnas --help` do not pay for pandas and the like.
_LAZY = {
    "Model": "egnas.model.model",
    "Phased": "egnas.strategies.phased",
    "Run": "egnas.pipeline.run",
    "Scorer": "egnas.model.scorer",
    "add_strategy": "egnas.strategies.catalogue",
    "compare": "egnas.api.compare",
    **dict.fromkeys(["resume", "search"], "egnas.api.search"),
    **dict.fromkeys(
        ["add_activation", "add_aggregation", "add_attention"], "egnas.backends.plugins"
    ),
}


def load(path: str | PathLike[str]) -> "Model":
    """Read a `model.egnas` file."""
    with uncollected():
        from egnas.model.model import Model

        return Model.load(path)


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'egnas' has no attribute {name!r}")
    with uncollected():
        return getattr(import_module(_LAZY[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_LAZY})
