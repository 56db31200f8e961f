"""Captures, streams and shortages of memory, on a mock of CUDA."""

import numpy as np
import pytest
import torch
from engine_cases import awkward_problem, genome, layer, random_weights
from gpu_cases import EVERYTHING, SELF_TAUGHT, assert_identical, job
from mock_cuda import MEMORY, MockCuda

from egnas.backends.torch.card import MOST_LANES
from egnas.core.steps import together
from egnas.estimators import Trainer, predict
from egnas.estimators.network.gpu.backend import MEMORY_FACTOR
from egnas.estimators.network.gpu.learner import GpuLearner

PROBLEM = awkward_problem()
SHORTAGES = [
    torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB"),
    RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"),
]


@pytest.fixture(autouse=True)
def only_without_a_gpu(device):
    if device != "interpreter":
        pytest.skip("the other tests use the real thing")


def trained(jobs):
    trainer = Trainer(PROBLEM, "interpreter")
    return together((trainer.steps(each, 0) for each in jobs), len(jobs))


def fail_when(monkeypatch, condition, error):
    epoch = GpuLearner.epoch

    def failing(learner):
        if condition(learner):
            raise error
        epoch(learner)

    monkeypatch.setattr(GpuLearner, "epoch", failing)


def test_replays_on_separate_streams_give_what_plain_epochs_do(monkeypatch):
    jobs = [job(EVERYTHING, 3, rule="steady", settled=3), job(SELF_TAUGHT, 6, id=1, warm_up=2)]
    expected = trained(jobs)
    cuda = MockCuda(monkeypatch)
    for replayed, plain in zip(trained(jobs), expected, strict=True):
        assert_identical(replayed, plain)
    assert (cuda.replays, len(cuda.used)) == (2 + 5, 2)


@pytest.mark.parametrize("count, share, lanes", [(5, 0.4, 2), (2, 3, 1), (34, 0, MOST_LANES)])
def test_as_many_jobs_run_at_once_as_memory_and_streams_allow(monkeypatch, count, share, lanes):
    cuda, memory = MockCuda(monkeypatch), int(share * MEMORY / MEMORY_FACTOR)
    outcomes = trained([job(epochs=1, id=at, memory=memory) for at in range(count)])
    assert {result.status for result, _ in outcomes} == {"ok"}
    assert len(cuda.used) == lanes


def test_a_job_that_lacks_memory_during_its_capture_runs_again_alone(monkeypatch):
    jobs = [job(epochs=3, id=at) for at in range(3)]
    expected, cuda, captures = trained(jobs), MockCuda(monkeypatch), []

    def is_second_capture(_):
        captures.extend([cuda.replays] if cuda.capturing else [])
        return cuda.capturing and len(captures) == 2

    fail_when(monkeypatch, is_second_capture, SHORTAGES[0])
    for outcome, undisturbed in zip(trained(jobs), expected, strict=True):
        assert_identical(outcome, undisturbed)
    # The replays before each capture: the first job ends before the second starts again.
    assert captures == [0, 0, 2, 4]


@pytest.mark.parametrize("error", SHORTAGES, ids=["tensor", "library"])
def test_a_job_that_never_fits_is_too_large_and_the_others_go_on(monkeypatch, error):
    MockCuda(monkeypatch)
    fail_when(monkeypatch, lambda learner: learner._genome == SELF_TAUGHT, error)
    (large, weights), (other, _) = trained([job(SELF_TAUGHT), job(epochs=2, id=1)])
    assert (large.status, large.error) == ("too-large", "too large: the GPU's memory ran out")
    assert (weights, other.status) == (None, "ok")


def test_a_card_that_others_have_filled_ends_neither_a_search_nor_a_prediction(monkeypatch):
    def no_context(_):
        raise RuntimeError("CUDA error: out of memory")

    MockCuda(monkeypatch)
    monkeypatch.setattr(torch.cuda, "Stream", no_context)
    assert [result.status for result, _ in trained([job(), job(id=1)])] == ["too-large"] * 2
    inputs = genome(), random_weights(genome()), PROBLEM.graph, PROBLEM.task
    np.testing.assert_array_equal(predict(*inputs, "interpreter"), predict(*inputs))


def test_any_other_error_is_not_taken_for_a_shortage(monkeypatch):
    fail_when(monkeypatch, lambda _: True, RuntimeError("an illegal memory access"))
    with pytest.raises(RuntimeError, match="illegal"):
        trained([job()])


def test_a_users_operator_is_not_captured(monkeypatch, example_operators):
    cuda = MockCuda(monkeypatch)
    [(result, _)] = trained([job(genome(layer("gatv2")), epochs=2)])
    assert (result.epochs, cuda.replays) == (2, 0)
    assert not torch.are_deterministic_algorithms_enabled()


def test_a_prediction_that_does_not_fit_is_made_on_the_cpu(monkeypatch):
    def too_large(*_):
        raise SHORTAGES[0]

    monkeypatch.setattr("egnas.nn.gpu_network.GpuNetwork.forward", too_large)
    inputs = genome(), random_weights(genome()), PROBLEM.graph, PROBLEM.task
    np.testing.assert_array_equal(predict(*inputs, "interpreter"), predict(*inputs))
