"""Kill a search at random moments, resume it, and compare the end with an unbroken run's.

A fault is a signal at a random time, or a power cut in a random write: part of what was written
is lost, and every process dies at once. Linux only.
"""

import argparse
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import psutil

from benchmarks.planted_graph import write_graph
from egnas.store.folder import REQUEST, RunFolder

SEARCHES = {
    "egnas-10": ["--strategy", "egnas-10", "--population", "6", "--trials", "42"],
    "auto": ["--population", "6", "--trials", "30"],
    "regression": ["--population", "6", "--trials", "24", "--label", "f0"],
}
GENES = "epochs = 30\n[genes]\nheads = [1, 2]\nunits = [8, 16]\n"
FAULTS = ("power cut", "power cut", "SIGKILL", "SIGKILL of the parent", "SIGTERM", "SIGINT")
MOST_FAULTS_PER_RUN = 6
# `egnas`, but the power goes in the so-manieth wait for a file to reach the disk.
POWER_CUT = """
import os, random, signal, sys
from pathlib import Path
from egnas.cli import main

left, draw, fsync = int(sys.argv.pop(1)), random.Random(sys.argv.pop(1)), os.fsync

def failing_fsync(descriptor):
    global left
    path = Path(f"/proc/self/fd/{descriptor}").resolve()
    if path.is_file() and (left := left - 1) < 0:
        data = path.read_bytes()
        safe = data.rfind(b"\\n", 0, -1) + 1 if path.name == "trials.jsonl" else 0
        os.truncate(path, draw.randrange(safe, len(data) + 1))
        os.killpg(0, signal.SIGKILL)
    fsync(descriptor)

os.fsync = failing_fsync
main()
"""


class Trouble:
    """One search, its unbroken result, and runs of it that meet faults."""

    def __init__(self, options, folder, draw):
        self.search, self.folder, self.draw = ["search", *options], folder, draw
        with tempfile.TemporaryDirectory(dir=folder) as run:
            started = time.monotonic()
            self._finish(Path(run))
            self.seconds, self.expected = time.monotonic() - started, outcome(Path(run))

    def run(self, most_faults):
        """The faults that struck. It raises unless the run ends as the unbroken one did."""
        struck = []
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            run, earlier = Path(name), []
            while len(struck) < most_faults and self._strike(
                run, fault := self.draw.choice(FAULTS)
            ):
                struck.append(fault)
                now = records(run)
                assert all(record in now for record in earlier), f"{struck} lost a trial"
                earlier = now
            self._finish(run)
            assert all(record in records(run) for record in earlier), f"{struck} repeated a trial"
            changed = [name for name, part in outcome(run).items() if part != self.expected[name]]
            assert not changed, f"{struck} changed {changed}"
        return struck

    def _arguments(self, run):
        workers = ["--workers", str(self.draw.randint(1, 2)), "--quiet"]
        if (run / REQUEST).exists():
            return ["resume", run, *workers]
        return [*self.search, "--out", run, *workers]

    def _finish(self, run):
        command = [sys.executable, "-m", "egnas", *self._arguments(run)]
        subprocess.run(command, cwd=self.folder, stdout=subprocess.DEVNULL, check=True)

    def _strike(self, run, fault):
        """Whether the fault came before the search had ended."""
        program, patience = ["-m", "egnas"], self.draw.triangular(0, self.seconds, self.seconds / 2)
        if fault == "power cut":
            # A trial makes two writes, and the start and the end a few more.
            writes = 2 * (len(self.expected["trials"]) - len(records(run))) + 6
            program = ["-c", POWER_CUT, str(self.draw.randrange(writes)), str(self.draw.random())]
            patience = None
        with subprocess.Popen(
            [sys.executable, *program, *self._arguments(run)],
            cwd=self.folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
            # A job in the background ignores Ctrl-C, and its children would too.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(patience)
            if process.poll() is None:
                with suppress(psutil.NoSuchProcess, ProcessLookupError):
                    send = os.killpg if fault in ("SIGKILL", "SIGINT") else os.kill
                    send(process.pid, getattr(signal, fault.split()[0]))
            # The workers hold this pipe too, so it ends only when none has outlived the parent.
            errors = process.communicate(timeout=60)[1].decode()
        assert process.returncode not in (1, 2), f"{fault}: {errors}"
        return process.returncode != 0


def records(run):
    journal = RunFolder(run).journal
    return journal.records() if journal.path.exists() else []


def outcome(run):
    lines = map(json.loads, (run / "trials.jsonl").read_text().splitlines())
    trials = [{**line, "seconds": None, "elapsed": None} for line in lines]
    results = {name: (run / name).read_bytes() for name in ("predictions.csv", "model.egnas")}
    return {"trials": trials, "file names": {path.name for path in run.iterdir()}, **results}


def inflict(count, seed, searches=tuple(SEARCHES)):
    """How often each fault struck, and in how many runs."""
    draw, struck, runs = random.Random(seed), Counter(), 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data = write_graph(folder, "csv", nodes=2000, edges=8000, features=16, labelled=0.2)
        (folder / "genes.toml").write_text(GENES)
        at = data.index("--label")
        options = [*data[:at], *data[at + 2 :], "--config", "genes.toml"]
        troubles = cycle(Trouble([*options, *SEARCHES[each]], folder, draw) for each in searches)
        while (left := count - struck.total()) > 0:
            struck.update(next(troubles).run(min(left, draw.randint(1, MOST_FAULTS_PER_RUN))))
            runs += 1
    return struck, runs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    struck, runs = inflict(arguments.count, arguments.seed)
    kinds = ", ".join(f"{count} × {fault}" for fault, count in struck.most_common())
    print(f"{struck.total()} faults in {runs} runs ({kinds}); each run equals the unbroken one")


if __name__ == "__main__":
    main()
