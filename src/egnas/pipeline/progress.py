"""Telling the user how the work goes, on standard error."""

import sys
import time
from dataclasses import dataclass

from egnas.options import with_keywords

SECONDS_BETWEEN_LINES = 5.0


@dataclass(frozen=True)
class Status:
    generation: int
    trials: int
    # None: as many as the time allows.
    planned: int | None
    metric: str
    best: float | None
    seconds_left: float
    has_folds: bool = False

    def __str__(self) -> str:
        trials = f"{self.trials}/{self.planned}" if self.planned else self.trials
        best = "none yet" if self.best is None else f"{self.best:.4f}"
        judged = "out-of-fold" if self.has_folds else "validation"
        minutes, seconds = divmod(round(self.seconds_left), 60)
        return (
            f"generation {self.generation}  trials {trials}  "
            f"best {judged} {self.metric} {best}  {minutes}:{seconds:02} left"
        )


class Progress:
    """Says nothing. Subclasses show what they are told."""

    def note(self, line: str) -> None: ...

    def compiling(self, done: int, total: int) -> None: ...

    def searching(self, status: Status) -> None: ...

    def scoring(self, line: str) -> None: ...


class PlainProgress(Progress):
    """Whole lines, few enough for a log file or a notebook."""

    def __init__(self) -> None:
        self._last_line, self._searches = time.monotonic(), False

    def note(self, line: str) -> None:
        print(printable(line), file=sys.stderr, flush=True)

    def compiling(self, done: int, total: int) -> None:
        if done == 1:
            self.note("Compiling the kernels for this machine; later runs reuse them.")
        self._now_and_then(f"compiling {done}/{total}", is_due=False)

    def searching(self, status: Status) -> None:
        self._now_and_then(
            str(status), is_due=status.trials == status.planned or not self._searches
        )
        self._searches = True

    def scoring(self, line: str) -> None:
        self._now_and_then(line, is_due=False)

    def _now_and_then(self, line: str, is_due: bool) -> None:
        if is_due or time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            self.note(line)


class PythonProgress(PlainProgress):
    def note(self, line: str) -> None:
        super().note(with_keywords(line))


def printable(text: str) -> str:
    """Spell out control characters, so that names from a user's file cannot drive a terminal."""
    return "".join(
        char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text
    )
