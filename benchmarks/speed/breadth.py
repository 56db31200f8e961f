"""Every reader, task and command, on a small and a large made-up input. Linux only.

Each is timed from the command line, with its peak memory, and from Python after the imports. A
reader's command is a search of one epoch, and its Python the loading alone. A task's is a search of
four candidates.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import egnas
from benchmarks.scale.memory import in_fresh_process
from benchmarks.search import measured
from benchmarks.speed import inputs, rivals
from benchmarks.speed.startup import unit_seconds
from egnas.api.report import rewrite_report
from egnas.data import DataOptions, load
from egnas.estimators import prepare

NETWORKS = ("graphml", "gml", "gexf", "json", "net", "mtx", "sif")
# By name: what writes the input, and its two sizes.
READERS = {
    "csv": (inputs.tables, 2000, 100_000),
    "parquet": (partial(inputs.tables, suffix="parquet"), 2000, 100_000),
    "xlsx": (partial(inputs.tables, suffix="xlsx"), 2000, 20_000),
    "npz": (inputs.arrays, 2000, 100_000),
    **{name: (partial(inputs.network, suffix=name), 2000, 20_000) for name in NETWORKS},
    "tu": (inputs.tu_graphs, 500, 10_000),
}
TASKS = {
    "classes": (inputs.classes, 2000, 20_000, rivals.trees_on_nodes),
    "numbers": (inputs.numbers, 2000, 20_000, rivals.trees_on_nodes),
    "several-labels": (inputs.several_labels, 2000, 20_000, rivals.trees_on_nodes),
    "time": (inputs.events, 2000, 20_000, rivals.trees_on_events),
    "database": (inputs.database, 2000, 20_000, rivals.trees_on_events),
    "links": (inputs.links, 1000, 10_000, rivals.trees_on_pairs),
    "molecules": (inputs.molecules, 300, 2000, rivals.trees_on_molecules),
}
COMMANDS, COMMAND_SIZES = ("resume", "predict", "report", "compare"), (2000, 20_000)
ONE_EPOCH, FOUR = {"trials": 1, "epochs": 1}, {"trials": 4, "epochs": 100}


def flags(options):
    words = [options["graph"]] if "graph" in options else []
    for name in options.keys() - {"graph"}:
        words += [
            f"--{name.replace('_', '-')}",
            *[str(options[name])] * (options[name] is not True),
        ]
    return words


def timed(function, *arguments, **options):
    started = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - started


def loading(options):
    load(options.pop("graph", None), DataOptions(**options))


def predicting(model, **options):
    egnas.load(model / "model.egnas").predict(**options)


def row(command, call, rival):
    seconds, _, peak = measured([sys.executable, "-m", "egnas", *command])
    return seconds, peak, in_fresh_process(timed, call), in_fresh_process(timed, rival)


def search_row(folder, options, limits, rival, call=None):
    search = options | limits
    call = call or partial(egnas.search, **search, out=folder / "python", quiet=True)
    return row(["search", *flags(search), "--out", folder / "run"], call, rival)


def command_row(name, folder, options):
    """The floor is reading the files, or for a report, the journal."""
    run, twin, floor = folder / "run", folder / "twin", partial(rivals.reading, options)
    if name == "compare":
        own = options | {"strategies": "gcn,random", "seeds": 1, "trials": 2, "epochs": 5}
        own["genes"] = {"heads": [1], "units": [16]}
        (config := folder / "genes.toml").write_text("[genes]\nheads = [1]\nunits = [16]\n")
        typed = {key: own[key] for key in own.keys() - {"genes"}} | {"config": config, "out": run}
        return row(
            [name, *flags(typed)], partial(egnas.compare, **own, out=twin, quiet=True), floor
        )
    egnas.search(**options, **FOUR, out=run, quiet=True)
    shutil.copytree(run, twin)
    if name == "resume":
        return row(
            [name, run, "--trials", "5"], partial(egnas.resume, twin, trials=5, quiet=True), floor
        )
    if name == "report":
        return row(
            [name, run], partial(rewrite_report, twin), partial(parsed, run / "summary.json")
        )
    files = {key: options[key] for key in ("nodes", "edges")}
    return row([name, run, *flags(files)], partial(predicting, run, **files, quiet=True), floor)


def parsed(path):
    return json.loads(path.read_text())


def cell(name, large, folder, peer):
    """The input's size, and the row."""
    make, *sizes = (READERS | TASKS).get(name, (inputs.classes, *COMMAND_SIZES))
    options = make(folder, size := sizes[large])
    if name in READERS:
        rival = partial(rivals.reading, options)
        return size, search_row(folder, options, ONE_EPOCH, rival, partial(loading, options))
    if name in TASKS:
        return size, search_row(folder, options, FOUR, partial(sizes[2], options, peer))
    return size, command_row(name, folder, options)


def main():
    names = [*READERS, *TASKS, *COMMANDS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", help="a Python file with the boosted trees' functions")
    parser.add_argument("--rows", nargs="+", default=names, choices=names)
    arguments = parser.parse_args()
    prepare()
    print(f"`import pandas` takes {unit_seconds():.2f} s. Each pair is small / large.\n")
    print(
        "| What | Size | Command, s | Peak, GB | Python, s | Peer or floor, s |\n"
        + "|---" * 6
        + "|"
    )
    for name in arguments.rows:
        found = []
        for large in (False, True):
            with tempfile.TemporaryDirectory() as folder:
                size, (seconds, peak, ours, theirs) = cell(
                    name, large, Path(folder), arguments.peer
                )
            found.append(
                [f"{size:,}", f"{seconds:.1f}", f"{peak / 1e9:.1f}", f"{ours:.2f}", f"{theirs:.2f}"]
            )
        print(f"| {name} | {' | '.join(map(' / '.join, zip(*found, strict=True)))} |", flush=True)


if __name__ == "__main__":
    main()
