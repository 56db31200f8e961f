"""One single-threaded process per core of this machine."""

import os
import pickle
import signal
import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from multiprocessing import resource_tracker
from typing import Self

import loky

from egnas.core.errors import EgnasError
from egnas.core.job import Job, Result
from egnas.core.problem import Problem
from egnas.executors import worker
from egnas.store.weights import WeightStore

# A sum's rounding depends on how many threads share it, and results must not.
ONE_THREAD = dict.fromkeys(
    ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1"
)


def default_workers(device: str) -> int:
    """Every core that affinity and container limits allow, or one process to feed a GPU."""
    return loky.cpu_count() if device == "cpu" else 1


class LocalExecutor:
    """Use it in a `with` block. Without a store, the jobs' weights are thrown away."""

    def __init__(
        self, problem: Problem, seed: int, workers: int, device: str, store: WeightStore | None
    ) -> None:
        self.workers = workers
        self._store = store
        # A worker grows after a wide candidate, and loky then replaces it. That is no fault.
        warnings.filterwarnings("ignore", "A worker (was restarted|stopped while)", module="loky")
        self._pool = loky.ProcessPoolExecutor(
            workers,
            initializer=worker.start,
            initargs=(os.getpid(), pickle.dumps((problem, device, seed, store))),
            env=ONE_THREAD,
        )

    def submit(self, job: Job, deadline: float | None = None) -> Future[Result]:
        with _interrupts_held():
            return self._pool.submit(worker.run, job, deadline)

    def forget(self, job_ids: Iterable[int]) -> None:
        if self._store:
            self._store.delete(job_ids)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._pool.shutdown(kill_workers=True)
        if isinstance(error, loky.BrokenProcessPool | MemoryError):
            raise EgnasError(
                "a worker died, most likely for lack of memory; "
                "use fewer --workers, or allow fewer heads and units in a --config file"
            ) from error


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Workers started in here inherit a blocked Ctrl-C, so it cannot break into their start."""
    # Starting the tracker unblocks the signal, so it has to come first.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
