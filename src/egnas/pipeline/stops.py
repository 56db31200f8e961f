"""The ways that a search ends early, and what the user is told."""

import shlex
import signal
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from egnas.core.errors import EgnasError, InputError
from egnas.pipeline.budget import Budget
from egnas.pipeline.preparation import too_short
from egnas.store.files import NO_ROOM
from egnas.store.folder import RunFolder


@contextmanager
def first_interrupt_ends(budget: Budget) -> Iterator[None]:
    """The first Ctrl-C ends the search at a clean point. A second one raises as usual."""

    def interrupt(*_: object) -> None:
        budget.interrupted = True
        signal.signal(signal.SIGINT, before)

    before = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(before):
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def explaining_a_full_disk(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        remedy = f"make room, then go on with: {resume_command(folder)}"
        place = error.filename or folder.path
        raise OSError(f"{place}: {error.strerror}; {remedy}") from None


def resume_command(folder: RunFolder) -> str:
    return shlex.join(["egnas", "resume", str(folder.path)])


def no_finalist(folder: RunFolder) -> EgnasError:
    records = folder.journal.records()
    if not records:
        return too_short("to train any model")
    trained = [record for record in records if record["score"] is not None]
    if latencies := [record["latency_ms"] for record in trained if record["latency_ms"]]:
        return InputError(
            f"the quickest candidate takes {min(latencies):g} ms; raise --max-latency"
        )
    if trained:
        return InputError(
            f"the smallest candidate has {min(each['parameters'] for each in trained):,} "
            "parameters; raise --max-parameters, or allow fewer heads and units in a --config file"
        )
    kinds = Counter(record["error"].partition(":")[0] for record in records)
    kind = kinds.most_common(1)[0][0]
    alike = (record for record in records if record["error"].startswith(kind))
    example = min(alike, key=lambda record: record["parameters"])["error"]
    remedy = "try lower learning rates" if kind == "diverged" else "allow more memory"
    return EgnasError(
        f"all {len(records)} candidates failed ({example}); "
        f"see {folder.journal.path}, and {remedy} in a new search"
    )
