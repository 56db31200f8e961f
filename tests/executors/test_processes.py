"""Workers as real processes: where they can start, and how they end."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from search_cases import QUICK, tables

EXAMPLE = f"""
import pandas as pd
import egnas
print("started")
nodes, edges = pd.read_csv("nodes.csv"), pd.read_csv("edges.csv")
run = egnas.search(nodes=nodes, edges=edges, label="topic", ignore="part", workers=2, **{QUICK})
run.model.save("model.egnas")
print(len(run.leaderboard), len(egnas.load("model.egnas").predict(nodes=nodes, edges=edges)))
"""
# A notebook's cells run beside an event loop, in a main module that has no file.
NOTEBOOK = f"""
import asyncio
async def kernel():
    exec({EXAMPLE!r}, globals())
asyncio.run(kernel())
"""


@pytest.fixture(autouse=True)
def in_folder_with_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in zip(("nodes.csv", "edges.csv"), tables(), strict=True):
        table.to_csv(name, index=False)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def workers_of(process):
    children = psutil.Process(process.pid).children()
    return [child for child in children if "--process-name" in child.cmdline()]


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def endless_search():
    command = "search --nodes nodes.csv --edges edges.csv --label topic --ignore part --out run"
    command += " --strategy egnas-10 --trials 1000000 --epochs 20 --workers 2"
    with subprocess.Popen(
        [sys.executable, "-m", "egnas", *command.split()],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test runner in the background ignores Ctrl-C, and its children would too.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(lambda: len(workers_of(process)) == 2)
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def wait_for_a_trial():
    wait_until(lambda: Path("run/trials.jsonl").stat().st_size)


@pytest.mark.parametrize("arguments", [["script.py"], ["-c", NOTEBOOK]], ids=["script", "notebook"])
def test_the_python_example_needs_no_main_guard(arguments):
    Path("script.py").write_text(EXAMPLE)
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\n12 120\n", "")
    assert len(list(Path("runs").iterdir())) == 1


@pytest.mark.parametrize("while_starting", [True, False])
def test_ctrl_c_leaves_no_traceback_no_worker_and_no_weights(endless_search, while_starting):
    if not while_starting:
        wait_for_a_trial()
    workers = workers_of(endless_search)
    os.killpg(endless_search.pid, signal.SIGINT)
    _, errors = endless_search.communicate(timeout=30)
    assert endless_search.returncode == 130
    assert "Traceback" not in errors and "Warning" not in errors
    assert all(map(is_gone, workers))
    assert {path.name for path in Path("run").glob("*")} <= {"trials.jsonl"}


def test_workers_are_light_and_do_not_outlive_a_killed_parent(endless_search):
    wait_for_a_trial()
    workers = workers_of(endless_search)
    libraries = " ".join(region.path for worker in workers for region in worker.memory_maps())
    assert "numpy" in libraries
    assert not [name for name in ("/torch/", "/pandas/", "/sklearn/") if name in libraries]
    endless_search.kill()
    wait_until(lambda: all(map(is_gone, workers)), seconds=10)


def test_a_dead_worker_ends_the_search_with_a_message(endless_search):
    wait_for_a_trial()
    workers_of(endless_search)[0].kill()
    _, errors = endless_search.communicate(timeout=30)
    assert endless_search.returncode == 1
    assert "a worker died" in errors and "Traceback" not in errors
