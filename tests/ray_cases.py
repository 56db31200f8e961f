"""A real Ray cluster on loopback, whose nodes start as the manual says."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress

import psutil
from search_cases import QUICK, journal, tables, without_clock

import egnas
from egnas.executors.cluster.driver import kill_descendants
from egnas.executors.cluster.settings import LOOPBACK

# Ray takes longer than this to give up on a node by default.
QUICK_TO_NOTICE = {
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
    "RAY_health_check_failure_threshold": "3",
}
SMALL_WITH_ANY_PORTS = [
    "--object-store-memory=200000000",
    "--min-worker-port=0",
    "--max-worker-port=0",
]


def search(out, **settings):
    nodes, edges = tables()
    data = {"nodes": nodes, "edges": edges, "label": "topic", "ignore": "part"}
    return egnas.search(**data, out=out, **{**QUICK, **settings})


def results(folder):
    """All that must not depend on the executor."""
    files = [(folder / name).read_bytes() for name in ("model.egnas", "predictions.csv")]
    return without_clock(journal(folder)), files


def free_port():
    with socket.create_server((LOOPBACK, 0)) as server:
        return server.getsockname()[1]


class Node:
    def __init__(self, options, environment):
        command = [sys.executable, "-u", "-m", "egnas.executors.cluster.node", *options]
        self._process = psutil.Popen(
            [*command, *SMALL_WITH_ANY_PORTS],
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, **environment},
        )

    def wait_for_start(self):
        assert any("Ray runtime started" in line for line in self._process.stdout)

    def workers(self, title=("ray::IDLE", "ray::train")):
        found = []
        for process in self._process.children(recursive=True):
            with suppress(psutil.Error):
                found += [process] * " ".join(process.cmdline()).startswith(title)
        return found

    def has_trained(self):
        """Only a job makes a worker load the compiler."""
        for worker in self.workers():
            with suppress(psutil.Error):
                if any("llvmlite" in region.path for region in worker.memory_maps()):
                    return True
        return False

    def remove(self):
        """Without warning, as in a power cut."""
        if self._process.poll() is None:
            kill_descendants(self._process)
            self._process.kill()
            self._process.communicate()


class LoopbackCluster:
    def __init__(self, stack, head_cpus):
        self._stack, port = stack, free_port()
        self.address, self.token = f"{LOOPBACK}:{port}", secrets.token_hex(32)
        self.head = self._start("--head", f"--port={port}", f"--num-cpus={head_cpus}")

    def add_node(self, *options, **environment):
        return self._start(f"--address={self.address}", "--num-cpus=1", *options, **environment)

    def _start(self, *options, **environment):
        folder = self._stack.enter_context(
            tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)
        )
        environment |= {"RAY_AUTH_TOKEN": self.token, **QUICK_TO_NOTICE}
        node = Node([*options, f"--temp-dir={folder}"], environment)
        self._stack.callback(node.remove)
        node.wait_for_start()
        return node


@contextmanager
def loopback_cluster(head_cpus=1):
    with ExitStack() as stack:
        yield LoopbackCluster(stack, head_cpus)
