"""One copy of a value's arrays, in a file that every worker maps into its memory."""

import mmap
import pickle
from typing import IO, Any

ALIGNMENT = 64


class Shared:
    """It is small, so it can be sent to a process that has inherited the file's descriptor.

    The file holds raw numbers only. What says how to put them together travels in this object.
    """

    def __init__(self, value: object, file: IO[bytes]) -> None:
        buffers: list[pickle.PickleBuffer] = []
        self._frame = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
        self.descriptor, self._spans = file.fileno(), []
        for buffer in buffers:
            start = file.seek(file.tell() + -file.tell() % ALIGNMENT)
            self._spans.append(slice(start, start + file.write(buffer.raw())))
        file.flush()

    def mapped(self) -> Any:
        memory = memoryview(mmap.mmap(self.descriptor, 0, access=mmap.ACCESS_READ))
        return pickle.loads(self._frame, buffers=[memory[span] for span in self._spans])
