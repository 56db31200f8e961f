"""What every worker maps into its memory: one copy of a value's arrays, and a count."""

import mmap
import pickle
from pathlib import Path
from typing import Any, Self

ALIGNMENT = 64


class Shared:
    """It is small, so it can be sent to another process.

    The file holds raw numbers only. What says how to put them together travels in this object.
    """

    def __init__(self, value: object, path: Path) -> None:
        buffers: list[pickle.PickleBuffer] = []
        self._frame = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        self.path, self._spans = path, []
        with path.open("wb") as file:
            for buffer in buffers:
                start = file.seek(file.tell() + -file.tell() % ALIGNMENT)
                self._spans.append(slice(start, start + file.write(buffer.raw())))

    def mapped(self) -> Any:
        with self.path.open("rb") as file:
            memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        return pickle.loads(self._frame, buffers=[memory[span] for span in self._spans])


class SharedCount:
    """A number up to 255, which starts as 1 and is the same in every process that opens it."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            path.write_bytes(b"\1")
        with path.open("r+b") as file:
            self._memory = mmap.mmap(file.fileno(), 1)

    def get(self) -> int:
        return self._memory[0]

    def set(self, count: int) -> None:
        self._memory[0] = min(count, 255)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._memory.close()
