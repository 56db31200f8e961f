"""A strategy's side of the search: the jobs it has asked for, and the results it is yet to hear."""

from collections.abc import Callable
from dataclasses import replace

from egnas.core.genome import Genome
from egnas.core.job import Job, Result
from egnas.strategies.base import Strategy


class Agenda:
    """It knows no limit, so a run that ends at one can later go on as if there had been none."""

    def __init__(
        self,
        strategy: Strategy,
        cost: Callable[[Job], float],
        is_timed: bool,
        adapted: Callable[[Genome], Genome] = lambda genome: genome,
    ) -> None:
        """See `Profile.adapted`."""
        self._adapted = adapted
        self.any_order = strategy.any_order
        self.asked = self.told = 0
        self.has_told_a_success = False
        # Jobs that have not ended, in the order in which they should start.
        self.open: dict[int, Job] = {}
        self._strategy, self._cost, self._is_timed = strategy, cost, is_timed
        # Results that arrived before one with a lower id.
        self._untold: dict[int, Result] = {}
        self._ask_ahead()

    def ask(self) -> bool:
        """Whether the strategy had more jobs."""
        batch = [replace(job, genome=self._adapted(job.genome)) for job in self._strategy.ask()]
        # The costliest go first, so that no worker is left alone with a long job at the end.
        # But a time limit may end the very first batch, which should then have some results.
        cheapest_first = self._is_timed and not self.asked
        ordered = sorted(batch, key=self._cost, reverse=not cheapest_first)
        self.open |= {job.id: job for job in ordered}
        self.asked += len(batch)
        return bool(batch)

    def settle(self, result: Result) -> None:
        del self.open[result.id]
        self._untold[result.id] = result
        # Asking after every single result makes the strategy's calls independent of timing.
        while self._untold and (self.any_order or self.told in self._untold):
            due = self._untold.pop(min(self._untold))
            self._strategy.tell(due)
            self.told += 1
            self.has_told_a_success |= due.has_weights
            self._ask_ahead()

    def needed(self) -> set[int]:
        """The ended jobs whose weights a later one may start from."""
        untold = (job_id for job_id, result in self._untold.items() if result.has_weights)
        donors = (donor for job in self.open.values() for donor in job.donor_ids)
        return {*self._strategy.needed(), *untold, *donors}

    def _ask_ahead(self) -> None:
        while not self.any_order and self.ask():
            pass
