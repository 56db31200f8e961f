"""Workers as real processes: where they can start, and how they end."""

import json
import os
import pickle
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import process_cases
import psutil
import pytest
from engine_cases import awkward_problem, genome
from process_cases import is_gone, searching_endlessly
from search_cases import QUICK, journal, tables, without_clock

import egnas
from egnas.core.job import Job
from egnas.executors.base import Setup
from egnas.executors.local import LocalExecutor
from egnas.executors.shared import Shared
from egnas.store.folder import RunFolder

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


wait_until = partial(process_cases.wait_until, seconds=120)


def workers_of(process):
    children = psutil.Process(process.pid).children()
    return [child for child in children if "egnas.executors.worker" in child.cmdline()]


def has_a_job(worker):
    return any("/egnas-" in region.path for region in worker.memory_maps())


@pytest.fixture
def endless_search():
    with searching_endlessly("--workers 2") as process:
        # Workers start early, and map the graph once they have a job.
        wait_until(lambda: sum(map(has_a_job, workers_of(process))) == 2)
        yield process


def wait_for_a_trial():
    wait_until(lambda: Path("run/trials.jsonl").stat().st_size)


@pytest.mark.parametrize("arguments", [["script.py"], ["-c", NOTEBOOK]], ids=["script", "notebook"])
def test_the_python_example_needs_no_main_guard(arguments):
    Path("script.py").write_text(EXAMPLE)
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("started\n12 120\n", "")
    assert len(list(Path("runs").iterdir())) == 1


@pytest.mark.parametrize("while_starting", [True, False])
def test_ctrl_c_delivers_the_best_model_so_far_and_leaves_no_worker(endless_search, while_starting):
    if not while_starting:
        wait_for_a_trial()
    workers = workers_of(endless_search)
    os.killpg(endless_search.pid, signal.SIGINT)
    _, errors = endless_search.communicate(timeout=60)
    assert endless_search.returncode == 130
    assert "Traceback" not in errors and "Warning" not in errors and "egnas resume run" in errors
    assert all(map(is_gone, workers))
    if records := journal(Path("run")):
        summary = json.loads(Path("run/summary.json").read_text())
        assert summary["interrupted"] and summary["trials"] == len(records)
        assert summary["validation"] == max(record["score"] for record in records)
        assert (
            len(egnas.load("run/model.egnas").predict(nodes="nodes.csv", edges="edges.csv")) == 120
        )


def test_a_second_process_on_the_folder_is_refused(endless_search):
    with pytest.raises(egnas.InputError, match="in use"):
        egnas.resume("run")
    with pytest.raises(egnas.InputError, match="in use"):
        egnas.search("digits", out="run")
    assert endless_search.poll() is None


def test_workers_are_light_and_do_not_outlive_a_killed_parent(endless_search):
    wait_for_a_trial()
    workers = workers_of(endless_search)
    libraries = " ".join(region.path for worker in workers for region in worker.memory_maps())
    assert "numpy" in libraries
    assert not [name for name in ("/torch/", "/pandas/", "/sklearn/") if name in libraries]
    mapped = (Path(region.path) for region in workers[0].memory_maps())
    scratch = next(path.parent for path in mapped if path.name == "threads")
    assert scratch.is_dir()
    endless_search.kill()
    wait_until(lambda: all(map(is_gone, workers)), seconds=10)
    assert not scratch.exists()


def test_the_running_jobs_share_the_cores():
    with LocalExecutor(Setup(awkward_problem(), "cpu", 0), 4, 0, None, cores=4) as executor:
        threads = []
        for at in range(3):
            executor.submit(Job(at, genome(), 10**9))
            threads.append(executor._threads.get())
        assert threads == [4, 2, 1]
        for worker in executor._alive[1:]:
            worker.kill()
        wait_until(lambda: executor._threads.get() == 4)


def test_early_workers_that_get_no_job_are_ended():
    before = psutil.Process().children()
    with pytest.raises(egnas.InputError):
        egnas.search(nodes="absent.csv", edges="edges.csv")
    egnas.search("digits", strategy="gcn", epochs=1, quiet=True)
    assert psutil.Process().children() == before


def test_killed_workers_change_nothing(endless_search):
    for trials in (1, 5):
        wait_until(lambda trials=trials: len(RunFolder(Path("run")).journal.records()) >= trials)
        workers_of(endless_search)[0].kill()
    wait_until(lambda: len(RunFolder(Path("run")).journal.records()) >= 24)
    endless_search.terminate()
    assert "Traceback" not in endless_search.communicate(timeout=30)[1]
    troubled = without_clock(RunFolder(Path("run")).journal.records())[:20]
    data = {"nodes": "nodes.csv", "edges": "edges.csv", "label": "topic", "ignore": "part"}
    calm = egnas.search(**data, strategy="egnas-10", trials=20, epochs=20, quiet=True)
    assert troubled == without_clock(calm.trials)


def test_workers_read_one_mapped_copy_of_the_arrays():
    arrays = {"odd": np.arange(3, dtype=np.int8), "none": np.zeros(0), "large": np.ones((99, 999))}
    shared = Shared(arrays, Path("arrays"))
    mapped = pickle.loads(pickle.dumps(shared)).mapped()
    assert len(pickle.dumps(shared)) < 1000
    assert not mapped["large"].flags.writeable and mapped["large"].ctypes.data % 64 == 0
    np.testing.assert_equal(mapped, arrays)
