"""What the search and the model file ask of every kind of candidate."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from egnas.core.graph import Floats, Graph
from egnas.core.job import Job, Weights
from egnas.core.problem import Problem
from egnas.core.profile import PassCost, Profile, Reach
from egnas.core.steps import Steps
from egnas.core.task import Task
from egnas.estimators.known_labels import KnownLabels
from egnas.estimators.network.epochs import Fitted


class Fitter(Protocol):
    """It keeps what the jobs on one graph have in common."""

    def warm_up(self, genome: Any) -> None:
        """Pay what only a process's first fit would."""

    def fit(
        self,
        problem: Problem,
        job: Job,
        seed: int,
        donors: Mapping[int, Weights],
        deadline: float | None,
    ) -> Steps[Fitted]: ...


class Estimator(NamedTuple):
    """Each function but the first takes a genome of its own kind."""

    # For a graph and a device.
    fitter: Callable[[Graph, str], Fitter]
    # The logits of some nodes, on a device, as the mean of all the fits in the weights.
    predict: Callable[[Any, Weights, Graph, Task, str, KnownLabels, np.ndarray | slice], Floats]
    # For each node, what the first fit draws its answer from, in any width. None: nothing more.
    hidden: Callable[[Any, Weights, Graph, Task, KnownLabels], Floats | None]
    # Whether one fit's arrays, as a model file gave them, are safe to run on so many features.
    is_sound: Callable[[Any, Weights, int, Task], bool]
    # For so many features and outputs, the values that one fit trains.
    parameters: Callable[[Any, int, int], int]
    # The work and the memory of a pass over these receptive fields, with or without training.
    cost: Callable[[Profile, Any, tuple[Reach, ...], bool], PassCost]
