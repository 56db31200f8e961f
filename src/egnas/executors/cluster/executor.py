"""Jobs on a Ray cluster. Ray itself is imported only in a process of its own, `driver`."""

import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from multiprocessing import Pipe
from pathlib import Path
from typing import Self

import psutil

from egnas.core.errors import EgnasError, InputError
from egnas.core.job import Job, Result
from egnas.core.memory import MB
from egnas.executors.base import Setup
from egnas.executors.cluster.driver import kill_descendants
from egnas.executors.cluster.messages import Capacity, Cluster, Forget, Outcome, Start, Train
from egnas.executors.shared import Shared
from egnas.executors.spawning import ONE_THREAD
from egnas.store.weights import WeightStore

# What the driver and the services of a Ray on this machine take.
RAY_PROCESSES = 300 * MB
# Ray's sockets lie some 70 characters deeper, and a socket's path can have only 103.
LONGEST_TEMPORARY_PATH = 16


class RayExecutor:
    """Use it in a `with` block. Without a store, the jobs' weights are thrown away.

    It joins the Ray at `address`, or else the one that this process is connected to, or else starts
    one of the size `own` that ends with the block.
    """

    def __init__(
        self,
        setup: Setup,
        workers: int | None,
        store: WeightStore | None,
        address: str | None,
        own: Capacity,
    ) -> None:
        self._setup, self._store = setup, store and WeightStore(store.folder.absolute())
        self._ray = Cluster(address, {}) if address else callers_cluster() or own
        self._wanted = workers if isinstance(self._ray, Cluster) else own.workers
        self._running: dict[int, Future[Result]] = {}
        self._failure: Exception | None = None
        self._lock = threading.Lock()

    def submit(self, job: Job, deadline: float | None = None) -> Future[Result]:
        with self._lock:
            if self._failure:
                raise self._failure
            future = self._running[job.id] = Future[Result]()
        self._send(Train(job, deadline))
        return future

    def forget(self, job_ids: Iterable[int]) -> None:
        if self._store and (job_ids := list(job_ids)):
            self._store.delete(job_ids)
            self._send(Forget(job_ids))

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._start_driver(stack)
            first = self._receive()
            if isinstance(first, Exception):
                raise first
            assert isinstance(first, Capacity)
            if not (first.workers or self._wanted):
                raise InputError(
                    f"no node of the Ray cluster can train on {self._setup.device}; "
                    "add one, or give --workers to wait for one"
                )
            self._resize(first)
            threading.Thread(target=self._listen, daemon=True).start()
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def _start_driver(self, stack: ExitStack) -> None:
        base = None if len(tempfile.gettempdir()) <= LONGEST_TEMPORARY_PATH else "/tmp"
        folder = stack.enter_context(
            tempfile.TemporaryDirectory(prefix="egnas-", dir=base, ignore_cleanup_errors=True)
        )
        self._log = Path(folder, "driver.log")
        self._pipe, theirs = Pipe()
        command = [sys.executable, "-P", "-m", "egnas.executors.cluster.driver"]
        paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
        shared = Shared(self._setup, Path(folder, "arrays"))
        with theirs, self._log.open("w") as log:
            driver = subprocess.Popen(
                [*command, str(os.getpid()), str(theirs.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=folder,
                pass_fds=[theirs.fileno()],
                env={**os.environ, **ONE_THREAD, "PYTHONPATH": paths},
                # Out of reach of the terminal's Ctrl-C.
                start_new_session=True,
            )
            stack.callback(_end, driver)
        self._send(Start(self._ray, shared, self._store))

    def _listen(self) -> None:
        while not isinstance(message := self._receive(), Exception):
            if isinstance(message, Capacity):
                self._resize(message)
            elif isinstance(message.value, Exception):
                self._running.pop(message.job_id).set_exception(message.value)
            else:
                self._running.pop(message.job_id).set_result(message.value)
        with self._lock:
            self._failure = message
        for future in self._running.values():
            future.set_exception(message)

    def _resize(self, capacity: Capacity) -> None:
        # While there is no node, one job waits for the next to join.
        self.workers, self.memory = self._wanted or max(capacity.workers, 1), capacity.memory

    def _send(self, message: Start | Train | Forget) -> None:
        # The listener reports a driver that is gone.
        with suppress(OSError):
            self._pipe.send(message)

    def _receive(self) -> Capacity | Outcome | Exception:
        try:
            return self._pipe.recv()
        except (EOFError, OSError):
            return EgnasError(f"the connection to Ray ended ({_last_words(self._log)})")
        except Exception as unreadable:
            return unreadable


def callers_cluster() -> Cluster | None:
    ray = sys.modules.get("ray")
    if not (ray and ray.is_initialized()):
        return None
    context = ray.get_runtime_context()
    return Cluster(context.gcs_address, dict(context.runtime_env))


def _end(driver: subprocess.Popen[bytes]) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(driver.pid)
        process.suspend()
        kill_descendants(process)
    driver.kill()
    driver.wait()


def _last_words(log: Path) -> str:
    with suppress(OSError, IndexError):
        return log.read_text(errors="replace").strip().splitlines()[-1].partition(". ")[0]
    return "its process was killed"
