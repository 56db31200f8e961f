"""When a search has to stop."""

import time
from dataclasses import dataclass, field

# The search leaves this much of the time limit for scoring and writing its results.
CLOSING_SHARE = 0.05
MAX_CLOSING_SECONDS = 10.0


@dataclass(frozen=True)
class Budget:
    seconds: float | None = None
    trials: int | None = None
    started: float = field(default_factory=time.monotonic)

    @property
    def deadline(self) -> float | None:
        """When training stops, on the clock of `time.monotonic`."""
        if self.seconds is None:
            return None
        return self.started + self.seconds - min(CLOSING_SHARE * self.seconds, MAX_CLOSING_SECONDS)

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def out_of_time(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline

    def allows(self, job_id: int) -> bool:
        return self.trials is None or job_id < self.trials
