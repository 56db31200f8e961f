"""Searches on a running cluster of two nodes."""

import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest
from engine_cases import awkward_problem, genome
from process_cases import wait_until
from ray_cases import free_port, loopback_cluster, results, search
from search_cases import journal

import egnas
from egnas.core.job import Job
from egnas.executors.base import Setup, WorkerLostError
from egnas.executors.cluster.executor import Capacity, RayExecutor
from egnas.store.weights import WeightStore

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")

LONGER = {"generations": 5, "epochs": 60}
FOR_EVER = 10**9
CALLER = """
import sys
from egnas.executors.cluster.settings import quieten
quieten()
import ray
from engine_cases import awkward_problem
from egnas.executors.cluster.executor import Capacity, RayExecutor, Setup
ray.init(sys.argv[1])
with RayExecutor(Setup(awkward_problem(), "cpu", 0), None, None, None, Capacity(7, 0)) as executor:
    assert executor.workers == ray.cluster_resources()["CPU"] != 7
assert ray.get(ray.put("still connected"))
"""


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster() as cluster, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_TOKEN", cluster.token)
        yield cluster


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local") / "run"
    search(folder, workers=1, **LONGER)
    assert any(any(record["inherited"]) for record in journal(folder))
    return results(folder)


@pytest.fixture
def second_node(cluster):
    node = cluster.add_node()
    yield node
    node.remove()


def executor_on(address, store=None):
    return RayExecutor(Setup(awkward_problem(), "cpu", 0), None, store, address, Capacity(1, 0))


def freeze_in_a_job(node):
    for worker in node.workers("ray::train"):
        worker.suspend()
        if node.workers("ray::train"):
            return True
        worker.resume()
    return False


@pytest.mark.parametrize("removes", [False, True], ids=["calm", "node removed"])
def test_two_nodes_give_the_local_results(
    cluster, second_node, local, tmp_path, monkeypatch, removes
):
    futures, submit = [], RayExecutor.submit

    def recording(*arguments):
        futures.append(submit(*arguments))
        return futures[-1]

    monkeypatch.setattr(RayExecutor, "submit", recording)
    with ThreadPoolExecutor() as threads:
        run = threads.submit(search, tmp_path / "run", address=cluster.address, **LONGER)
        wait_until(lambda: len(futures) > 6 or run.done())
        assert cluster.head.has_trained() and second_node.has_trained()
        if removes:
            wait_until(lambda: freeze_in_a_job(second_node))
            second_node.remove()
        run.result()
    assert results(tmp_path / "run") == local
    assert any(isinstance(each.exception(), WorkerLostError) for each in futures) == removes
    wait_until(lambda: not cluster.head.has_trained())


@pytest.mark.slow
def test_the_executor_follows_the_cluster_as_it_changes(cluster, tmp_path):
    store = WeightStore(tmp_path)
    shutil.copytree(Path(egnas.__file__).parent, tmp_path / "other/egnas")
    (tmp_path / "other/egnas/more.py").write_text("# From another commit.")
    with executor_on(cluster.address, store) as executor:
        wait_until(lambda: executor.workers == 1)
        larger_than_any_node = Job(0, genome(), FOR_EVER, memory=10**15)
        assert executor.submit(larger_than_any_node, time.monotonic()).result().status == "stopped"
        assert store.job_ids() == {0}
        executor.forget([0])
        assert not store.job_ids()

        node = cluster.add_node(PYTHONPATH=str(tmp_path / "other"))
        wait_until(lambda: executor.workers == 2)
        executor.submit(Job(1, genome(), FOR_EVER))
        wait_until(lambda: cluster.head.workers("ray::train"))
        with pytest.raises(egnas.InputError, match="has another version of egnas"):
            executor.submit(Job(2, genome(), 1)).result()
        node.remove()
        wait_until(lambda: executor.workers == 1)


def test_a_ray_that_the_caller_is_connected_to_is_used_and_left_running(cluster):
    tests = Path(__file__).parents[1]
    subprocess.run([sys.executable, "-c", CALLER, cluster.address], cwd=tests, check=True)


def test_a_wrong_token_is_refused(cluster, monkeypatch):
    monkeypatch.setenv("RAY_AUTH_TOKEN", "wrong")
    with pytest.raises(egnas.InputError, match="same token"), executor_on(cluster.address):
        pass


@pytest.mark.parametrize(
    ("address", "message"), [("127.0.0.1:{}", "no Ray cluster answers"), ("{}", "HOST:PORT")]
)
def test_a_wrong_address_is_refused(address, message):
    with pytest.raises(egnas.InputError, match=message), executor_on(address.format(free_port())):
        pass


@pytest.mark.slow
def test_a_job_on_a_gpu_takes_a_share_of_the_card_that_ray_chose(cluster, tmp_path):
    """The node only claims its cards, so the job ends by naming the one that it was given."""
    node = cluster.add_node("--num-cpus=6", "--num-gpus=1", CUDA_VISIBLE_DEVICES="97")
    setup = Setup(awkward_problem(), "cuda", 0)
    try:
        with RayExecutor(setup, None, None, cluster.address, Capacity(0, 0)) as executor:
            assert executor.workers == 4
        with pytest.raises(egnas.InputError, match="--device cuda:0 needs a GPU"):
            search(tmp_path / "run", device="cuda", address=cluster.address)
    finally:
        node.remove()
