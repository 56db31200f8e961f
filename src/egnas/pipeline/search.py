"""A search from where its journal ends to the delivered model."""

import shlex
import signal
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from egnas.core.errors import EgnasError, InputError
from egnas.core.job import Job
from egnas.core.memory import MemoryPlan
from egnas.core.problem import Problem
from egnas.core.profile import Profile
from egnas.data import Dataset
from egnas.estimators.network import profile_of, warm_up
from egnas.pipeline.agenda import Agenda
from egnas.pipeline.budget import Budget
from egnas.pipeline.delivery import closing_seconds, deliver
from egnas.pipeline.leaderboard import FINALISTS, Leaderboard
from egnas.pipeline.limits import ModelLimits
from egnas.pipeline.loop import Coordinator
from egnas.pipeline.preparation import dispatching, too_short
from egnas.pipeline.progress import Progress, Status
from egnas.pipeline.run import Run
from egnas.pipeline.settings import Settings
from egnas.store.files import NO_ROOM
from egnas.store.folder import RunFolder
from egnas.store.journal import Entry
from egnas.strategies.catalogue import STRATEGIES

ENSEMBLE_FINALISTS = 32


def conduct(
    settings: Settings,
    dataset: Dataset,
    folder: RunFolder,
    budget: Budget,
    entries: list[Entry],
    progress: Progress,
) -> Run:
    problem = dataset.problem
    profile, limits = profile_of(problem), ModelLimits(problem, settings)
    places = ENSEMBLE_FINALISTS if settings.strategy == "auto" else FINALISTS
    leaderboard = Leaderboard(places, limits.hold, STRATEGIES[settings.strategy].repeats)
    budget.closing_seconds = closing_seconds(profile, places, budget)
    with _first_interrupt_ends(budget), _explaining_a_full_disk(folder):
        _explore(problem, profile, settings, folder, budget, entries, leaderboard, limits, progress)
        folder.journal.tidy()
        if budget.interrupted:
            progress.note(f"Stopped. To go on: {_resume_command(folder)}")
        if not leaderboard.finalists:
            raise KeyboardInterrupt if budget.interrupted else _no_finalist(folder)
        if not leaderboard.completed:
            progress.note("The time ran out before any candidate was fully trained; raise --time.")
        return deliver(settings, dataset, profile, leaderboard, limits, folder, budget)


def _explore(
    problem: Problem,
    profile: Profile,
    settings: Settings,
    folder: RunFolder,
    budget: Budget,
    entries: list[Entry],
    leaderboard: Leaderboard,
    limits: ModelLimits,
    progress: Progress,
) -> None:
    """The search itself. It gets the problem alone, so test labels cannot reach it."""

    def cost(job: Job) -> float:
        return job.epochs * profile.epoch_seconds(job.genome)

    plan = MemoryPlan(profile, settings.memory_cap)
    plan.check_for_room()
    strategy = STRATEGIES[settings.strategy].build(settings, profile)
    agenda = Agenda(strategy, cost, is_timed=budget.seconds is not None)
    limits.latencies |= {each.result.id: each.latency_ms for each in entries if each.latency_ms}
    with (
        ThreadPoolExecutor(1) as background,
        dispatching(problem, settings, plan, folder.weights, budget.deadline) as dispatcher,
    ):
        timed = limits.timing(folder.weights.load)
        coordinator = Coordinator(agenda, dispatcher, folder, budget, leaderboard, timed)
        coordinator.replay(entries, progress.note)
        progress.note("Validation scores choose the model, so they are optimistic.")
        began, metric = time.monotonic(), problem.task.metric
        for done, trial in enumerate(coordinator.run(), start=1):
            # This process is idle now, and will be short of time when it delivers.
            background.submit(warm_up, trial.job.genome)
            best = max((each.fitness for each in leaderboard.finalists), default=None)
            left = _seconds_left(budget, (time.monotonic() - began) / done, leaderboard.trials)
            progress.searching(
                Status(
                    leaderboard.generation, leaderboard.trials, budget.trials, metric, best, left
                )
            )


def _seconds_left(budget: Budget, seconds_per_trial: float, done: int) -> float:
    estimates = []
    if budget.trials:
        estimates.append(seconds_per_trial * (budget.trials - done))
    if budget.seconds:
        estimates.append(max(budget.seconds - budget.elapsed(), 0))
    return min(estimates)


@contextmanager
def _first_interrupt_ends(budget: Budget) -> Iterator[None]:
    """The first Ctrl-C ends the search at a clean point. A second one raises as usual."""

    def interrupt(*_: object) -> None:
        budget.interrupted = True
        signal.signal(signal.SIGINT, before)

    before = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(before):
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def _explaining_a_full_disk(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        remedy = f"make room, then go on with: {_resume_command(folder)}"
        place = error.filename or folder.path
        raise OSError(f"{place}: {error.strerror}; {remedy}") from None


def _resume_command(folder: RunFolder) -> str:
    return shlex.join(["egnas", "resume", str(folder.path)])


def _no_finalist(folder: RunFolder) -> EgnasError:
    records = folder.journal.records()
    if not records:
        return too_short("to train any model")
    trained = [record for record in records if record["score"] is not None]
    if latencies := [record["latency_ms"] for record in trained if record["latency_ms"]]:
        return InputError(
            f"the quickest candidate takes {min(latencies):g} ms; raise --max-latency"
        )
    if trained:
        return InputError(
            f"the smallest candidate has {min(each['parameters'] for each in trained):,} "
            "parameters; raise --max-parameters, or allow fewer heads and units in a --config file"
        )
    kinds = Counter(record["error"].partition(":")[0] for record in records)
    kind = kinds.most_common(1)[0][0]
    alike = (record for record in records if record["error"].startswith(kind))
    example = min(alike, key=lambda record: record["parameters"])["error"]
    remedy = "try lower learning rates" if kind == "diverged" else "allow more memory"
    return EgnasError(
        f"all {len(records)} candidates failed ({example}); "
        f"see {folder.journal.path}, and {remedy} in a new search"
    )
