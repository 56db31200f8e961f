"""When a search has to stop."""

import math
import time
from dataclasses import dataclass, field

# The search leaves this much of the time limit for scoring and writing its results.
CLOSING_SHARE = 0.03
MIN_CLOSING_SECONDS = 1.0
MAX_CLOSING_SHARE = 0.3
# A refit is long where it makes new examples of links, or its networks learn from whole graphs.
REFIT_SHARE, LONG_REFIT_SHARE = 0.15, 0.3
# A short search gives it more, as its last candidates would add less than a whole refit does.
SHORT_REFIT_SHARE, SHORT_REFIT_SECONDS = 0.2, 3.0
# A job that is this long past the deadline is in a very long epoch, and is given up.
GRACE_SECONDS = 1.5
# After an interrupt, the model is made of the finalists that can be run in this time.
INTERRUPTED_CLOSING_SECONDS = 5.0


def refit_share(seconds: float | None, is_long: bool) -> float:
    if is_long:
        return LONG_REFIT_SHARE
    return max(REFIT_SHARE, min(SHORT_REFIT_SHARE, SHORT_REFIT_SECONDS / (seconds or math.inf)))


@dataclass
class Budget:
    seconds: float | None = None
    trials: int | None = None
    # For a resumed run, as long ago as its earlier parts took.
    started: float = field(default_factory=time.monotonic)
    # What scoring and writing are expected to take, where that is known.
    closing_seconds: float = 0.0
    refits: bool = False
    refit_share: float = REFIT_SHARE
    interrupted: bool = False
    converged: bool = False
    # The seconds of its earlier parts, if it had any trial.
    resumed_at: float | None = None

    @property
    def resumed(self) -> bool:
        return self.resumed_at is not None

    @property
    def deadline(self) -> float | None:
        """When training stops, on the clock of `time.monotonic`."""
        return None if self.seconds is None else self.started + self.seconds - self._closing()

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def out_of_time(self) -> bool:
        """Whether training has to stop."""
        is_late = self.deadline is not None and time.monotonic() >= self.deadline
        return self.interrupted or self.converged or is_late

    def waits(self, has_model: bool) -> bool:
        """Whether to wait for running jobs: without a model so far, to the very end."""
        if self.interrupted or self.seconds is None:
            return not self.interrupted
        return self.elapsed() < self.seconds - has_model * self._closing() + GRACE_SECONDS

    def allows(self, job_id: int) -> bool:
        return self.trials is None or job_id < self.trials

    def seconds_to_deliver(self) -> float:
        if self.interrupted:
            return INTERRUPTED_CLOSING_SECONDS
        # In a hurry, a resumed run could replace its model with a worse one.
        return math.inf if self.seconds is None or self.resumed else self.seconds - self.elapsed()

    def refit_deadline(self, seconds_after: float) -> float | None:
        """For a refit that begins now. However late that is, it gets a third of its share."""
        if self.seconds is None or self.resumed:
            return None
        due = self.started + self.seconds - max(seconds_after, MIN_CLOSING_SECONDS)
        return max(due, time.monotonic() + self.refit_share * self.seconds / 3)

    def _closing(self) -> float:
        seconds = self.seconds or 0
        wanted = max(CLOSING_SHARE * min(seconds, 300), MIN_CLOSING_SECONDS, self.closing_seconds)
        refitting = self.refits * self.refit_share * max(seconds - (self.resumed_at or 0), 0)
        return min(wanted, MAX_CLOSING_SHARE * seconds) + refitting
