"""The executor's side of the search: every job ends in a result, whatever befalls it."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from egnas.core.job import Job, Result
from egnas.core.memory import MemoryPlan
from egnas.executors.base import Executor, WorkerLostError
from egnas.strategies.base import Trial

ATTEMPTS = 3


class Dispatcher:
    def __init__(self, executor: Executor, plan: MemoryPlan, deadline: float | None = None) -> None:
        self.executor, self._plan, self.deadline = executor, plan, deadline
        # The ids of the jobs that it was given and has not yet returned.
        self.held: set[int] = set()
        self._waiting: deque[Job] = deque()
        self._running: dict[Future[Result], Job] = {}
        self._losses: Counter[int] = Counter()

    @property
    def is_full(self) -> bool:
        return len(self.held) >= self.executor.workers

    def without_deadline(self) -> "Dispatcher":
        return Dispatcher(self.executor, self._plan)

    def add(self, job: Job) -> None:
        self.held.add(job.id)
        self._waiting.append(self._plan.sized(job))
        self._start_waiting()

    def next_trial(self, timeout: float | None = None) -> Trial | None:
        """Nothing if no job ends in that time, or if one has to start again."""
        done = wait(self._running, timeout, FIRST_COMPLETED).done
        if not done:
            return None
        future = done.pop()
        job = self._running.pop(future)
        result = self._result(job, future)
        if result:
            self.held.remove(job.id)
        else:
            self._waiting.appendleft(job)
        self._start_waiting()
        return Trial.of(job, result) if result else None

    def run_all(self, jobs: Iterable[Job]) -> Iterator[Trial]:
        """Yield each trial as it ends."""
        unstarted = deque(jobs)
        while unstarted or self.held:
            if unstarted and not self.is_full:
                self.add(unstarted.popleft())
            elif trial := self.next_trial():
                yield trial

    def _result(self, job: Job, future: Future[Result]) -> Result | None:
        try:
            return future.result()
        except WorkerLostError as error:
            self._losses[job.id] += 1
            if self._losses[job.id] < ATTEMPTS:
                return None
            cause = f"its worker died {ATTEMPTS} times: {error}"
            return Result(job.id, "failed", parameters=self._parameters(job), error=cause)

    def _start_waiting(self) -> None:
        while self._waiting:
            job = self._waiting[0]
            if not self._plan.fits(job.genome):
                future = Future[Result]()
                future.set_result(
                    Result.too_large(job, self._parameters(job), self._plan.shortage(job.genome))
                )
            elif self._has_room_for(job):
                future = self.executor.submit(job, self.deadline)
            else:
                return
            self._running[future] = self._waiting.popleft()

    def _has_room_for(self, job: Job) -> bool:
        def claim(job: Job) -> float:
            # Its estimate may be too low, so a last attempt gets the memory to itself.
            return self.executor.memory if self._losses[job.id] == ATTEMPTS - 1 else job.memory

        claimed = sum(map(claim, [job, *self._running.values()]))
        return not self._running or claimed <= self.executor.memory

    def _parameters(self, job: Job) -> int:
        return self._plan.profile.parameters(job.genome)
