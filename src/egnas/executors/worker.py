"""A local worker process: it takes jobs from its pipes until its parent goes away."""

import os
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from egnas.estimators.network import Trainer
    from egnas.store.weights import WeightStore

PARENT_CHECK_SECONDS = 0.1


def serve(parent: int, pipes: list[Connection]) -> None:
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    with suppress(OSError):
        # Should memory run out, Linux is to kill a worker, whose job can be tried again.
        Path("/proc/self/oom_score_adj").write_text("1000")
    shared, store, device = pipes[0].recv()
    setup = shared.mapped()._replace(device=device)
    trainer = setup.trainer()
    running: dict[Connection, Iterator[None]] = {}
    while True:
        ready = wait([pipe for pipe in pipes if pipe not in running], 0 if running else None)
        running |= {
            each: _answer(each, trainer, setup.seed, store) for each in pipes if each in ready
        }
        running = {pipe: steps for pipe, steps in running.items() if not next(steps, True)}


def _answer(
    pipe: Connection, trainer: "Trainer", seed: int, store: "WeightStore | None"
) -> Iterator[None]:
    job, deadline = pipe.recv()
    try:
        donors = {donor: store.load(donor) for donor in job.donor_ids} if store else {}
        result, weights = yield from trainer.steps(job, seed, donors, deadline)
        if store and weights is not None:
            store.save(job.id, weights)
        del donors, weights
    except Exception as error:
        error.add_note(traceback.format_exc())
        pipe.send(error)
    else:
        pipe.send(result)


def wait_for_end_of(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(PARENT_CHECK_SECONDS)


def _exit_with(parent: int) -> None:
    wait_for_end_of(parent)
    os._exit(1)


if __name__ == "__main__":
    with suppress(EOFError, ConnectionError):
        serve(int(sys.argv[1]), [Connection(int(each)) for each in sys.argv[2:]])
