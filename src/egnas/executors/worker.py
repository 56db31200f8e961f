"""A local worker process: jobs come on its standard input, and results leave on its output."""

import os
import pickle
import shutil
import sys
import threading
import traceback
from collections.abc import Generator
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from queue import SimpleQueue
from typing import IO, TYPE_CHECKING, Any

from egnas.backends.cpu import threads
from egnas.core.collector import uncollected
from egnas.executors.shared import SharedCount

if TYPE_CHECKING:
    from egnas.core.job import Job, Result
    from egnas.estimators import Trainer
    from egnas.store.weights import WeightStore


def serve(inbox: SimpleQueue[Any], answers: IO[bytes]) -> None:
    with suppress(OSError):
        # Should memory run out, Linux is to kill a worker, whose job can be tried again.
        Path("/proc/self/oom_score_adj").write_text("1000")
    # An early worker has nothing else to do until the data is read.
    with uncollected():
        for module in ("estimators", "store.weights", "backends.cpu.kernels.jit"):
            import_module(f"egnas.{module}")
    shared, store, device = pickle.loads(inbox.get())
    setup = shared.mapped()._replace(device=device)
    with threads.allowing(SharedCount(shared.path.with_name("threads")).get):
        _train(inbox, answers, setup.trainer(), setup.seed, store)


def _train(
    inbox: SimpleQueue[Any],
    answers: IO[bytes],
    trainer: "Trainer",
    seed: int,
    store: "WeightStore | None",
) -> None:
    running: dict[int, Generator[None, None, Result | Exception]] = {}
    while True:
        while not running or not inbox.empty():
            ticket, job, deadline = pickle.loads(inbox.get())
            running[ticket] = _answer(job, deadline, trainer, seed, store)
        for ticket, steps in [*running.items()]:
            try:
                next(steps)
            except StopIteration as end:
                del running[ticket]
                answers.write(pickle.dumps((ticket, end.value)))
                answers.flush()


def _answer(
    job: "Job", deadline: float | None, trainer: "Trainer", seed: int, store: "WeightStore | None"
) -> Generator[None, None, "Result | Exception"]:
    try:
        if job.genome.estimator == "trees":
            _import_lightgbm_alone()
        donors = {donor: store.load(donor) for donor in job.donor_ids} if store else {}
        result, weights = yield from trainer.steps(job, seed, donors, deadline)
        if store and weights is not None:
            store.save(job.id, weights)
    except Exception as error:
        error.add_note(traceback.format_exc())
        return error
    return result


@cache
def _import_lightgbm_alone() -> None:
    """It takes ten times as long with the optional libraries, for which a worker has no use."""
    unused = [name for name in ("sklearn", "pandas", "pyarrow") if name not in sys.modules]
    sys.modules.update(dict.fromkeys(unused))  # type: ignore[arg-type]
    # The trainer reports what is wrong.
    with suppress(OSError):
        import_module("lightgbm")
    for name in unused:
        del sys.modules[name]


def _listen(requests: IO[bytes], inbox: SimpleQueue[Any]) -> None:
    """The input ends when the parent does, however that happens."""
    scratch = None
    try:
        with suppress(EOFError, pickle.UnpicklingError):
            scratch = pickle.load(requests)
            while True:
                inbox.put(pickle.load(requests))
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
    except Exception:
        traceback.print_exc()
    os._exit(1)


if __name__ == "__main__":
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Whatever a plug-in prints must not get among the answers.
    os.dup2(2, 1)
    inbox: SimpleQueue[Any] = SimpleQueue()
    listener = threading.Thread(target=_listen, args=(requests, inbox), daemon=True)
    listener.start()
    with suppress(BrokenPipeError, FileNotFoundError):
        serve(inbox, answers)
    listener.join()
