"""Processes on this machine: one per core, or one per GPU that trains several jobs at once."""

import math
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Self

from egnas.backends.devices import cards
from egnas.core.devices import runs_triton
from egnas.core.job import Job, Result
from egnas.executors.base import ONE_THREAD, Setup, WorkerLostError
from egnas.executors.shared import Shared
from egnas.store.weights import WeightStore


class LocalExecutor:
    """Use it in a `with` block. Without a store, the jobs' weights are thrown away.

    Unlike in a process pool, a worker that dies takes no other worker's jobs with it.
    """

    def __init__(
        self, setup: Setup, workers: int, memory: float, store: WeightStore | None
    ) -> None:
        self.workers, self.memory = workers, memory
        self._setup, self._store = setup, store
        self._cards = cards(setup.device)
        # Only within one process does a GPU run several jobs' kernels side by side.
        self._seats = math.ceil(workers / len(self._cards)) if runs_triton(setup.device) else 1
        self._alive: list[_Worker] = []

    def submit(self, job: Job, deadline: float | None = None) -> Future[Result]:
        worker = self._least_busy()
        return self._waiters.submit(worker.train, worker.idle.pop(), job, deadline)

    def forget(self, job_ids: Iterable[int]) -> None:
        if self._store:
            self._store.delete(job_ids)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._shared = Shared(self._setup, stack.enter_context(tempfile.TemporaryFile()))
            self._waiters = stack.enter_context(ThreadPoolExecutor(self.workers))
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def _least_busy(self) -> "_Worker":
        self._alive = [worker for worker in self._alive if not worker.is_lost]
        in_use = [worker.device for worker in self._alive]
        card = min(self._cards, key=in_use.count)
        worker = max(self._alive, key=lambda each: len(each.idle), default=None)
        if worker and worker.idle and (card in in_use or len(worker.idle) == self._seats):
            return worker
        with _interrupts_held():
            worker = _Worker(self._shared, self._store, card, self._seats)
            self._closing.callback(worker.kill)
        self._alive.append(worker)
        return worker


class _Worker:
    """It has a pipe for each job that it can hold."""

    def __init__(self, shared: Shared, store: WeightStore | None, device: str, seats: int) -> None:
        self.device, self.is_lost = device, False
        ours, theirs = zip(*(Pipe() for _ in range(seats)), strict=True)
        self.idle: list[Connection] = [*reversed(ours)]
        self._unsent = {ours[0]: [(shared, store, device)]}
        descriptors = [pipe.fileno() for pipe in theirs]
        command = [sys.executable, "-P", "-m", "egnas.executors.worker"]
        paths = os.pathsep.join(map(str, sys.path))
        with ExitStack() as stack:
            for pipe in theirs:
                stack.enter_context(pipe)
            self._process = subprocess.Popen(
                [*command, str(os.getpid()), *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                pass_fds=[*descriptors, shared.descriptor],
                env={**os.environ, **ONE_THREAD, "PYTHONPATH": paths},
            )

    def train(self, pipe: Connection, job: Job, deadline: float | None) -> Result:
        try:
            for message in (*self._unsent.pop(pipe, []), (job, deadline)):
                pipe.send(message)
            answer = pipe.recv()
        except (EOFError, OSError):
            self.is_lost = True
            raise WorkerLostError(_ending(self._process.wait())) from None
        self.idle.append(pipe)
        if isinstance(answer, Exception):
            raise answer
        return answer

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


def _ending(status: int) -> str:
    if status == -signal.SIGKILL:
        return "it was killed, most likely for lack of memory"
    return f"it ended with status {status}"


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Ctrl-C reaches the whole process group. A worker started in here keeps it blocked."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
