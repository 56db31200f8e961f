"""Watching a search that runs as real processes."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

ENDLESS = "search --nodes nodes.csv --edges edges.csv --label topic --ignore part --out run"
ENDLESS += " --strategy egnas-10 --trials 1000000 --epochs 20"


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def searching_endlessly(options, folder=None):
    """In a process group of its own, which is killed at the end."""
    with psutil.Popen(
        [sys.executable, "-m", "egnas", *ENDLESS.split(), *options.split()],
        cwd=folder,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test runner in the background ignores Ctrl-C, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
