"""What the search and the model file ask of every kind of candidate."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Job, Result, Weights
from egnas.core.problem import Problem
from egnas.core.profile import PassCost, Profile, Reach
from egnas.core.steps import Steps
from egnas.core.task import Task


class Fitter(Protocol):
    """It keeps what the jobs on one problem have in common."""

    def steps(
        self, job: Job, seed: int, donors: Mapping[int, Weights], deadline: float | None
    ) -> Steps[tuple[Result, Weights | None]]: ...


class Estimator(NamedTuple):
    # For a problem and a device.
    fitter: Callable[[Problem, str], Fitter]
    # Every node's logits, on a device, given the input columns of the known labels.
    predict: Callable[[Genome, Weights, Graph, Task, str, Floats | None], Floats]
    # For so many features and outputs: the arrays that a model file stores, and the trained values.
    shapes: Callable[[Genome, int, int], Mapping[str, tuple[int, ...]]]
    parameters: Callable[[Genome, int, int], int]
    # The work and the memory of a pass over these receptive fields, with or without training.
    cost: Callable[[Profile, Genome, tuple[Reach, ...], bool], PassCost]
