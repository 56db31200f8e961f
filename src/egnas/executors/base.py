"""The contract between the search loop and whatever runs its jobs."""

import pickle
from collections.abc import Iterable
from concurrent.futures import Future
from typing import TYPE_CHECKING, NamedTuple, Protocol

from egnas.core.job import Job, Result
from egnas.core.problem import Problem

if TYPE_CHECKING:
    from egnas.estimators import Trainer


class Setup(NamedTuple):
    """What all the jobs of a run share."""

    problem: Problem
    device: str
    seed: int
    # The user's own operators, as the main process pickled them.
    operators: bytes = pickle.dumps([])

    def trainer(self) -> "Trainer":
        from egnas.estimators import Trainer

        for addition in pickle.loads(self.operators):
            addition()
        return Trainer(self.problem, self.device)


class WorkerLostError(Exception):
    """The process or the machine that ran a job went away. The message says how."""


class Executor(Protocol):
    """Trains jobs. Their weights go into the run's store, where later jobs' donors come from."""

    # How many jobs may run at once, and how many bytes they may take together.
    workers: int
    memory: float

    def submit(self, job: Job, deadline: float | None = None) -> Future[Result]:
        """Start a job, which stops early once `time.monotonic()` passes `deadline`.

        The future ends after the weights are stored, or with `WorkerLostError`.
        """

    def forget(self, job_ids: Iterable[int]) -> None:
        """Delete weights that no later job needs."""
