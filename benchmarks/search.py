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


def measured(command):
    """The wall time, and the CPU time and peak memory of all its processes."""
    started, peak, used = time.perf_counter(), 0, {}
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(command, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
                used |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
                process.wait(0.2)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    return time.perf_counter() - started, sum(used.values()), peak


def measured_search(arguments):
    """The run's summary, with what was `measured`."""
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(arguments[arguments.index("--out") + 1] if "--out" in arguments else scratch)
        command = [sys.executable, "-m", "egnas", "search", *arguments, "--out", out]
        wall, cpu, peak = measured(command)
        summary = json.loads((out / "summary.json").read_text())
        trials = [*map(json.loads, (out / "trials.jsonl").read_text().splitlines())]
        workers = summary["settings"]["workers"] or default_workers("cpu")
        return summary | {
            "outside_training": 1 - sum(trial["seconds"] for trial in trials) / (workers * wall),
            "wall_seconds": wall,
            "cpu_seconds": cpu,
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
