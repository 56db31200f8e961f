"""The contract between a strategy and the search loop."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

from egnas.core.job import Job, Result


class Strategy(Protocol):
    """The loop asks until it gets nothing, tells the next result in id order, and repeats.

    So a strategy meets the same sequence of calls however many workers there are. The search is
    over at its budget's end, or when it has nothing to ask although every result was told.
    """

    # Under a time limit a strategy may give up that sameness to keep every worker busy. It is
    # then told each result at once, and asked only when a worker is free.
    any_order: bool

    def ask(self) -> list[Job]:
        """The next batch, with ids that count up from 0, or nothing while it awaits results."""

    def tell(self, result: Result) -> None: ...

    def needed(self) -> set[int]:
        """The told jobs whose weights a later job may start from."""


@dataclass(frozen=True)
class Trial:
    """A job that has ended."""

    job: Job
    result: Result

    @classmethod
    def of(cls, job: Job, result: Result) -> Self:
        """A supernet's job is known by the genome that it went on to train."""
        return cls(replace(job, genome=result.chosen) if result.chosen else job, result)

    @property
    def id(self) -> int:
        return self.job.id

    @property
    def failed(self) -> bool:
        return not self.result.has_weights

    @property
    def fitness(self) -> float:
        """From 0 to 1, and higher is better."""
        result = self.result
        return max((result.score if result.fitness is None else result.fitness) or 0.0, 0.0)

    def merit(self) -> tuple[bool, float, float, int]:
        """Larger is better. Scores often tie, so the lower loss decides, and then the lower id."""
        result = self.result
        merit = self.fitness if result.merit is None else result.merit
        return not self.failed, merit, -(result.loss or 0.0), -self.id
