"""Whole trainings on the device, against those that the host takes through on the CPU kernels."""

from dataclasses import replace
from itertools import chain, repeat
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from engine_cases import (
    LABELS,
    METRICS,
    OF_WHOLE_GRAPHS,
    awkward_problem,
    genome,
    layer,
    problem_for,
    random_weights,
    task_for,
    with_rows,
)
from gpu_cases import PERCEPTRON, SELF_TAUGHT, assert_identical, job
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.paper import authors
from egnas.core.genome import TypedNetwork
from egnas.core.steps import together
from egnas.estimators import Trainer
from egnas.estimators.network.gpu.backend import GpuBackend
from egnas.estimators.network.gpu.task import GpuTask

PROBLEM = awkward_problem(sparse=False)
JOBS = {
    "paper": job(),
    "steady": job(rule="steady", warm_up=3),
    "settled": job(settled=9),
    "settled, steady": job(rule="steady", settled=7),
    "patience": job(epochs=99, patience=3),
    "hurdle missed": job(rule="steady", hurdle=(4, 5.0)),
    "hurdle cleared": job(rule="steady", hurdle=(4, -5.0)),
    "self-taught": job(SELF_TAUGHT, rule="steady"),
    "weighted": job(replace(SELF_TAUGHT, class_weights="inverse"), settled=12),
    "attention": job(genome(layer(heads=1, dropout=0.2)), epochs=4),
    "one epoch": job(epochs=1),
}


def assert_alike(first, second):
    (result, weights), (expected, expected_weights) = first, second
    figures = dict.fromkeys(["score", "loss", "merit", "fitness", "seconds", "blend_loss"], 0)
    assert replace(result, **figures) == replace(expected, **figures)
    for name in ("score", "loss", "merit", "blend_loss"):
        found, wanted = getattr(result, name), getattr(expected, name)
        assert found == (None if wanted is None else pytest.approx(wanted, rel=1e-3)), name
    assert weights.keys() == expected_weights.keys()
    for name, values in weights.items():
        np.testing.assert_allclose(values, expected_weights[name], atol=2e-4, err_msg=name)


def test_a_typed_network_trains_as_on_the_cpu(device):
    typed = job(TypedNetwork((layer(heads=1, dropout=0.2),), 0.01, 0.0), epochs=2)
    assert_alike(*(Trainer(with_rows(PROBLEM), each).train(typed, 7) for each in (device, "cpu")))


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("name", JOBS)
def test_it_keeps_the_same_epoch_and_stops_at_the_same_one(device, name, multi_label):
    problem = awkward_problem(sparse=False, multi_label=multi_label)
    on_device, on_cpu = (Trainer(problem, each).train(JOBS[name], 7) for each in (device, "cpu"))
    assert_alike(on_device, on_cpu)
    assert (on_device[0].epochs < JOBS[name].epochs) == (name in ("patience", "hurdle missed"))


@pytest.mark.parametrize("aggregation", ["max", "mlp"])
def test_the_authors_switches_train_as_on_the_cpu(device, aggregation):
    each, outcomes = job(genome(layer("gat", aggregation, dropout=0.2)), epochs=3), []
    for place in (device, "cpu"):
        with authors.switched(authors.SWITCHES, last := {}, place == "cpu"):
            outcomes.append((Trainer(PROBLEM, place).train(each, 7)[0], last[each.id]))
    assert_alike(*outcomes)


def test_inherited_weights_are_trusted_at_once(device):
    child, donors = job(SELF_TAUGHT, donors=(1, 1), settled=12), {1: random_weights(SELF_TAUGHT)}
    assert_alike(*(Trainer(PROBLEM, each).train(child, 0, donors) for each in (device, "cpu")))


def test_a_candidate_that_diverges_fails_at_the_same_epoch(device):
    wild = job(genome(*[layer("none", activation="linear")] * 2, learning_rate=1e20))
    on_device, on_cpu = (Trainer(PROBLEM, each).train(wild, 0) for each in (device, "cpu"))
    assert on_device[0].status == "failed"
    assert_identical(on_device, on_cpu)


def test_epochs_after_the_end_change_nothing(device):
    short = job(epochs=3, rule="steady")
    learner = GpuBackend(PROBLEM.graph, device).learner(
        PROBLEM, short, random_weights(PERCEPTRON), seed=0
    )
    seen = []
    for _ in range(2):
        for _ in range(3):
            learner.epoch()
        seen.append((learner.selector.progress(), learner.parameters.kept()))
    np.testing.assert_equal(*seen)


def test_a_result_depends_neither_on_the_polling_nor_on_the_other_jobs(device, monkeypatch):
    names = ("patience", "attention", "self-taught")
    jobs, outcomes = [replace(JOBS[name], id=at) for at, name in enumerate(names)], []
    for seconds, at_once in [(0, 1), (1e6, 3)]:
        monkeypatch.setattr("egnas.estimators.network.gpu.backend.POLL_SECONDS", seconds)
        trainer = Trainer(PROBLEM, device)
        outcomes.append(together((trainer.steps(each, 0) for each in jobs), at_once))
    for alone, in_company in zip(*outcomes, strict=True):
        assert_identical(alone, in_company)


def test_a_stopped_job_has_the_weights_of_one_with_as_many_epochs(device):
    trainer = Trainer(PROBLEM, device)
    result, weights = trainer.train(job(epochs=10**9), 0, deadline=0)
    assert result.status == "stopped"
    again = trainer.train(job(epochs=result.epochs), 0)
    assert_identical((replace(result, status="ok"), weights), again)


def test_a_long_wait_is_not_taken_for_a_long_epoch(device, monkeypatch):
    clock = SimpleNamespace(monotonic=chain([0], repeat(60)).__next__)
    monkeypatch.setattr("egnas.estimators.network.gpu.backend.time", clock)
    assert Trainer(PROBLEM, device).train(job(epochs=3), 0, deadline=100)[0].status == "ok"


def test_a_job_in_batches_trains_as_on_the_cpu(device):
    sampled = job(genome(), batch_nodes=20)
    assert_identical(*(Trainer(PROBLEM, each).train(sampled, 0) for each in (device, "cpu")))


@pytest.mark.parametrize("metric", ["r2", "mae"])
@pytest.mark.parametrize("name", ["paper", "self-taught"])
def test_numbers_train_as_on_the_cpu(device, name, metric):
    problem = problem_for("regression", metric)
    assert_alike(*(Trainer(problem, each).train(JOBS[name], 7) for each in (device, "cpu")))


# Links are trained on the CPU.
@pytest.mark.parametrize(
    ("name", "metric"), [each for each in METRICS if each[0] not in ("links", *OF_WHOLE_GRAPHS)]
)
@given(st.integers(0, 999), st.integers(2, 4), st.integers(1, 12))
def test_scores_and_losses_with_ties_and_absent_classes(device, name, metric, seed, classes, nodes):
    random, place = np.random.default_rng(seed), "cpu" if device == "interpreter" else device
    labels = LABELS[name](random, nodes, classes)
    task = task_for(labels, classes, metric).reweighted(labels, "root")
    logits = random.normal(size=(nodes, task.outputs)).astype(np.float32)
    logits = logits[random.integers(nodes, size=nodes)]
    on_device, tensor = GpuTask(task, labels, place), torch.tensor(logits, device=place)
    expected = task.score(task.expected_on_device(tensor).cpu().numpy(), labels)
    assert on_device.score(tensor).item() == pytest.approx(expected, rel=1e-5, abs=1e-12)
    assert on_device.loss(tensor).item() == pytest.approx(task.loss(logits, labels), rel=1e-5)
