"""Naming GPUs, and spreading jobs over them. No test here needs one."""

from collections import Counter
from concurrent.futures import Future

import pytest
import torch
from engine_cases import awkward_problem, genome

from egnas import InputError
from egnas.core.job import Job
from egnas.estimators import prepare
from egnas.executors import local
from egnas.executors.base import Setup
from egnas.executors.machine import default_workers
from egnas.pipeline.settings import read_request


@pytest.fixture
def three_gpus(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)


@pytest.mark.parametrize(
    "given, meant", [("auto", "cpu"), (" CUDA:1", "cuda:1"), (torch.device("cuda"), "cuda")]
)
def test_names_are_read_as_people_type_them(three_gpus, given, meant):
    assert read_request("digits", {"device": given}).settings.device == meant


@pytest.mark.parametrize("is_built, cause", [(True, "finds no GPU"), (False, "without CUDA")])
def test_an_absent_gpu_is_explained(monkeypatch, is_built, cause):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: is_built)
    with pytest.raises(InputError, match=f"{cause}.*--device cpu"):
        prepare("cuda")


@pytest.mark.parametrize("device", ["cuda:3", "cuda:-1", "cuda:", "cuda:0,1"])
def test_a_wrong_number_lists_the_right_ones(three_gpus, device):
    with pytest.raises(InputError, match=r"choose from cuda, cuda:0, cuda:1, cuda:2$"):
        prepare(device)


def test_a_missing_triton_is_named(three_gpus, monkeypatch):
    monkeypatch.setattr("egnas.backends.devices.find_spec", lambda _: None)
    with pytest.raises(InputError, match="needs Triton"):
        prepare("cuda")


def test_ray_takes_no_number():
    with pytest.raises(InputError, match="without a number"):
        read_request("digits", {"device": "cuda:1", "executor": "ray"})


@pytest.mark.parametrize(
    "device, jobs, expected",
    [
        ("cuda", 24, {"cuda:0": 8, "cuda:1": 8, "cuda:2": 8}),
        ("cuda", 4, {"cuda:0": 2, "cuda:1": 1, "cuda:2": 1}),
        ("cuda:1", 8, {"cuda:1": 8}),
    ],
)
def test_jobs_spread_evenly_over_one_process_per_gpu(
    three_gpus, monkeypatch, device, jobs, expected
):
    started = []

    class Worker:
        def __init__(self, _shared, _store, device, seats):
            self.device, self.idle, self.is_lost = device, seats, False
            started.append(device)

        def train(self, *_):
            self.idle -= 1
            future = Future()
            future.device = self.device
            return future

        def kill(self):
            pass

    monkeypatch.setattr(local, "_Worker", Worker)
    setup = Setup(awkward_problem(), device, 0)
    with local.LocalExecutor(setup, default_workers(device), 0, None) as executor:
        assert (
            Counter(executor.submit(Job(at, genome(), 1)).device for at in range(jobs)) == expected
        )
    assert started == [*expected]
