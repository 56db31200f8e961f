"""Weight decay drives unused weights towards zero, where x86 arithmetic is many times slower."""

from egnas.backends.cpu.kernels.compiler import kernel
from egnas.backends.cpu.kernels.vectors import flush_denormals


@kernel
def _swap_flushing(flushes: bool) -> bool:
    return bool(flush_denormals(flushes))


class FlushedDenormals:
    """In a `with` block, this thread treats denormal numbers as zero."""

    def __enter__(self) -> None:
        self._before = _swap_flushing(True)

    def __exit__(self, *_: object) -> None:
        _swap_flushing(self._before)
