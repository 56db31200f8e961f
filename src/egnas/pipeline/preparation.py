"""What a search and a plain training both need first: data, kernels and workers."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec

import cloudpickle
from threadpoolctl import threadpool_limits

from egnas.backends.cpu.kernels.ahead import compile_kernels
from egnas.backends.cpu.kernels.cache import cache_folder
from egnas.backends.devices import check_device
from egnas.backends.plugins import ADDITIONS
from egnas.core.devices import is_cuda
from egnas.core.errors import InputError
from egnas.core.memory import MemoryPlan
from egnas.core.problem import Problem
from egnas.data import Dataset, Encoding, load
from egnas.data.links.loading import with_pair_features
from egnas.data.summary import without_control_codes
from egnas.executors import machine
from egnas.executors.base import Executor, Setup
from egnas.executors.cluster.executor import RAY_PROCESSES, Capacity, RayExecutor, callers_cluster
from egnas.executors.local import LocalExecutor
from egnas.pipeline.budget import Budget
from egnas.pipeline.dispatcher import Dispatcher
from egnas.pipeline.progress import Progress
from egnas.pipeline.settings import MAX_WORKERS, Request, Settings
from egnas.store.weights import WeightStore

# Of the time that is left once the data is read.
AGGREGATES_SHARE = 0.3


def with_memory_cap(settings: Settings) -> Settings:
    return settings.model_copy(update={"memory": settings.memory or machine.allowed_memory()})


def load_and_prepare(
    request: Request,
    progress: Progress,
    budget: Budget | None = None,
    earlier: Encoding | None = None,
) -> Dataset:
    """Read the data, say what was understood, and get the device ready."""
    if request.settings.executor == "ray" and not find_spec("ray"):
        raise InputError('--executor ray needs Ray; in a clone of egnas, run: pip install ".[ray]"')
    if request.data.molecules is not None:
        progress.note("Reading the molecules.")
    workers = min(request.settings.workers or MAX_WORKERS, machine.default_workers("cpu"))
    dataset = load(request.graph, request.data, request.settings.seed, earlier, workers)
    for line in dataset.summary.lines():
        progress.note(line)
    check_device(own_device(request.settings))
    # Without a clock, each kernel is compiled when it is first needed.
    if budget and budget.seconds:
        began = time.monotonic()
        compile_kernels(workers, progress.compiling)
        # Compiling happens once on a machine, and should not make that one search a worse one.
        budget.started += time.monotonic() - began
    elif not cache_folder().exists():
        progress.note(
            "Compiling kernels for this machine as they are needed; later runs reuse them."
        )
    if dataset.encoding.pairing:
        progress.note(f"Making the features of {dataset.problem.graph.nodes:,} pairs.")
        return with_pair_features(dataset, machine.default_threads(request.settings.workers))
    return (
        _with_aggregates(dataset, request.settings, progress, budget)
        if dataset.pending
        else dataset
    )


def _with_aggregates(
    dataset: Dataset, settings: Settings, progress: Progress, budget: Budget | None
) -> Dataset:
    progress.note("Looking for features in the rows around each example.")
    deadline, noted = None, len(dataset.summary.notes)
    if budget and budget.seconds:
        deadline = time.monotonic() + AGGREGATES_SHARE * (budget.seconds - budget.elapsed())
    threads = machine.default_threads(settings.workers)
    with threadpool_limits(1, "blas"):
        dataset, tried = dataset.with_aggregates(settings.seed, deadline, threads)
    kept = len(dataset.summary.aggregates)
    for line in [f"Kept {kept} of {tried:,} features tried."] + [
        f"Note: {without_control_codes(note)}" for note in dataset.summary.notes[noted:]
    ]:
        progress.note(line)
    return dataset


def own_device(settings: Settings) -> str:
    """What this machine needs. On a cluster, the GPUs may all be in other machines."""
    joins = settings.executor == "ray" and (settings.address or callers_cluster())
    return "cpu" if joins and is_cuda(settings.device) else settings.device


def too_short(for_what: str) -> InputError:
    return InputError(f"the time was too short {for_what}; raise --time")


@contextmanager
def dispatching(
    problem: Problem,
    settings: Settings,
    plan: MemoryPlan,
    store: WeightStore | None,
    deadline: float | None = None,
) -> Iterator[Dispatcher]:
    operators = cloudpickle.dumps([*ADDITIONS.values()])
    setup = Setup(problem, settings.device, settings.seed, operators)
    with _executor(setup, settings, plan, store) as executor:
        yield Dispatcher(executor, plan, deadline)


def _executor(
    setup: Setup, settings: Settings, plan: MemoryPlan, store: WeightStore | None
) -> AbstractContextManager[Executor]:
    workers = min(
        settings.workers or machine.default_workers(own_device(settings)), plan.most_workers
    )
    at_hand = min(plan.cap, machine.memory_at_hand())
    memory = at_hand - plan.fixed - workers * plan.idle_worker
    if settings.executor == "ray":
        own = Capacity(workers, memory - RAY_PROCESSES)
        return RayExecutor(setup, settings.workers, store, settings.address, own)
    cores = min(settings.workers or MAX_WORKERS, machine.default_workers("cpu"))
    return LocalExecutor(setup, workers, memory, store, cores)
