"""What holds for every entry of `TASKS`, and for each of its metrics."""

import json
from dataclasses import asdict, replace

import numpy as np
import pytest
import torch
from engine_cases import LABELS, METRICS, genome, problem_for, task_for
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from egnas.core.job import Job
from egnas.estimators import Trainer
from egnas.tasks import TASKS

draws = st.tuples(st.integers(0, 999), st.integers(2, 5), st.integers(2, 40))


def drawn(name, seed, classes, nodes, metric=None):
    random = np.random.default_rng(seed)
    labels = LABELS[name](random, nodes, classes)
    task = task_for(labels, classes, metric).reweighted(labels, "root")
    return task, random.normal(size=(nodes, task.outputs)).astype(np.float32), labels


@pytest.mark.parametrize("name", TASKS)
@given(draws)
def test_the_loss_and_its_gradient_agree_on_every_back_end(name, draw):
    task, logits, labels = drawn(name, *draw)
    tensor, targets = torch.tensor(logits, requires_grad=True), task.targets(labels)
    losses = task.losses_on_device(tensor, torch.tensor(targets, dtype=torch.float32))
    loss = (losses * torch.tensor(task.loss_weights(labels))).sum()
    loss.backward()
    for each in task, task.on_kernels():
        assert each.loss(logits, labels) == pytest.approx(loss.item(), rel=1e-4)
        np.testing.assert_allclose(each.loss_gradient(logits, labels), tensor.grad, atol=1e-5)
        expected = task.expected_on_device(tensor).detach()
        np.testing.assert_allclose(each.expected(logits), expected, atol=1e-6)


@pytest.mark.parametrize("name", TASKS)
@given(draws)
def test_slopes_are_the_change_with_a_factor_on_the_logits(name, draw):
    task, logits, _ = drawn(name, *draw)
    change = (task.expected(logits * 1.01) - task.expected(logits * 0.99)) / 0.02
    np.testing.assert_allclose(task.slopes(logits, task.expected(logits)), change, atol=1e-3)


@pytest.mark.parametrize(("name", "metric"), METRICS)
def test_a_task_is_plain_json_and_scores_the_truth_above_noise(name, metric):
    task, noise, labels = drawn(name, 0, 3, 300, metric)
    truth, noise = task.doubted(labels, 0.1).astype(np.float32), task.expected(noise)
    task = replace(task, offsets=tuple(task.best_offsets(truth, labels).tolist()))
    sign = -1 if task.metrics[metric].is_error else 1
    assert sign * task.score(truth, labels) > sign * task.score(noise, labels)
    low, high = task.interval(noise, labels)
    assert low < task.score(noise, labels) < high
    assert {len(column) for column in task.columns(noise, [*"abc"][: task.outputs]).values()} == {
        300
    }
    stored = json.dumps([asdict(task), task.details(noise, labels)], allow_nan=False)
    assert TypeAdapter(type(task)).validate_python(json.loads(stored)[0]).score(
        noise, labels
    ) == task.score(noise, labels)


@pytest.mark.parametrize("name", TASKS)
def test_the_kernels_train_it_as_plain_pytorch_does(name):
    problem, job = problem_for(name), Job(0, genome(), 8)
    fast, plain = (Trainer(problem, device).train(job, 0)[0] for device in ("cpu", "cpu:0"))
    assert fast.status == "ok"
    assert (fast.score, fast.loss) == pytest.approx((plain.score, plain.loss), rel=1e-3)
