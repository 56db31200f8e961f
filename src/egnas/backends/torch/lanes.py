"""A lane is where one job's work queues up: on a card, a stream with its captured epoch."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

from egnas.core.steps import Steps

Epoch = Callable[[], None]
# Once PyTorch holds this share of a card without using it, the memory is given back.
IDLE_SHARE = 0.125


class Lane:
    """This one does all at once, as Triton's interpreter does."""

    def active(self) -> AbstractContextManager[object]:
        """No job may yield inside this block, or the next one's work would go to its lane."""
        return nullcontext()

    def replayer(self, epoch: Epoch) -> Epoch:
        """Call it on the active lane, after `epoch` has run there once."""
        return epoch

    def drained(self) -> Steps[None]:
        yield

    def clear(self) -> None:
        """Make it ready for the next job."""


class CudaLane(Lane):
    def __init__(self, device: str) -> None:
        self._device, self._stream = device, torch.cuda.Stream(device)
        self._graph: torch.cuda.CUDAGraph | None = None

    @contextmanager
    def active(self) -> Iterator[None]:
        # The stream's block alone would, on its way out, open the first GPU as well.
        with torch.cuda.device(self._device), torch.cuda.stream(self._stream):
            yield

    def replayer(self, epoch: Epoch) -> Epoch:
        # `torch.cuda.graph` would first wait for every other job's stream.
        self._give_back_idle_memory()
        self._graph = torch.cuda.CUDAGraph()
        self._graph.capture_begin()
        try:
            epoch()
        finally:
            self._graph.capture_end()
        return self._graph.replay

    def drained(self) -> Steps[None]:
        yield
        while not self._stream.query():
            yield

    def clear(self) -> None:
        self._stream.synchronize()
        # Left to the garbage collector, it could be freed during a capture, which CUDA forbids.
        if self._graph:
            self._graph.reset()
        self._graph = None
        self._give_back_idle_memory()

    def _give_back_idle_memory(self) -> None:
        """A capture can neither use nor free what is cached. Freeing waits for the whole card."""
        idle = torch.cuda.memory_reserved(self._device) - torch.cuda.memory_allocated(self._device)
        if idle > IDLE_SHARE * card_memory(self._device):
            torch.cuda.empty_cache()


def card_memory(device: str) -> int:
    return torch.cuda.get_device_properties(device).total_memory


@contextmanager
def repeatable_torch() -> Iterator[None]:
    """A user's operator sums over edges in PyTorch, which by default uses atomics for that."""
    before = torch.are_deterministic_algorithms_enabled()
    only_warned = torch.is_deterministic_algorithms_warn_only_enabled()
    torch.use_deterministic_algorithms(True, warn_only=True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(before, warn_only=only_warned)
