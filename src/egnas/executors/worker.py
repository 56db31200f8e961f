"""A local worker process: it takes jobs from a pipe until its parent goes away."""

import os
import sys
import threading
import time
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

PARENT_CHECK_SECONDS = 0.1


def serve(parent: int, pipe: Connection) -> None:
    threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
    with suppress(OSError):
        # Should memory run out, Linux is to kill a worker, whose job can be tried again.
        Path("/proc/self/oom_score_adj").write_text("1000")
    shared, store = pipe.recv()
    setup = shared.mapped()
    trainer = setup.trainer()
    while True:
        job, deadline = pipe.recv()
        try:
            donors = {donor: store.load(donor) for donor in job.donor_ids}
            result, weights = trainer.train(job, setup.seed, donors, deadline)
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
        serve(int(sys.argv[1]), Connection(int(sys.argv[2])))
