"""What a search may know. Test labels live in a separate `Labelled`, the holdout."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from egnas.core.graph import Graph
from egnas.core.task import Task


@dataclass(frozen=True)
class Labelled:
    """Distinct nodes with their labels, in the form that the `Task` describes."""

    nodes: NDArray[np.int64]
    labels: np.ndarray


@dataclass(frozen=True)
class Problem:
    graph: Graph
    task: Task
    train: Labelled
    validation: Labelled
