"""How the command line shows progress."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from egnas.pipeline.progress import PlainProgress, Progress


class LiveProgress(PlainProgress):
    """One line that redraws itself, below the notes."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner

        super().__init__()
        self._spinner = Spinner("dots")
        self._live = Live(
            self._spinner, console=Console(stderr=True), transient=True, redirect_stdout=False
        )

    def compiling(self, done: int, total: int) -> None:
        super().compiling(done, total)
        if done == total:
            self.close()

    def close(self) -> None:
        self._live.stop()

    def _now_and_then(self, line: str, is_due: bool) -> None:
        from rich.text import Text

        self._spinner.update(text=Text(line))
        self._live.start(refresh=True)


@contextmanager
def showing_progress(quiet: bool) -> Iterator[Progress]:
    if quiet:
        yield Progress()
    elif not sys.stderr.isatty():
        yield PlainProgress()
    else:
        progress = LiveProgress()
        try:
            yield progress
        finally:
            progress.close()
