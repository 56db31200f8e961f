"""Python's garbage collector, which would take a sixth of the time of a large import or parse."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def uncollected() -> Iterator[None]:
    """For a block that makes many objects and little garbage."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # They become old at once, without being looked at.
            gc.freeze()
            gc.unfreeze()
        gc.enable()
