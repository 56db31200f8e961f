"""A whole search, from a user's data to a finished run."""

import time
from collections.abc import Callable
from typing import Any

from egnas.api.delivery import deliver
from egnas.api.progress import PlainProgress, Progress, Status
from egnas.api.run import Run
from egnas.api.settings import Request, Settings, read_request
from egnas.coordinator.budget import Budget
from egnas.coordinator.loop import Coordinator
from egnas.coordinator.standings import Standings
from egnas.core.errors import EgnasError
from egnas.core.graph import Floats
from egnas.core.job import Job
from egnas.core.problem import Problem
from egnas.data import Dataset, load
from egnas.executors.local import LocalExecutor, default_workers
from egnas.model import baselines
from egnas.store.folder import RunFolder, check_free, new_run
from egnas.strategies.catalogue import STRATEGIES
from egnas.training import count_parameters, prepare

# The no-graph baseline may take this share of a time limit.
BASELINE_SHARE = 0.1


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
    dataset = load_and_prepare(request, progress)
    with new_run(settings.out, dataset.summary.name) as folder:
        no_graph = _no_graph_baseline(dataset, settings)
        standings = _explore(dataset.problem, settings, budget, folder, progress)
        folder.journal.sort()
        if not standings.finalists:
            raise EgnasError(
                f"all {standings.trials} candidates failed ({folder.journal.records()[0]['error']})"
                f"; see {folder.journal.path}, and try lower learning rates in a --config file"
            )
        if not standings.completed:
            progress.note("The time ran out before any candidate was fully trained; raise --time.")
        return deliver(settings, dataset, standings, no_graph, folder, budget)


def load_and_prepare(request: Request, progress: Progress) -> Dataset:
    """Read the data, say what was understood, and get the device ready."""
    dataset = load(request.graph, request.data, request.settings.seed)
    for line in dataset.summary.lines():
        progress.note(line)
    prepare(request.settings.device, progress.compiling)
    return dataset


def _no_graph_baseline(dataset: Dataset, settings: Settings) -> Floats | None:
    if not dataset.encoding.has_own_features:
        return None
    allowance = Budget(settings.time and BASELINE_SHARE * settings.time)
    return baselines.without_graph(dataset.problem, settings.seed, allowance.out_of_time)


def _explore(
    problem: Problem, settings: Settings, budget: Budget, folder: RunFolder, progress: Progress
) -> Standings:
    """The search itself. It gets the problem alone, so test labels cannot reach it."""
    strategy = STRATEGIES[settings.strategy](settings)
    planned = min(filter(None, [strategy.planned, budget.trials]), default=None)
    workers = settings.workers or default_workers(settings.device)
    workers = min(workers, planned or workers)
    began = time.monotonic()
    with LocalExecutor(problem, settings.seed, workers, settings.device, folder.weights) as pool:
        coordinator = Coordinator(strategy, pool, folder.journal, budget, _cost_on(problem))
        standings = coordinator.standings
        for _ in coordinator.run():
            best = standings.finalists[0].fitness if standings.finalists else None
            left = _seconds_left(budget, began, standings.trials, planned)
            metric = problem.task.metric
            progress.searching(
                Status(standings.generation, standings.trials, planned, metric, best, left)
            )
    return standings


def _cost_on(problem: Problem) -> Callable[[Job], float]:
    """A rough measure, good enough to put jobs in order."""
    features, classes = problem.graph.width, problem.task.classes
    return lambda job: job.epochs * count_parameters(job.genome, features, classes)


def _seconds_left(budget: Budget, began: float, done: int, planned: int | None) -> float:
    estimates = []
    if planned:
        estimates.append((time.monotonic() - began) / done * (planned - done))
    if budget.seconds:
        estimates.append(max(budget.seconds - budget.elapsed(), 0))
    return min(estimates)
