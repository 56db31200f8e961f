"""Graphs × methods × seeds. Each is an ordinary run, so a comparison goes on where it stopped."""

import shutil
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from egnas.core.errors import InputError
from egnas.data import load
from egnas.estimators import prepare
from egnas.options import FilePath, SearchOptions, public
from egnas.pipeline import stored_request
from egnas.pipeline.preparation import own_device
from egnas.pipeline.progress import Progress, PythonProgress
from egnas.pipeline.search import resume_search, run_search
from egnas.pipeline.settings import Request, merged_options, read_request
from egnas.report import comparison
from egnas.report.records import Run
from egnas.store.folder import REPORT, REQUEST, SUMMARY, RunFolder
from egnas.strategies.catalogue import STRATEGIES

ABLATIONS: dict[str, dict[str, Any]] = {
    "no-sharing": {"strategy": "egnas", "sharing": "none"},
    "full-sharing": {"strategy": "egnas", "sharing": "full"},
    "no-half-epochs": {"strategy": "egnas", "half_epochs": False},
}
MAX_SEEDS = 1000
# By graph, method and seed.
type Requests = dict[tuple[str, str, int], tuple[RunFolder, Request]]


@public(SearchOptions)
def compare(
    *graph: Any,
    strategies: str | Sequence[str] = "egnas,random",
    seeds: int = 3,
    out: FilePath = "comparison",
    **options: Unpack[SearchOptions],
) -> pd.DataFrame:
    """Search each graph with each strategy or ablation, from so many seeds, and give the table.

    The other options are those of `egnas.search`, and hold for every run.
    """
    progress = Progress() if options.get("quiet") else PythonProgress()
    return comparison.table(
        run_comparison(graph, strategies, seeds, Path(out), dict(options), progress)
    )


def run_comparison(
    graphs: Sequence[Any],
    strategies: str | Sequence[str],
    seeds: int,
    out: Path,
    options: dict[str, Any],
    progress: Progress,
) -> comparison.Cells:
    """The results are written again after each run."""
    requests = _requests(graphs or [None], _methods(strategies), seeds, out, options)
    _check_free(out)
    _check_later_graphs(requests)
    # Compiling would otherwise count as the first method's time.
    prepare(own_device(next(iter(requests.values()))[1].settings), progress.compiling)
    cells: comparison.Cells = {}
    for number, ((graph, method, seed), (folder, request)) in enumerate(requests.items(), start=1):
        progress.note(f"Run {number} of {len(requests)}: {graph}, {method}, seed {seed}")
        _finish(folder, request, progress)
        run = Run(folder.read(SUMMARY), folder.journal.records())
        cells.setdefault((graph, method), []).append(run)
        comparison.write(out, cells)
    return cells


def _methods(strategies: str | Sequence[str]) -> list[str]:
    listed = strategies.split(",") if isinstance(strategies, str) else strategies
    names = [*dict.fromkeys(filter(None, map(str.strip, listed)))]
    known = [*STRATEGIES, *ABLATIONS]
    if unknown := [name for name in names or [""] if name not in known]:
        raise InputError(f"--strategies cannot hold {unknown[0]!r}; choose from {', '.join(known)}")
    return names


def _requests(
    graphs: Sequence[Any], methods: list[str], seeds: int, out: Path, options: dict[str, Any]
) -> Requests:
    """All are checked before any starts. A seed ends before the next begins."""
    if type(seeds) is not int or not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"--seeds must be a number from 1 to {MAX_SEEDS}, not {seeds!r}")
    if "strategy" in merged_options(None, options):
        raise InputError("a comparison takes a list as --strategies; leave out --strategy")
    for graph in graphs:
        if isinstance(graph, str) and graph in STRATEGIES | ABLATIONS and not Path(graph).exists():
            raise InputError(f"{graph!r} is no graph; give it in --strategies, after a comma")
    plain = [read_request(graph, options) for graph in graphs]
    name, count = Counter(each.graph_name for each in plain).most_common(1)[0]
    if count > 1:
        raise InputError(f"two graphs are called {name!r}; rename one, or compare them apart")
    first, requests = plain[0].settings.seed, {}
    for seed, graph, method in product(range(first, first + seeds), graphs, methods):
        own = ABLATIONS.get(method, {"strategy": method})
        folds = {} if own["strategy"] == "auto" else {"folds": 1}
        request = read_request(graph, {**options, **own, **folds, "seed": seed})
        path = out / request.graph_name / method / f"seed-{seed}"
        request = replace(request, settings=request.settings.model_copy(update={"out": path}))
        requests[request.graph_name, method, seed] = RunFolder(path), request
    return requests


def _check_free(out: Path) -> None:
    is_a_comparison = any(out.glob(f"*/*/seed-*/{REQUEST}"))
    for name in () if is_a_comparison else comparison.FILES:
        if (out / name).exists():
            raise InputError(f"a comparison would overwrite {out / name}; give --out a new folder")
    comparison.check_writable(out)


def _check_later_graphs(requests: Requests) -> None:
    """Or one that cannot be read would come to light only after hours of search."""
    _, method, seed = next(iter(requests))
    firsts = [each for cell, each in requests.items() if cell[1:] == (method, seed)]
    for folder, request in firsts[1:]:
        if not (folder.path / REQUEST).exists():
            load(request.graph, request.data, seed)


def _finish(folder: RunFolder, request: Request, progress: Progress) -> None:
    if not (folder.path / REQUEST).exists():
        summary = run_search(request, progress, time.monotonic()).summary
    else:
        stored = stored_request.read(folder)
        stored.check_settings(request, folder.path)
        if (folder.path / REPORT).exists() and not folder.read(SUMMARY)["interrupted"]:
            earlier = stored.earlier_encoding(folder, request)
            dataset = load(request.graph, request.data, request.settings.seed, earlier)
            stored.check_data(dataset, request)
            return
        given = stored_request.changeable(request)
        summary = resume_search(folder.path, None, given, progress, time.monotonic()).summary
    if summary["interrupted"]:
        progress.note("The same command goes on with the comparison.")
        raise KeyboardInterrupt
    # A comparison holds many runs, and none is extended.
    shutil.rmtree(folder.weights.folder)
