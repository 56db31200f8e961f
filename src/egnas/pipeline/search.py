"""A search, from the data to the delivered model: load, evolve, select, deliver."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from egnas.backends.cpu import threads
from egnas.core.errors import InputError
from egnas.core.job import UNAVAILABLE, Job
from egnas.core.memory import MemoryPlan
from egnas.core.problem import Problem
from egnas.core.profile import Profile
from egnas.data import Dataset
from egnas.data.read.database.schema import as_toml
from egnas.estimators import profile_of, warm_up
from egnas.executors.machine import default_threads
from egnas.pipeline import migration, stored_request
from egnas.pipeline.agenda import Agenda
from egnas.pipeline.budget import Budget, refit_share
from egnas.pipeline.convergence import Convergence
from egnas.pipeline.delivery import Delivery, check_writable, closing_seconds, get_ready
from egnas.pipeline.evidence import with_folds_and_refit
from egnas.pipeline.leaderboard import Leaderboard
from egnas.pipeline.limits import ModelLimits
from egnas.pipeline.loop import Coordinator
from egnas.pipeline.preparation import dispatching, load_and_prepare, with_memory_cap
from egnas.pipeline.progress import Progress, Status
from egnas.pipeline.run import Run
from egnas.pipeline.settings import Request, Settings
from egnas.pipeline.stops import (
    explaining_a_full_disk,
    first_interrupt_ends,
    no_finalist,
    resume_command,
)
from egnas.store.folder import SCHEMA, RunFolder, existing_run, new_run
from egnas.store.journal import Entry
from egnas.strategies.base import Strategy
from egnas.strategies.catalogue import STRATEGIES


def run_search(request: Request, progress: Progress, started: float) -> Run:
    """The time limit counts from `started`, on the clock of `time.monotonic`."""
    request = replace(request, settings=with_memory_cap(request.settings))
    budget = Budget(request.settings.time, request.settings.trial_limit, started)
    with new_run(request.settings.out, request.graph_name) as folder:
        # Already now, so that a run that is killed while it loads can be resumed too.
        stored_request.write(folder, request, budget, dataset=None)
        _check_schema(folder, request)
        dataset = load_and_prepare(request, progress, budget)
        request, dataset = with_folds_and_refit(request, dataset)
        stored_request.write(folder, request, budget, dataset)
        return _search_and_deliver(request.settings, dataset, folder, budget, [], progress)


def resume_search(
    path: Path, graph: Any, options: dict[str, Any], progress: Progress, started: float
) -> Run:
    with existing_run(path) as folder:
        stored = stored_request.read(folder)
        entries = folder.journal.entries()
        spent = max((entry.elapsed for entry in entries), default=0)
        reached = entries[-1].result.id + 1 if entries else 0
        request, budget = stored.continued(graph, options, reached, spent)
        budget.started, budget.resumed_at = started - spent, spent if entries else None
        stored_request.check_files(request)
        check_writable(folder)
        earlier = stored.earlier_encoding(folder, request)
        dataset = load_and_prepare(request, progress, budget, earlier)
        stored.check_data(dataset, request)
        if stored.format == 1:
            request, dataset = migration.with_task_of_format_1(request, dataset)
        request, dataset = with_folds_and_refit(request, dataset)
        stored_request.write(folder, request, budget, dataset)
        folder.journal.tidy()
        progress.note(f"Resuming {path} after {len(entries):,} trial(s).")
        return _search_and_deliver(request.settings, dataset, folder, budget, entries, progress)


def _search_and_deliver(
    settings: Settings,
    dataset: Dataset,
    folder: RunFolder,
    budget: Budget,
    entries: list[Entry],
    progress: Progress,
) -> Run:
    problem = dataset.problem
    if dataset.encoding.layout.has_tables:
        folder.write_schema(as_toml(dataset.encoding.layout.tables))
    profile, limits = profile_of(problem), ModelLimits(problem, settings)
    places = STRATEGIES[settings.strategy].finalists
    leaderboard = Leaderboard(places, limits.hold, STRATEGIES[settings.strategy].repeats)
    budget.closing_seconds = closing_seconds(profile, places, budget)
    budget.refits = bool(settings.refit)
    budget.refit_share = refit_share(budget.seconds, bool(dataset.all_edges or profile.pooled))
    plan = MemoryPlan(profile, settings.memory_cap)
    plan.check_for_room()
    # The strategy and the workers get the problem alone, so test labels cannot reach the search.
    agenda = _agenda(STRATEGIES[settings.strategy].build(settings, profile), profile, budget)
    limits.latencies |= {each.result.id: each.latency_ms for each in entries if each.latency_ms}
    with first_interrupt_ends(budget), explaining_a_full_disk(folder), ExitStack() as workers:
        dispatcher = workers.enter_context(
            dispatching(problem, settings, plan, folder.weights, budget.deadline)
        )
        timed = limits.timing(folder.weights.load)
        coordinator = Coordinator(agenda, dispatcher, folder, budget, leaderboard, timed)
        coordinator.replay(entries, progress.note)
        _evolve(problem, coordinator, budget, leaderboard, progress)
        if not (refits := budget.refits and not budget.interrupted):
            workers.close()
        folder.journal.tidy()
        if budget.interrupted:
            progress.note(f"Stopped. To go on: {resume_command(folder)}")
        if not leaderboard.finalists:
            raise KeyboardInterrupt if budget.interrupted else no_finalist(folder)
        if not leaderboard.completed:
            progress.note("The time ran out before any candidate was fully trained; raise --time.")
        with threads.allowing(cache(partial(default_threads, settings.workers))):
            delivery = Delivery(
                settings, dataset, profile, leaderboard, limits, folder, budget, refits
            )
            if refits:
                delivery.refit(dispatcher)
                workers.close()
            return delivery.write()


def _check_schema(folder: RunFolder, request: Request) -> None:
    path, given = folder.path / SCHEMA, request.data.schema
    is_given = given and Path(given).expanduser().resolve() == path.resolve()
    if request.data.tables is not None and path.exists() and not is_given:
        raise InputError(
            f"a run would overwrite {path}; give it as --schema, or --out a new folder"
        )


def _agenda(strategy: Strategy, profile: Profile, budget: Budget) -> Agenda:
    def cost(job: Job) -> float:
        return job.epochs * profile.epoch_seconds(job.genome)

    return Agenda(strategy, cost, budget.seconds is not None, profile.adapted)


def _evolve(
    problem: Problem,
    coordinator: Coordinator,
    budget: Budget,
    leaderboard: Leaderboard,
    progress: Progress,
) -> None:
    if problem.folds > 1:
        progress.note(f"Each candidate is scored out of {problem.folds} folds.")
    progress.note("Validation scores choose the model, so they are optimistic.")
    began, metric, convergence = time.monotonic(), problem.task.metric, Convergence()
    noted: set[str] = set()
    with ThreadPoolExecutor(1) as background:
        # This process is idle now, and will be short of time when it delivers.
        background.submit(get_ready, problem)
        for done, trial in enumerate(coordinator.run(), start=1):
            background.submit(warm_up, trial.job.genome)
            fittest = max(leaderboard.finalists, key=lambda each: each.fitness, default=None)
            best = fittest.result.score if fittest else None
            left = _seconds_left(budget, (time.monotonic() - began) / done, leaderboard.trials)
            counts = leaderboard.generation, leaderboard.trials, budget.trials
            progress.searching(Status(*counts, metric, best, left, problem.folds > 1))
            if (error := trial.result.error or "").startswith(UNAVAILABLE) and error not in noted:
                noted.add(error)
                progress.note(f"Note: {error}.")
            convergence.add(trial.result)
            # Whoever asks for a number of trials gets them.
            if convergence.is_reached and not budget.trials and not budget.out_of_time():
                budget.converged = True
                progress.note("The search has converged: its later half gained next to nothing.")


def _seconds_left(budget: Budget, seconds_per_trial: float, done: int) -> float:
    estimates = []
    if budget.trials:
        estimates.append(seconds_per_trial * (budget.trials - done))
    if budget.seconds:
        estimates.append(max(budget.seconds - budget.elapsed(), 0))
    return min(estimates)
