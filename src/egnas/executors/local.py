"""One single-threaded process per core of this machine."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing import Pipe
from typing import Self

from egnas.core.job import Job, Result
from egnas.executors.base import ONE_THREAD, Setup, WorkerLostError
from egnas.executors.shared import Shared
from egnas.store.weights import WeightStore


class LocalExecutor:
    """Use it in a `with` block. Without a store, the jobs' weights are thrown away.

    Unlike in a process pool, a worker that dies takes no other worker's job with it.
    """

    def __init__(
        self, setup: Setup, workers: int, memory: float, store: WeightStore | None
    ) -> None:
        self.workers, self.memory = workers, memory
        self._setup, self._store = setup, store
        self._idle: list[_Worker] = []

    def submit(self, job: Job, deadline: float | None = None) -> Future[Result]:
        worker = self._idle.pop() if self._idle else self._new_worker()
        return self._waiters.submit(self._train, worker, job, deadline)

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

    def _new_worker(self) -> "_Worker":
        with _interrupts_held():
            worker = _Worker(self._shared, self._store)
            self._closing.callback(worker.kill)
        return worker

    def _train(self, worker: "_Worker", job: Job, deadline: float | None) -> Result:
        result = worker.train(job, deadline)
        self._idle.append(worker)
        return result


class _Worker:
    def __init__(self, shared: Shared, store: WeightStore | None) -> None:
        self._pipe, theirs = Pipe()
        self._unsent: list[object] = [(shared, store)]
        command = [sys.executable, "-P", "-m", "egnas.executors.worker"]
        paths = os.pathsep.join(map(str, sys.path))
        with theirs:
            self._process = subprocess.Popen(
                [*command, str(os.getpid()), str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno(), shared.descriptor],
                env={**os.environ, **ONE_THREAD, "PYTHONPATH": paths},
            )

    def train(self, job: Job, deadline: float | None) -> Result:
        messages, self._unsent = [*self._unsent, (job, deadline)], []
        try:
            for message in messages:
                self._pipe.send(message)
            answer = self._pipe.recv()
        except (EOFError, OSError):
            raise WorkerLostError(_ending(self._process.wait())) from None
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
