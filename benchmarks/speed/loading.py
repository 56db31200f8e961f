"""Seconds and peak memory to load a tall and a wide table from CSV, beside another checkout's."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.planted_graph import write_graph

SIZES = {
    "tall": {"nodes": 1_000_000, "edges": 10_000_000, "features": 64, "labelled": 0.05},
    "wide": {"nodes": 1000, "edges": 10_000, "features": 20_000, "labelled": 0.5},
}
ROUNDS = 3
LOAD = """
import sys, time, pandas
from egnas.data import DataOptions, load
started = time.perf_counter()
load(options=DataOptions(sys.argv[1] + "/nodes.csv", sys.argv[1] + "/edges.csv"))
peak = open("/proc/self/status").read().split("VmHWM:")[1].split()[0]
print([time.perf_counter() - started, int(peak) / 1e6])
"""


def cost(checkout, folder):
    variables = {**os.environ, "PYTHONPATH": str(checkout / "src")}
    return json.loads(subprocess.check_output([sys.executable, "-c", LOAD, folder], env=variables))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", type=Path, help="checkouts of egnas")
    parser.add_argument("--folder", type=Path, default=Path("runs/loading"))
    arguments = parser.parse_args()
    checkouts = [Path(__file__).parents[2], *arguments.others]
    for name, sizes in SIZES.items():
        (folder := arguments.folder / name).mkdir(parents=True, exist_ok=True)
        if not (folder / "edges.csv").exists():
            write_graph(folder, "csv", **sizes)
        costs = np.median([[cost(each, folder) for each in checkouts] for _ in range(ROUNDS)], 0)
        for checkout, (seconds, peak) in zip(checkouts, costs, strict=True):
            slower = seconds / costs[0, 0]
            print(f"{name}  {seconds:6.2f} s  {slower:4.1f}×  {peak:.2f} GB  {checkout}")


if __name__ == "__main__":
    main()
