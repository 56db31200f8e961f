"""One GPU, shared among the jobs of a process."""

import gc
import math
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

from egnas.backends.torch.lanes import CudaLane, Lane, card_memory
from egnas.core.devices import is_cuda
from egnas.core.steps import Steps

# How PyTorch, the driver and the matrix library say that memory ran out.
SHORTAGES = ("out of memory", "CUBLAS_STATUS_ALLOC_FAILED", "CUBLAS_STATUS_NOT_INITIALIZED")
# PyTorch has so many streams per card, and then hands out the same ones again.
MOST_LANES = 32


class Card:
    def __init__(self, device: str, drop_caches: Callable[[], None]) -> None:
        self._device, self._drop_caches = device, drop_caches
        self._claims: list[float] = []
        self._queue: deque[object] = deque()
        self._idle: list[Lane] = []

    def run[T](self, need: int, work: Callable[[Lane], Steps[T]]) -> Steps[T]:
        """Work that runs out of memory starts again alone, so that its result is its own."""
        share = need / card_memory(self._device) if is_cuda(self._device) else 0
        try:
            return (yield from self._attempt(max(share, 1 / MOST_LANES), work))
        except _ShortageError:
            pass
        try:
            return (yield from self._attempt(math.inf, work))
        except _ShortageError:
            raise MemoryError("the GPU's memory ran out") from None

    def _attempt[T](self, share: float, work: Callable[[Lane], Steps[T]]) -> Steps[T]:
        self._queue.append(ticket := object())
        while self._queue[0] is not ticket or (self._claims and sum(self._claims) + share > 1):
            yield
        self._queue.popleft()
        if share > 1:
            self._drop_caches()
            gc.collect()
            torch.cuda.empty_cache()
        self._claims.append(share)
        try:
            with self._lane() as lane:
                return (yield from work(lane))
        except RuntimeError as error:
            if not any(words in str(error) for words in SHORTAGES):
                raise
        finally:
            self._claims.remove(share)
        # Out here, the failed work's tensors are no longer held by its error.
        raise _ShortageError

    @contextmanager
    def _lane(self) -> Iterator[Lane]:
        """The first one opens the card, for which there may be no room either."""
        if not self._idle:
            self._idle.append(CudaLane(self._device) if is_cuda(self._device) else Lane())
        lane = self._idle.pop()
        try:
            yield lane
        finally:
            lane.clear()
            self._idle.append(lane)


class _ShortageError(Exception):
    pass
