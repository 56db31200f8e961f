"""Streams and graphs that behave as CUDA's do, on the CPU's tensors."""

from contextlib import contextmanager, nullcontext

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from egnas.backends.torch import card, lanes
from egnas.backends.torch.kernels.launch import Kernel

MEMORY = 1000


class Stream:
    def __init__(self, _device):
        self._queries = 0

    def query(self):
        self._queries += 1
        return self._queries % 2 == 0

    def synchronize(self):
        pass


class Graph(TorchDispatchMode):
    """A capture changes no tensor. A replay runs none of the captured Python, only its launches."""

    def __init__(self, cuda):
        super().__init__()
        self._cuda, self._stream, self.launches = cuda, cuda.current, []

    def capture_begin(self):
        assert self._stream and not self._cuda.capturing
        self._cuda.capturing = self
        self.__enter__()

    def capture_end(self):
        self.__exit__(None, None, None)
        self._cuda.capturing = None

    def __torch_dispatch__(self, function, types, given=(), named=None):
        named = named or {}
        if function._schema.is_mutable and torch.Tag.inplace_view not in function.tags:
            self.launches.append(lambda: function(*given, **named))
            return given[0]
        results = function(*given, **named)

        def again():
            fresh = tree_leaves(function(*given, **named))
            for target, values in zip(tree_leaves(results), fresh, strict=True):
                target.data.copy_(values)

        if not function.is_view and torch.Tag.inplace_view not in function.tags:
            self.launches.append(again)
        return results

    @torch.no_grad()
    def replay(self):
        assert self._cuda.current is self._stream
        self._cuda.replays += 1
        for launch in self.launches:
            launch()

    def reset(self):
        assert not self._cuda.capturing
        self.launches = None


class MockCuda:
    def __init__(self, monkeypatch):
        self.current, self.capturing, self.replays, self.used = None, None, 0, set()
        launch = Kernel.__call__

        def launch_or_capture(*given, **named):
            assert self.current, "a kernel went to the default stream"
            if self.capturing:
                self.capturing.launches.append(lambda: launch(*given, **named))
            else:
                launch(*given, **named)

        monkeypatch.setattr(Kernel, "__call__", launch_or_capture)
        monkeypatch.setattr(card, "is_cuda", lambda _: True)
        for module in (card, lanes):
            monkeypatch.setattr(module, "card_memory", lambda _: MEMORY)
        parts = {"Stream": Stream, "stream": self._on, "CUDAGraph": lambda: Graph(self)}
        parts |= dict.fromkeys(["memory_reserved", "memory_allocated"], lambda _: 0)
        parts["device"] = nullcontext
        for name, part in parts.items():
            monkeypatch.setattr(torch.cuda, name, part)

    @contextmanager
    def _on(self, stream):
        assert not self.current, "a job yielded with its stream active"
        self.current = stream
        self.used.add(stream)
        try:
            yield
        finally:
            self.current = None
