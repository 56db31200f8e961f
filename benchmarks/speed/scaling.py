"""Estimate how a finished search would scale, by playing its job times on more workers.

Every job also takes a turn at the main process, which stores its weights, and at that machine's
network link, over which they come and a donor's go.
"""

import argparse
import heapq
import tempfile
import time
from itertools import groupby
from pathlib import Path

import numpy as np

from egnas.store.folder import SUMMARY, RunFolder
from egnas.store.weights import WeightStore

WORKERS = (2, 8, 32, 128)
# A round figure for asking, telling and Ray's own bookkeeping.
SECONDS_PER_JOB = 0.005


def storing_seconds(parameters):
    """To write and sync weights of that size here."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        store, weights = WeightStore(Path(folder)), {"w": np.ones(parameters, np.float32)}
        started = time.perf_counter()
        for job_id in range(10):
            store.save(job_id, weights)
            store.sync(job_id)
        return (time.perf_counter() - started) / 10


def batch_seconds(seconds, workers, turn):
    """Each job goes to the worker that is free first, the longest job first."""
    free = [0.0] * workers
    for job in sorted(seconds, reverse=True):
        heapq.heapreplace(free, free[0] + job + turn)
    return max(*free, len(seconds) * turn)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="+", type=Path)
    parser.add_argument("--gigabits", type=float, default=10, help="of the link, per second")
    arguments = parser.parse_args()
    for folder in map(RunFolder, arguments.runs):
        summary, trials = folder.read(SUMMARY), folder.journal.records()
        size = int(np.mean([trial["parameters"] for trial in trials]))
        turn = SECONDS_PER_JOB + storing_seconds(size) + 2 * 32 * size / (arguments.gigabits * 1e9)
        seconds = [trial["seconds"] for trial in trials]
        if summary["strategy"] in ("auto", "random"):
            mean = np.mean(seconds)
            speedups = [min(count * mean / (mean + turn), mean / turn) for count in WORKERS]
        else:
            by_generation = groupby(trials, lambda trial: trial["generation"])
            batches = [[trial["seconds"] for trial in batch] for _, batch in by_generation]
            speedups = [
                sum(seconds) / sum(batch_seconds(batch, count, turn) for batch in batches)
                for count in WORKERS
            ]
        figures = ", ".join(f"{n}: {gain:.1f}×" for n, gain in zip(WORKERS, speedups, strict=True))
        print(
            f"{summary['name']} {summary['strategy']}: a job {np.mean(seconds):.2f} s, "
            f"its turn {1000 * turn:.0f} ms; by workers, {figures}"
        )


if __name__ == "__main__":
    main()
