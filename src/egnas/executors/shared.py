"""One copy of a value's arrays, in a file that every worker maps into its memory."""

import mmap
import pickle
from pathlib import Path
from typing import Any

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
