"""Short waits, each in a new process, in units of `python -c "import pandas"`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.planted_graph import write_graph

ROUNDS = 7
EGNAS = ("-m", "egnas")


def seconds(*arguments, **variables):
    started, command = time.perf_counter(), [sys.executable, *arguments]
    subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
    return time.perf_counter() - started


def unit_seconds():
    return min(seconds("-c", "import pandas") for _ in range(ROUNDS))


def shortest_search(**variables):
    with tempfile.TemporaryDirectory() as run:
        return seconds(*EGNAS, "search", "digits", "--trials", "1", "--out", run, **variables)


def uncompiled(wait):
    with tempfile.TemporaryDirectory() as cache:
        return wait(NUMBA_CACHE_DIR=cache)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        data = write_graph(folder, "csv", nodes=5000, edges=25_000, features=16, labelled=0.5)
        seconds(*EGNAS, "search", *data, "--trials", "8", "--out", folder / "run")
        model = folder / "run/model.egnas"
        waits = {
            "import pandas": lambda: seconds("-c", "import pandas"),
            "Load a model": lambda: seconds("-c", f"import egnas; egnas.load({str(model)!r})"),
            "egnas predict on 5,000 nodes": lambda: seconds(*EGNAS, "predict", model, *data[:4]),
            "egnas search digits --trials 1": shortest_search,
        }
        # Noise only ever adds time. They take turns, so that a slow spell strikes them all.
        rounds = [{name: wait() for name, wait in waits.items()} for _ in range(ROUNDS)]
    least = {name: min(each[name] for each in rounds) for name in waits}
    least["The same with nothing compiled"] = min(uncompiled(shortest_search) for _ in range(2))
    for name, wait in least.items():
        print(f"{name:32}{wait:6.2f} s, {wait / least['import pandas']:4.1f} units")


if __name__ == "__main__":
    main()
