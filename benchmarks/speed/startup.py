"""From the command to its first finished candidate, beside `import torch, numba`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = 3


def import_seconds():
    started = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import os, torch, numba; os._exit(0)"], check=True)
    return time.perf_counter() - started


def first_candidate_seconds(graph, environment=None):
    with tempfile.TemporaryDirectory() as run:
        command = [sys.executable, "-m", "egnas", "search", graph, "--quiet", "--out", run]
        started, journal = time.perf_counter(), Path(run, "trials.jsonl")
        with subprocess.Popen(command, env=environment) as search:
            while not (journal.exists() and journal.stat().st_size):
                if search.poll() is not None:
                    sys.exit("the search ended before its first candidate")
                time.sleep(0.01)
            seconds = time.perf_counter() - started
            search.terminate()
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("graph", nargs="?", default="cora")
    graph = parser.parse_args().graph
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
        print(f"With no kernel compiled yet: {first_candidate_seconds(graph, environment):.1f} s")
        rounds = [
            (import_seconds(), first_candidate_seconds(graph, environment)) for _ in range(ROUNDS)
        ]
    bare, ours = map(min, zip(*rounds, strict=True))
    print(f"import torch, numba {bare:.2f} s, first candidate {ours:.2f} s: {ours / bare:.2f}×")


if __name__ == "__main__":
    main()
