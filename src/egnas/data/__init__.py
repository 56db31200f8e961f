"""From a user's files and objects to a problem that a search can work on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from egnas.data.dataset import Dataset
from egnas.data.encoding import Encoding
from egnas.data.options import DataOptions
from egnas.data.summary import Summary

if TYPE_CHECKING:
    from egnas.data.loading import load

__all__ = ["DataOptions", "Dataset", "Encoding", "Summary", "load"]


def __getattr__(name: str) -> Any:
    """Opening a model needs none of the readers."""
    if name != "load":
        raise AttributeError(f"module 'egnas.data' has no attribute {name!r}")
    return import_module("egnas.data.loading").load
