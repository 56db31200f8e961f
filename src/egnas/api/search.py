"""Starting a search, and going on with one."""

import time
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from egnas.pipeline import delivery, migration, stored_request
from egnas.pipeline.budget import Budget
from egnas.pipeline.preparation import load_and_prepare, with_memory_cap
from egnas.pipeline.progress import PlainProgress, Progress
from egnas.pipeline.run import Run
from egnas.pipeline.search import conduct
from egnas.pipeline.settings import Request, read_request
from egnas.store.folder import existing_run, new_run


def search(graph: Any = None, **options: Any) -> Run:
    """Find and train the best network for a graph, and write the run's folder.

    `graph` is a name such as "digits", a path, a PyG `Data` or a NetworkX graph. Or give `nodes`
    and `edges`, as paths or DataFrames. The options are those of `egnas search`, with underscores
    for hyphens: `egnas.search(nodes=nodes, edges=edges, label="topic", time="5m")`.
    """
    started = time.monotonic()
    request = read_request(graph, options)
    return run_search(request, Progress() if request.settings.quiet else PlainProgress(), started)


def resume(folder: str | PathLike[str], graph: Any = None, **options: Any) -> Run:
    """Go on with the search in a run's folder, and deliver its model.

    `trials` sets a new total, and `time` how long this call may take. Data that was given as
    Python objects, or has moved, must be given again as to `search`.
    """
    progress = Progress() if options.get("quiet") else PlainProgress()
    return resume_search(Path(folder), graph, options, progress, time.monotonic())


def run_search(request: Request, progress: Progress, started: float) -> Run:
    """The time limit counts from `started`, on the clock of `time.monotonic`."""
    request = replace(request, settings=with_memory_cap(request.settings))
    budget = Budget(request.settings.time, request.settings.trial_limit, started)
    with new_run(request.settings.out, graph_name(request)) as folder:
        # Already now, so that a run that is killed while it loads can be resumed too.
        stored_request.write(folder, request, budget, dataset=None)
        dataset = load_and_prepare(request, progress, budget)
        stored_request.write(folder, request, budget, dataset)
        return conduct(request.settings, dataset, folder, budget, [], progress)


def resume_search(
    path: Path, graph: Any, options: dict[str, Any], progress: Progress, started: float
) -> Run:
    with existing_run(path) as folder:
        stored = stored_request.read(folder)
        entries = folder.journal.entries()
        spent = max((entry.elapsed for entry in entries), default=0)
        reached = entries[-1].result.id + 1 if entries else 0
        request, budget = stored.continued(graph, options, reached, spent)
        budget.started, budget.resumed = started - spent, bool(entries)
        stored_request.check_files(request)
        delivery.check_writable(folder)
        earlier = stored.earlier_encoding(folder, request)
        dataset = load_and_prepare(request, progress, budget, earlier)
        stored.check_data(dataset, request)
        if stored.format == 1:
            request, dataset = migration.with_task_of_format_1(request, dataset)
        stored_request.write(folder, request, budget, dataset)
        folder.journal.tidy()
        progress.note(f"Resuming {path} after {len(entries):,} trial(s).")
        return conduct(request.settings, dataset, folder, budget, entries, progress)


def graph_name(request: Request) -> str:
    """One that a folder can have."""
    sources = (
        each for each in (request.graph, request.data.nodes) if isinstance(each, str | PathLike)
    )
    return next((Path(each).name.strip(".") for each in sources), "") or "graph"
