"""Processes on this machine: one per core, or one per GPU that trains several jobs at once."""

import math
import pickle
import subprocess
import tempfile
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import IO, Self, cast

from egnas.backends.devices import cards
from egnas.core.devices import runs_triton
from egnas.core.job import Job, Result
from egnas.executors.base import Setup, WorkerLostError
from egnas.executors.shared import Shared, SharedCount
from egnas.executors.spawning import end_early_workers, worker_process
from egnas.store.weights import WeightStore

# The status after SIGKILL.
KILLED = -9


class LocalExecutor:
    """Use it in a `with` block. Without a store, the jobs' weights are thrown away.

    Unlike in a process pool, a worker that dies takes no other worker's jobs with it.
    """

    def __init__(
        self, setup: Setup, workers: int, memory: float, store: WeightStore | None, cores: int = 1
    ) -> None:
        """The jobs that are running share the `cores`."""
        self.workers, self.memory = workers, memory
        self._setup, self._store, self._cores = setup, store, cores
        self._cards = cards(setup.device)
        # Only within one process does a GPU run several jobs' kernels side by side.
        self._seats = math.ceil(workers / len(self._cards)) if runs_triton(setup.device) else 1
        self._alive: list[_Worker] = []
        self._counting = threading.Lock()

    def submit(self, job: Job, deadline: float | None = None) -> Future[Result]:
        future = self._least_busy().train(job, deadline)
        self._share_cores()
        future.add_done_callback(self._share_cores)
        return future

    def forget(self, job_ids: Iterable[int]) -> None:
        if self._store:
            self._store.delete(job_ids)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="egnas-"))
            self._shared = Shared(self._setup, Path(scratch, "arrays"))
            self._threads = stack.enter_context(SharedCount(Path(scratch, "threads")))
            self._closing = stack.pop_all()
        end_early_workers(kept=self.workers)
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def _share_cores(self, _ended: object = None) -> None:
        with self._counting:
            running = sum(self._seats - worker.idle for worker in self._alive)
            self._threads.set(max(self._cores // max(running, 1), 1))

    def _least_busy(self) -> "_Worker":
        self._alive = [worker for worker in self._alive if not worker.is_lost]
        in_use = [worker.device for worker in self._alive]
        card = min(self._cards, key=in_use.count)
        worker = max(self._alive, key=lambda each: each.idle, default=None)
        if worker and worker.idle and (card in in_use or worker.idle == self._seats):
            return worker
        worker = _Worker(self._shared, self._store, card, self._seats)
        self._closing.callback(worker.kill)
        self._alive.append(worker)
        return worker


class _Worker:
    """It holds up to so many jobs at once."""

    def __init__(self, shared: Shared, store: WeightStore | None, device: str, seats: int) -> None:
        self.device, self.is_lost, self._seats = device, False, seats
        self._held: dict[int, Future[Result]] = {}
        self._tickets, self._lock = count(), threading.Lock()
        self._process = worker_process()
        self._requests, self._answers = cast(
            tuple[IO[bytes], IO[bytes]], (self._process.stdin, self._process.stdout)
        )
        self._receiver = threading.Thread(target=self._receive, daemon=True)
        self._receiver.start()
        self._send(str(shared.path.parent))
        self._send(pickle.dumps((shared, store, device)))

    @property
    def idle(self) -> int:
        return self._seats - len(self._held)

    def train(self, job: Job, deadline: float | None) -> Future[Result]:
        future: Future[Result] = Future()
        future.set_running_or_notify_cancel()
        with self._lock:
            self._held[ticket := next(self._tickets)] = future
        self._send(pickle.dumps((ticket, job, deadline)))
        if self.is_lost:
            self._fail_all()
        return future

    def kill(self) -> None:
        self._process.kill()
        self._receiver.join()
        with suppress(OSError), self._process:
            pass

    def _send(self, message: object) -> None:
        """As bytes, a message makes the worker's listener import nothing."""
        # The receiver notices a worker that is gone.
        with suppress(OSError):
            self._requests.write(pickle.dumps(message))
            self._requests.flush()

    def _receive(self) -> None:
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    ticket, answer = pickle.load(self._answers)
                    future = self._held.pop(ticket)
                    is_error = isinstance(answer, Exception)
                    (future.set_exception if is_error else future.set_result)(answer)
        finally:
            self.is_lost = True
            self._fail_all()

    def _fail_all(self) -> None:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        self._process.kill()
        status = self._process.wait()
        cause = f"it ended with status {status}"
        if status == KILLED:
            cause = "it was killed, most likely for lack of memory"
        with self._lock:
            held, self._held = self._held, {}
        for future in held.values():
            future.set_exception(WorkerLostError(cause))
