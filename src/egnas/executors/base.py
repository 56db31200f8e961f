"""The contract between the search loop and whatever runs its jobs."""

from collections.abc import Iterable
from concurrent.futures import Future
from typing import Protocol

from egnas.core.job import Job, Result


class Executor(Protocol):
    """Trains jobs and keeps their weights, for later jobs to start from, until told to forget."""

    # How many jobs run at once.
    workers: int

    def submit(self, job: Job, deadline: float | None = None) -> Future[Result]:
        """Start a job, which stops early once `time.monotonic()` passes `deadline`."""

    def forget(self, job_ids: Iterable[int]) -> None: ...
