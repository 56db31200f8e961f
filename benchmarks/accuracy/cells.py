"""A table of jobs by methods. Each cell is kept in a file, so that a second run goes on."""

import argparse
import json
import time
from itertools import product
from pathlib import Path

import pandas as pd


def parser_for(description, jobs, variants, results, seconds):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds the jobs' data")
    parser.add_argument("peer", help="a Python file with the peer's functions")
    parser.add_argument("--jobs", nargs="+", default=jobs, choices=jobs)
    parser.add_argument("--variants", nargs="*", default=["default"], choices=variants)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--time", type=int, default=seconds, help="in seconds")
    parser.add_argument("--results", type=Path, default=Path(results))
    return parser


def run_cells(arguments, jobs, variants, run_peer, run_search):
    arguments.results.mkdir(parents=True, exist_ok=True)
    for seed, name, variant in product(
        range(arguments.seeds), arguments.jobs, ["peer", *arguments.variants]
    ):
        method = variant if variant == "peer" else f"{variant}-{arguments.time}s"
        if (path := arguments.results / f"{name}-{seed}-{method}.json").exists():
            continue
        job, started = jobs[name](arguments.data, seed), time.perf_counter()
        if variant == "peer":
            found = run_peer(job, arguments.peer)
        else:
            found = run_search(job, {"time": arguments.time, "seed": seed, **variants[variant]})
        cell = {"job": name, "method": method, "seconds": time.perf_counter() - started}
        path.write_text(json.dumps(cell | found))
        print(f"{path.stem}: {found['score']:.2f} in {cell['seconds']:.1f} s", flush=True)
    table = pd.DataFrame(json.loads(path.read_text()) for path in arguments.results.glob("*.json"))
    columns = {"score": ["mean", "count"], "seconds": "mean", "gigabytes": "max"}
    table = table.groupby(["job", "method"]).agg({e: columns[e] for e in columns if e in table})
    print(table.round(2).to_string())
