"""A whole search, from a user's data to a finished run."""

import time
from dataclasses import replace
from typing import Any

from egnas.api.caps import Caps
from egnas.api.delivery import deliver
from egnas.api.progress import PlainProgress, Progress, Status
from egnas.api.run import Run
from egnas.api.settings import Request, Settings, read_request
from egnas.coordinator.budget import Budget
from egnas.coordinator.loop import Coordinator
from egnas.coordinator.standings import FINALISTS, Standings
from egnas.core.errors import EgnasError, InputError
from egnas.core.graph import Floats
from egnas.core.job import Job
from egnas.core.problem import Problem
from egnas.core.profile import Profile
from egnas.data import Dataset, load
from egnas.executors.local import LocalExecutor, default_workers
from egnas.model import baselines
from egnas.store.folder import RunFolder, check_free, new_run
from egnas.strategies.base import Strategy
from egnas.strategies.catalogue import STRATEGIES
from egnas.training import count_parameters, prepare

# The no-graph baseline may take this share of a time limit.
BASELINE_SHARE = 0.05
# With fewer epochs it would say nothing, and even one may overrun the limit.
BASELINE_FEWEST_EPOCHS = 5
ENSEMBLE_FINALISTS = 32


def search(graph: Any = None, **options: Any) -> Run:
    """Find and train the best network for a graph, and write the run's folder.

    `graph` is a name such as "digits", a path, a PyG `Data` or a NetworkX graph. Or give `nodes`
    and `edges`, as paths or DataFrames. The options are those of `egnas search`, with underscores
    for hyphens: `egnas.search(nodes=nodes, edges=edges, label="topic", time="5m")`.
    """
    started = time.monotonic()
    request = read_request(graph, options)
    return run_search(request, Progress() if request.settings.quiet else PlainProgress(), started)


def run_search(request: Request, progress: Progress, started: float) -> Run:
    """The time limit counts from `started`, on the clock of `time.monotonic`."""
    settings = request.settings
    budget = Budget(settings.time, settings.trials, started)
    if settings.out:
        check_free(settings.out)
    dataset = load_and_prepare(request, progress, budget)
    profile = Profile.of(dataset.problem, count_parameters)
    strategy = STRATEGIES[settings.strategy](settings, profile)
    caps = Caps(dataset.problem, settings)
    budget = replace(budget, closing_seconds=_closing_seconds(profile))
    with new_run(settings.out, dataset.summary.name) as folder:
        no_graph = _no_graph_baseline(dataset, profile, settings)
        standings = Standings(
            ENSEMBLE_FINALISTS if settings.strategy == "auto" else FINALISTS,
            lambda trial: caps.admit(trial, folder.weights.load),
        )
        _explore(dataset.problem, strategy, profile, settings, budget, folder, standings, progress)
        if not standings.trials:
            raise _too_short("to train any model")
        folder.journal.sort()
        if not standings.finalists:
            raise _no_finalist(folder, caps)
        if not standings.completed:
            progress.note("The time ran out before any candidate was fully trained; raise --time.")
        return deliver(settings, dataset, standings, caps, no_graph, folder, budget)


def load_and_prepare(request: Request, progress: Progress, budget: Budget | None = None) -> Dataset:
    """Read the data, say what was understood, and get the device ready."""

    def compiling(done: int, total: int) -> None:
        progress.compiling(done, total)
        if budget and budget.is_spent():
            raise _too_short("to compile the kernels, which happens only once")

    dataset = load(request.graph, request.data, request.settings.seed)
    for line in dataset.summary.lines():
        progress.note(line)
    prepare(request.settings.device, compiling)
    return dataset


def _too_short(for_what: str) -> InputError:
    return InputError(f"the time was too short {for_what}; raise --time")


def _no_finalist(folder: RunFolder, caps: Caps) -> EgnasError:
    if caps.latencies:
        least = min(caps.latencies.values())
        return InputError(f"the quickest candidate takes {least:g} ms; raise --max-latency")
    records = folder.journal.records()
    if sizes := [record["parameters"] for record in records if record["status"] != "failed"]:
        return InputError(
            f"the smallest candidate has {min(sizes):,} parameters; raise --max-parameters, "
            "or allow fewer heads and units in a --config file"
        )
    return EgnasError(
        f"all {len(records)} candidates failed ({records[0]['error']}); "
        f"see {folder.journal.path}, and try lower learning rates in a --config file"
    )


def _closing_seconds(profile: Profile) -> float:
    """Running the finalists and writing the predictions both grow with the graph."""
    nodes, edges = profile.whole
    values = nodes * (profile.entries or profile.features / 4)
    return (
        ENSEMBLE_FINALISTS * (edges + values + 10 * nodes) * 5e-8 + nodes * profile.classes * 1e-6
    )


def _no_graph_baseline(dataset: Dataset, profile: Profile, settings: Settings) -> Floats | None:
    if not dataset.encoding.has_own_features:
        return None
    allowance = Budget(settings.time and BASELINE_SHARE * settings.time)
    needed = BASELINE_FEWEST_EPOCHS * profile.epoch_seconds(baselines.PERCEPTRON)
    if allowance.seconds and needed > allowance.seconds:
        return None
    return baselines.without_graph(dataset.problem, settings.seed, allowance.out_of_time)


def _explore(
    problem: Problem,
    strategy: Strategy,
    profile: Profile,
    settings: Settings,
    budget: Budget,
    folder: RunFolder,
    standings: Standings,
    progress: Progress,
) -> None:
    """The search itself. It gets the problem alone, so test labels cannot reach it."""

    def cost(job: Job) -> float:
        return job.epochs * profile.epoch_seconds(job.genome)

    planned = min(filter(None, [strategy.planned, budget.trials]), default=None)
    workers = settings.workers or default_workers(settings.device)
    workers = min(workers, planned or workers)
    began = time.monotonic()
    with LocalExecutor(problem, settings.seed, workers, settings.device, folder.weights) as pool:
        for _ in Coordinator(strategy, pool, folder.journal, budget, cost, standings).run():
            best = max((trial.fitness for trial in standings.finalists), default=None)
            left = _seconds_left(budget, began, standings.trials, planned)
            metric = problem.task.metric
            progress.searching(
                Status(standings.generation, standings.trials, planned, metric, best, left)
            )


def _seconds_left(budget: Budget, began: float, done: int, planned: int | None) -> float:
    estimates = []
    if planned:
        estimates.append((time.monotonic() - began) / done * (planned - done))
    if budget.seconds:
        estimates.append(max(budget.seconds - budget.elapsed(), 0))
    return min(estimates)
