"""A Ray that egnas starts: what it contacts, and how it ends."""

import os
import re
import shutil
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from process_cases import is_gone, searching_endlessly, wait_until
from ray_cases import results, search
from search_cases import tables

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")

SEARCH = """
import sys, psutil
from ray_cases import search
search(sys.argv[1], executor="ray", workers=2)
assert "ray" not in sys.modules and not psutil.Process().children()
"""
# In a network of its own, even a Ray that has lost its quiet settings reaches nothing.
ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
TRACED = ["strace", "-f", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmmsg,bind", "-o"]


def can_trace():
    probe = [*ISOLATED, *TRACED, os.devnull, "true"]
    return shutil.which("unshare") and subprocess.run(probe, capture_output=True).returncode == 0


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """The folder of a search in silence, with a trace of its sockets where that is possible."""
    folder = tmp_path_factory.mktemp("ray")
    tracer = [*ISOLATED, *TRACED, folder / "trace"] if can_trace() else []
    command = [*tracer, sys.executable, "-c", SEARCH, folder / "run"]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    return folder


def test_it_gives_the_local_results(finished, tmp_path):
    search(tmp_path / "run", workers=1)
    assert results(finished / "run") == results(tmp_path / "run")


def test_it_neither_contacts_nor_listens_on_anything_but_loopback(finished):
    if not (finished / "trace").exists():
        pytest.skip("needs strace, ip and the right to make a network namespace")
    trace = (finished / "trace").read_text()
    addresses = set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace))
    assert addresses and addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert "htons(53)" not in trace


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_it_ends_with_egnas(tmp_path, ending, status):
    for name, table in zip(("nodes.csv", "edges.csv"), tables(), strict=True):
        table.to_csv(tmp_path / name, index=False)
    journal = tmp_path / "run/trials.jsonl"
    with searching_endlessly("--workers 1 --executor ray", tmp_path) as process:
        wait_until(lambda: journal.exists() and journal.stat().st_size, seconds=120)
        family, scratch = process.children(recursive=True), Path(process.children()[0].cwd())
        assert {"raylet", "gcs_server"} <= {each.name() for each in family}
        os.killpg(process.pid, ending)
        errors = process.communicate(timeout=60)[1]
    assert process.returncode == status
    assert "Traceback" not in errors and "Ray" not in errors
    assert (tmp_path / "run/model.egnas").exists() == (ending == signal.SIGINT)
    wait_until(lambda: all(map(is_gone, family)) and not scratch.exists(), seconds=5)
