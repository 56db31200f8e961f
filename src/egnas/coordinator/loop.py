"""Ask, dispatch, journal, tell."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from egnas.coordinator.budget import Budget
from egnas.coordinator.standings import Standings
from egnas.core.job import Job, Result
from egnas.executors.base import Executor
from egnas.store.journal import Journal
from egnas.strategies.base import Strategy, Trial


class Coordinator:
    """Runs a strategy to its end or its budget's. The executor keeps the finalists' weights."""

    def __init__(
        self,
        strategy: Strategy,
        executor: Executor,
        journal: Journal,
        budget: Budget,
        cost: Callable[[Job], float],
        standings: Standings,
    ) -> None:
        self.standings = standings
        self._strategy = strategy
        self._executor = executor
        self._journal = journal
        self._budget = budget
        self._cost = cost
        self._asked = 0
        self._told = 0
        self._waiting: deque[Job] = deque()
        self._running: dict[Future[Result], Job] = {}
        # Results that arrived before one with a lower id.
        self._untold: dict[int, Result] = {}
        self._with_weights: set[int] = set()

    def run(self) -> Iterator[Trial]:
        """Yield each trial as it ends."""
        self._ask()
        self._dispatch()
        while self._running:
            patience = self._budget.patience(has_model=bool(self.standings.finalists))
            done = wait(self._running, patience, FIRST_COMPLETED).done
            if not done:
                return
            future = done.pop()
            trial = Trial(self._running.pop(future), future.result())
            self._record(trial)
            self._tell()
            self._dispatch()
            self._forget_unneeded_weights()
            yield trial

    def _ask(self) -> None:
        while self._wants_jobs() and (batch := self._strategy.ask()):
            # The costliest go first, so that no worker is left alone with a long job at the end.
            # But a time limit may end the very first batch, which should then have some results.
            cheapest_first = self._asked == 0 and self._budget.seconds is not None
            allowed = [job for job in batch if self._budget.allows(job.id)]
            self._waiting += sorted(allowed, key=self._cost, reverse=not cheapest_first)
            self._asked += len(batch)

    def _wants_jobs(self) -> bool:
        is_busy = len(self._waiting) + len(self._running) >= self._executor.workers
        return self._budget.allows(self._asked) and not (self._strategy.any_order and is_busy)

    def _dispatch(self) -> None:
        while self._waiting and len(self._running) < self._executor.workers:
            has_begun = self._running or self.standings.trials
            if has_begun and self._budget.out_of_time():
                return
            job = self._waiting.popleft()
            self._running[self._executor.submit(job, self._budget.deadline)] = job

    def _record(self, trial: Trial) -> None:
        self._journal.append(trial, self._budget.elapsed())
        self.standings.add(trial)
        self._untold[trial.id] = trial.result
        if not trial.failed:
            self._with_weights.add(trial.id)

    def _tell(self) -> None:
        # Asking after every single result makes the strategy's calls independent of timing.
        while self._untold and (self._strategy.any_order or self._told in self._untold):
            self._strategy.tell(self._untold.pop(min(self._untold)))
            self._told += 1
            self._ask()

    def _forget_unneeded_weights(self) -> None:
        unneeded = self._with_weights.difference(
            self._strategy.needed(),
            self._untold,
            (trial.id for trial in self.standings.finalists),
            (donor for job in (*self._waiting, *self._running.values()) for donor in job.donors),
        )
        self._executor.forget(unneeded)
        self._with_weights -= unneeded
