"""The threads that share one job's work. No result may depend on how many there are."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from os import getpid
from typing import Any

MOST_THREADS = 8


class _State(threading.local):
    count: Callable[[], int] = staticmethod(lambda: 1)
    # What helpers have worked for this thread.
    seconds = 0.0


_state = _State()


def count() -> int:
    return min(_state.count(), MOST_THREADS)


@contextmanager
def allowing(threads: Callable[[], int]) -> Iterator[None]:
    """`threads` is asked at each use, as the other jobs come and go."""
    before, _state.count = _state.count, threads
    try:
        yield
    finally:
        _state.count = before


def shared[T](work: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
    """`map`. Each thread takes the next item when it is free."""
    waiting, found = deque(enumerate(items)), dict[int, T]()

    def take_turns() -> float:
        began = time.thread_time()
        with allowing(lambda: 1):
            while turn := _next(waiting):
                found[turn[0]] = work(turn[1])
        return time.thread_time() - began

    helpers = [_pool(getpid()).submit(take_turns) for _ in range(min(count(), len(items)) - 1)]
    try:
        take_turns()
    finally:
        waiting.clear()
        _state.seconds += sum(helper.result() for helper in helpers)
    return [found[at] for at in range(len(items))]


def working_seconds() -> float:
    """A clock of this thread's work, as if it had had no helper."""
    return time.thread_time() + _state.seconds


def _next[T](waiting: deque[T]) -> T | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


@cache
def _pool(_process: int) -> ThreadPoolExecutor:
    """A forked process has none of its parent's threads."""
    return ThreadPoolExecutor(MOST_THREADS - 1)
