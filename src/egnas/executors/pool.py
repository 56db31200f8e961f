"""Work that holds Python's lock, on several processes."""

import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

from egnas.executors.spawning import ONE_THREAD

# A process whose parent was killed ends after so many seconds.
IDLE_SECONDS = 60


def in_processes[T](
    function: Callable[[Any], T], items: Iterable[Any], workers: int
) -> Iterator[T]:
    """`map`, which reads only a few items ahead. One item is not worth starting a process."""
    items = iter(items)
    if len(first := [*islice(items, workers)]) < 2:
        yield from map(function, chain(first, items))
        return
    import loky

    pool = loky.ProcessPoolExecutor(
        len(first),
        timeout=IDLE_SECONDS,
        initializer=signal.signal,
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env=ONE_THREAD,
    )
    running: deque[Any] = deque()
    try:
        for item in chain(first, items):
            running.append(pool.submit(function, item))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(kill_workers=bool(running))
