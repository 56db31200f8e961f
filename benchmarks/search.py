"""Run `egnas search` with the given arguments, and print its scores, cost and peak memory."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from egnas.executors.machine import default_workers


def measured_search(arguments):
    """The run's summary, with the wall time, and the CPU time and peak memory of all processes."""
    with tempfile.TemporaryDirectory() as scratch:
        out, log = Path(scratch, "run"), Path(scratch, "log")
        if "--out" in arguments:
            out = Path(arguments[arguments.index("--out") + 1])
        command = [sys.executable, "-m", "egnas", "search", *arguments, "--out", out]
        started, peak, used = time.perf_counter(), 0, {}
        with log.open("w") as output:
            search = psutil.Popen(command, stdout=output, stderr=subprocess.STDOUT)
            while search.poll() is None:
                with suppress(psutil.Error):
                    family = [search, *search.children(recursive=True)]
                    peak = max(peak, sum(process.memory_info().rss for process in family))
                    used |= {process.pid: sum(process.cpu_times()[:2]) for process in family}
                time.sleep(0.25)
        wall = time.perf_counter() - started
        if search.returncode:
            sys.exit(log.read_text())
        summary = json.loads((out / "summary.json").read_text())
        trials = [*map(json.loads, (out / "trials.jsonl").read_text().splitlines())]
        workers = summary["settings"]["workers"] or default_workers("cpu")
        return summary | {
            "outside_training": 1 - sum(trial["seconds"] for trial in trials) / (workers * wall),
            "wall_seconds": wall,
            "cpu_seconds": sum(used.values()),
            "peak_bytes": peak,
        }


if __name__ == "__main__":
    run = measured_search(sys.argv[1:])
    five = run["top_five"]
    print(
        f"{' '.join(sys.argv[1:])}: validation {run['validation']:.1%}, test {run['test']:.1%}, "
        f"best five {five['test_mean']:.1%} ± {five['test_deviation']:.1%}, "
        f"{run['trials']} trials, {run['epochs']} epochs, {run['wall_seconds'] / 60:.1f} min, "
        f"{run['cpu_seconds'] / 60:.1f} CPU min, {run['peak_bytes'] / 1e9:.2f} GB, "
        f"{run['outside_training']:.1%} outside training, {run['parameters']} parameters"
    )
