"""What runs inside a worker process."""

import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

# Heavy imports wait until `start`: the parent is blocked while a worker imports this module.
if TYPE_CHECKING:
    from egnas.core.job import Job, Result
    from egnas.store.weights import WeightStore
    from egnas.training import Trainer

PARENT_CHECK_SECONDS = 0.2

_run: "Callable[[Job, float | None], Result]"


def start(parent: int, setup: bytes) -> None:
    """Get ready for jobs. `setup` is the parent's pickle of what all of them share."""
    global _run
    # Ctrl-C reaches the whole process group; the parent alone decides what it means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    from egnas.training import Trainer

    problem, device, seed, store = pickle.loads(setup)
    _run = partial(_train, Trainer(problem, device), seed, store)


def run(job: "Job", deadline: float | None) -> "Result":
    return _run(job, deadline)


def _train(
    trainer: "Trainer", seed: int, store: "WeightStore | None", job: "Job", deadline: float | None
) -> "Result":
    donors = {donor: store.load(donor) for donor in {*job.donors} if store and donor is not None}
    should_stop = None if deadline is None else _stopping_before(deadline)
    result, weights = trainer.train(job, seed, donors, should_stop)
    if store and weights is not None:
        store.save(job.id, weights)
    return result


def _stopping_before(deadline: float) -> Callable[[], bool]:
    """Says yes once another epoch as long as the latest would end too late."""
    latest = time.monotonic()

    def should_stop() -> bool:
        nonlocal latest
        before, latest = latest, time.monotonic()
        return latest + (latest - before) >= deadline

    return should_stop


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(PARENT_CHECK_SECONDS)
    os._exit(1)
