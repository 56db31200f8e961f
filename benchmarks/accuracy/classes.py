"""Test scores of the default search, beside its rivals. Run it again to go on where it stopped."""

import argparse
import json
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.search import measured_search

PLANETOID = ("cora", "citeseer", "pubmed")
HETEROPHILY = {"chameleon_filtered": [], "minesweeper": ["--metric", "roc-auc"]}
METHODS = {"auto": [], "random": ["--strategy", "random", "--space", "wide"]}


def cells(seeds, heterophily, seconds):
    """Each (method, seconds, graph, seed). A seed ends before the next begins."""
    graphs = [*PLANETOID, *(HETEROPHILY if heterophily else ())]
    rows = [("auto", graph) for graph in graphs] + [("optuna", graph) for graph in PLANETOID]
    rows += [("random", graph) for graph in PLANETOID[:2]]
    yield from ((method, seconds, graph, seed) for seed in range(seeds) for method, graph in rows)
    # Its test parts are small, so it takes all its published splits.
    yield from (
        ("auto", seconds, "chameleon_filtered", split) for split in range(10 * bool(heterophily))
    )


def run(method, seconds, graph, seed, heterophily):
    data = [graph, "--seed", str(seed)]
    if graph in HETEROPHILY:
        data = [heterophily / f"{graph}.npz", "--split", str(seed), *HETEROPHILY[graph]]
    if method == "optuna":
        command = [
            sys.executable,
            "-m",
            "benchmarks.peers.optuna_pyg",
            *data,
            "--seconds",
            str(seconds),
        ]
        started = time.perf_counter()
        result = json.loads(subprocess.check_output(command))
        return {**result, "wall_seconds": time.perf_counter() - started}
    summary = measured_search([*data, *METHODS[method], "--time", str(seconds)])
    kept = ("validation", "test", "best_single", "trials", "wall_seconds", "peak_bytes")
    return {key: summary[key] for key in kept}


def print_table(records):
    groups = defaultdict(list)
    for record in records:
        groups[tuple(record["cell"][:3])].append(record)
    heads = ["Method", "Time", "Graph", "Test", "Each seed", "Best single", "Candidates", "Longest"]
    print(f"| {' | '.join(heads)} |\n" + "|---" * len(heads) + "|")
    for (method, seconds, graph), runs in sorted(groups.items()):
        scores = [100 * each["test"] for each in runs]
        singles = [100 * each.get("best_single", each)["test"] for each in runs]
        row = (
            *(method, f"{seconds} s", graph, f"{np.mean(scores):.1f}"),
            ", ".join(f"{score:.1f}" for score in scores),
            f"{np.mean(singles):.1f}",
            f"{np.mean([each['trials'] for each in runs]):.0f}",
            f"{max(each['wall_seconds'] for each in runs):.0f} s",
        )
        print(f"| {' | '.join(row)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heterophily", type=Path, help="the folder of the two .npz graphs")
    parser.add_argument("--methods", nargs="+", default=[*METHODS, "optuna"])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--time", type=int, default=60, help="in seconds")
    parser.add_argument("--results", type=Path, default=Path("runs/accuracy.jsonl"))
    arguments = parser.parse_args()
    arguments.results.parent.mkdir(parents=True, exist_ok=True)
    arguments.results.touch()
    records = [*map(json.loads, arguments.results.read_text().splitlines())]
    for cell in cells(arguments.seeds, arguments.heterophily, arguments.time):
        if cell[0] in arguments.methods and list(cell) not in [each["cell"] for each in records]:
            print("Running", *cell, file=sys.stderr)
            records.append({"cell": list(cell), **run(*cell, arguments.heterophily)})
            with arguments.results.open("a") as file:
                print(json.dumps(records[-1]), file=file)
    print_table(records)


if __name__ == "__main__":
    main()
