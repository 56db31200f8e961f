"""From a user's files and objects to a problem that a search can work on."""

from egnas.data.dataset import Dataset
from egnas.data.encoding import Encoding
from egnas.data.loading import load
from egnas.data.options import DataOptions
from egnas.data.summary import Summary

__all__ = ["DataOptions", "Dataset", "Encoding", "Summary", "load"]
