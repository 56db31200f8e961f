"""The process that talks to Ray for egnas, and owns a Ray that egnas starts.

Ray takes over its driver's signals, prints on its terminal, reads its settings once per process,
and ends the process when the head node is lost. Here, none of that reaches egnas or its caller.
"""

import os
import shutil
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import psutil

from egnas.core.errors import EgnasError
from egnas.executors.cluster.messages import Cluster, Forget, Outcome, Start, Train
from egnas.executors.cluster.start import join, start_own

if TYPE_CHECKING:
    from egnas.executors.cluster.jobs import RayJobs

SURVEY_SECONDS = 1.0
_sending = threading.Lock()


def kill_descendants(process: psutil.Process) -> None:
    """Children are stopped first, so that none starts a worker that is not on the list."""
    for child in process.children():
        with suppress(psutil.Error):
            child.suspend()
    for descendant in process.children(recursive=True):
        with suppress(psutil.Error):
            descendant.kill()


def _serve(pipe: Connection, folder: Path) -> None:
    try:
        jobs = _connect(pipe.recv(), folder)
        capacity = jobs.survey()
        jobs.check_nodes()
    except EgnasError as error:
        pipe.send(error)
        return
    pipe.send(capacity)
    threading.Thread(target=_report_capacity, args=(jobs, pipe), daemon=True).start()
    # Threads start as they are needed, and the dispatcher bounds that.
    waiters = ThreadPoolExecutor(sys.maxsize)
    while True:
        if isinstance(message := pipe.recv(), Forget):
            jobs.forget(message.job_ids)
        else:
            waiters.submit(_train, jobs, message, pipe)


def _connect(start: Start, folder: Path) -> "RayJobs":
    if isinstance(start.ray, Cluster):
        join(start.ray)
    else:
        start_own(start.ray, start.setup.path.stat().st_size, folder)
    from egnas.executors.cluster.jobs import RayJobs

    jobs = RayJobs(start.setup.mapped(), start.store)
    # The object store has the graph now.
    start.setup.path.unlink()
    return jobs


def _train(jobs: "RayJobs", order: Train, pipe: Connection) -> None:
    try:
        _send(pipe, Outcome(order.job.id, jobs.run(*order)))
    except Exception as error:
        # egnas's own process must be able to read it, without importing Ray.
        is_plain = type(error).__module__.partition(".")[0] in ("builtins", "egnas")
        plain = error if is_plain else RuntimeError(repr(error))
        plain.add_note(traceback.format_exc())
        _send(pipe, Outcome(order.job.id, plain))


def _report_capacity(jobs: "RayJobs", pipe: Connection) -> None:
    while True:
        time.sleep(SURVEY_SECONDS)
        _send(pipe, jobs.survey())


def _send(pipe: Connection, message: object) -> None:
    with _sending:
        pipe.send(message)


def _exit_with(parent: int, folder: Path) -> None:
    while os.getppid() == parent:
        time.sleep(0.1)
    _clear_up(folder)


def _clear_up(folder: Path) -> NoReturn:
    kill_descendants(psutil.Process())
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    scratch = Path.cwd()
    threading.Thread(target=_exit_with, args=(int(sys.argv[1]), scratch), daemon=True).start()
    # Ray's processes must not hold the pipe open once this one is gone.
    os.set_inheritable(int(sys.argv[2]), False)
    with suppress(EOFError, BrokenPipeError, ConnectionResetError):
        _serve(Connection(int(sys.argv[2])), scratch)
    _clear_up(scratch)
