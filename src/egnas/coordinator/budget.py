"""When a search has to stop."""

import time
from dataclasses import dataclass, field

# The search leaves this much of the time limit for scoring and writing its results.
CLOSING_SHARE = 0.03
MIN_CLOSING_SECONDS = 1.0
MAX_CLOSING_SHARE = 0.3
# A job that is this long past the deadline is in a very long epoch, and is given up.
GRACE_SECONDS = 1.5


@dataclass(frozen=True)
class Budget:
    seconds: float | None = None
    trials: int | None = None
    started: float = field(default_factory=time.monotonic)
    # What scoring and writing are expected to take, where that is known.
    closing_seconds: float = 0.0

    @property
    def deadline(self) -> float | None:
        """When training stops, on the clock of `time.monotonic`."""
        if self.seconds is None:
            return None
        closing = max(
            CLOSING_SHARE * min(self.seconds, 300), MIN_CLOSING_SECONDS, self.closing_seconds
        )
        return self.started + self.seconds - min(closing, MAX_CLOSING_SHARE * self.seconds)

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def out_of_time(self) -> bool:
        """Whether training has to stop."""
        return self.deadline is not None and time.monotonic() >= self.deadline

    def is_spent(self) -> bool:
        """Whether the whole time limit has passed."""
        return self.seconds is not None and self.elapsed() >= self.seconds

    def patience(self, has_model: bool) -> float | None:
        """How long to wait for running jobs: without a model so far, to the very end."""
        if self.deadline is None or self.seconds is None:
            return None
        end = self.deadline if has_model else self.started + self.seconds
        return max(end + GRACE_SECONDS - time.monotonic(), 0)

    def allows(self, job_id: int) -> bool:
        return self.trials is None or job_id < self.trials
