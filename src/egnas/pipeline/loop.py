"""Ask, dispatch, tell, journal. A resumed run first plays its journal back."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from egnas.core.errors import EgnasError, InputError
from egnas.core.job import Job
from egnas.pipeline.agenda import Agenda
from egnas.pipeline.budget import Budget
from egnas.pipeline.dispatcher import Dispatcher
from egnas.pipeline.leaderboard import Leaderboard
from egnas.store.folder import RunFolder
from egnas.store.journal import Entry, Turn
from egnas.strategies.base import Trial

# How soon an interrupt or the end of the time is noticed.
POLL_SECONDS = 0.1
# A search whose first so many candidates all fail would only go on failing.
HOPELESS_TRIALS = 200


class Coordinator:
    """Runs a strategy to its end or its budget's. The folder keeps the finalists' weights."""

    def __init__(
        self,
        agenda: Agenda,
        dispatcher: Dispatcher,
        folder: RunFolder,
        budget: Budget,
        leaderboard: Leaderboard,
        latency: Callable[[Trial], float | None] = lambda _: None,
    ) -> None:
        self._agenda, self._dispatcher, self._folder = agenda, dispatcher, folder
        self._budget, self._leaderboard, self._latency = budget, leaderboard, latency
        self._with_weights: set[int] = set()

    def replay(self, entries: list[Entry], note: Callable[[str], None]) -> None:
        """Bring the strategy, the leaderboard and the weights to where the journal ends."""
        agenda, trials = self._agenda, {}
        for entry in sorted(entries, key=lambda entry: (entry.turn, entry.result.id)):
            while entry.turn and agenda.asked < entry.turn.asked and agenda.ask():
                pass
            job = agenda.open.get(entry.result.id)
            if not job or (job.genome != entry.genome and not job.supernet_epochs):
                raise InputError(
                    f"{self._folder.journal.path}: trial {entry.result.id} does not follow from "
                    "the run's settings; resume with the versions of egnas and NumPy that began it"
                )
            trials[job.id] = Trial.of(job, entry.result)
            agenda.settle(entry.result)
            self._leaderboard.add(trials[job.id], entry.latency_ms)
        store = self._folder.weights
        self._with_weights = set(filter(store.is_whole, store.job_ids() & trials.keys()))
        store.delete(store.job_ids() - self._with_weights)
        self._restore_weights(trials, note)
        self._forget_unneeded_weights()

    def run(self) -> Iterator[Trial]:
        """Yield each trial as it ends."""
        agenda, leaderboard = self._agenda, self._leaderboard
        self._dispatch()
        while self._dispatcher.held and self._budget.waits(has_model=bool(leaderboard.finalists)):
            if not (trial := self._dispatcher.next_trial(POLL_SECONDS)):
                continue
            turn = Turn(agenda.told, agenda.asked) if agenda.any_order else None
            agenda.settle(trial.result)
            # The worker gets its next job first, so that it does not wait for the disk.
            self._dispatch()
            self._record(trial, turn)
            self._forget_unneeded_weights()
            yield trial

    def _dispatch(self) -> None:
        agenda, dispatcher = self._agenda, self._dispatcher
        if agenda.told >= HOPELESS_TRIALS and not agenda.has_told_a_success:
            return
        while not dispatcher.is_full:
            has_begun = dispatcher.held or agenda.asked > len(agenda.open)
            if has_begun and self._budget.out_of_time():
                return
            if job := self._next_job():
                dispatcher.add(job)
            elif not (agenda.any_order and self._budget.allows(agenda.asked) and agenda.ask()):
                return

    def _next_job(self) -> Job | None:
        unstarted = (
            job for job in self._agenda.open.values() if job.id not in self._dispatcher.held
        )
        return next((job for job in unstarted if self._budget.allows(job.id)), None)

    def _record(self, trial: Trial, turn: Turn | None) -> None:
        """The weights reach the disk before the line that speaks of them."""
        latency = None
        if not trial.failed:
            self._with_weights.add(trial.id)
            self._folder.weights.sync(trial.id)
            latency = self._latency(trial)
        self._folder.journal.append(trial, self._budget.elapsed(), turn, latency)
        self._leaderboard.add(trial, latency)

    def _needed_weights(self) -> set[int]:
        return self._agenda.needed() | {trial.id for trial in self._leaderboard.finalists}

    def _forget_unneeded_weights(self) -> None:
        unneeded = self._with_weights - self._needed_weights()
        self._dispatcher.executor.forget(unneeded)
        self._with_weights -= unneeded

    def _restore_weights(self, trials: dict[int, Trial], note: Callable[[str], None]) -> None:
        """Weights that were deleted come back the same when their jobs run again."""
        missing = self._needed_weights() - self._with_weights
        for job_id in sorted(trials, reverse=True):
            if job_id in missing:
                missing |= trials[job_id].job.donor_ids - self._with_weights
        if missing:
            note(f"Training {len(missing):,} candidate(s) again, as their weights are gone.")
        dispatcher = self._dispatcher.without_deadline()
        while missing:
            ready = [trials[at] for at in missing if not trials[at].job.donor_ids & missing]
            jobs = (
                replace(each.job, epochs=each.result.epochs, supernet_epochs=0) for each in ready
            )
            for trial in dispatcher.run_all(jobs):
                if self._budget.interrupted:
                    raise KeyboardInterrupt
                if trial.failed:
                    raise EgnasError(f"trial {trial.id} failed this time: {trial.result.error}")
                self._folder.weights.sync(trial.id)
                self._with_weights.add(trial.id)
                missing.remove(trial.id)
