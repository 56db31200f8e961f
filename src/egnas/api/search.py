"""Starting a search, and going on with one."""

import time
from pathlib import Path
from typing import Any, Unpack

from egnas.executors.spawning import early_workers
from egnas.options import FilePath, SearchOptions, public
from egnas.pipeline.progress import Progress, PythonProgress
from egnas.pipeline.run import Run
from egnas.pipeline.search import resume_search, run_search
from egnas.pipeline.settings import read_request


@public(SearchOptions)
def search(
    graph: Any = None, *, out: FilePath | None = None, **options: Unpack[SearchOptions]
) -> Run:
    """Find and train the best network for a graph, and write the run's folder, `out`.

    `graph` is a name such as "digits", a path, a PyG `Data` or a NetworkX graph. Or give `nodes`
    and `edges`, as paths or DataFrames. The options are those of `egnas search`, with underscores
    for hyphens: `egnas.search(nodes=nodes, edges=edges, label="topic", time="5m")`.
    """
    started = time.monotonic()
    request = read_request(graph, {**options, "out": out})
    progress = Progress() if request.settings.quiet else PythonProgress()
    with early_workers(options):
        return run_search(request, progress, started)


@public(SearchOptions)
def resume(folder: FilePath, graph: Any = None, **options: Unpack[SearchOptions]) -> Run:
    """Go on with the search in a run's folder, and deliver its model.

    `trials` sets a new total, and `time` how long this call may take. Data that was given as
    Python objects, or has moved, must be given again as to `search`.
    """
    progress = Progress() if options.get("quiet") else PythonProgress()
    return resume_search(Path(folder), graph, dict(options), progress, time.monotonic())
