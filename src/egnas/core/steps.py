"""Work that yields whenever it waits for a GPU, so that one thread can keep several jobs going."""

from collections.abc import Generator, Iterable
from itertools import islice

type Steps[T] = Generator[None, None, T]


def together[T](works: Iterable[Steps[T]], at_once: int) -> list[T]:
    """The results, in order, of works that take turns."""
    waiting, running, results = enumerate(works), dict[int, Steps[T]](), {}
    while running := running | dict(islice(waiting, at_once - len(running))):
        for number, steps in list(running.items()):
            try:
                next(steps)
            except StopIteration as end:
                results[number] = end.value
                del running[number]
    return [results[number] for number in sorted(results)]


def finished[T](steps: Steps[T]) -> T:
    return together([steps], 1)[0]
