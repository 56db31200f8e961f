from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from engine_cases import awkward_problem, genome, layer

from egnas.core.errors import InputError
from egnas.core.job import Job
from egnas.estimators import Trainer, predict, prepare
from egnas.estimators.network import cpu

PROBLEM = awkward_problem()
GENOME = genome(layer(dropout=0.2), layer(activation="linear", dropout=0.2), learning_rate=0.05)


def train(job, donors=None, **options):
    return Trainer(PROBLEM).train(job, 0, donors, **options)


def same(first, second):
    return all(np.array_equal(first[name], second[name]) for name in first)


def test_kept_weights_reproduce_the_score_and_loss():
    result, weights = train(Job(0, GENOME, 80))
    assert result.best_epoch < result.epochs == 80
    task, validation = PROBLEM.task, PROBLEM.validation
    logits = predict(GENOME, weights, PROBLEM.graph, task)[validation.nodes]
    assert task.score(task.expected(logits), validation.labels) == result.score
    assert task.loss(logits, validation.labels) == pytest.approx(result.loss)


def test_an_epoch_before_the_job_has_settled_is_kept_only_if_it_ends_first():
    early = train(Job(0, GENOME, 80))[0].best_epoch
    assert train(Job(0, GENOME, 80, settled=early + 1))[0].best_epoch > early
    assert train(Job(0, GENOME, 80, settled=81))[0].best_epoch == early


def test_a_result_depends_on_the_seed_and_the_job_alone():
    trainer = Trainer(PROBLEM)
    first = trainer.train(Job(0, GENOME, 5), 0)[1]
    assert not same(first, trainer.train(Job(1, GENOME, 5), 0)[1])
    assert not same(first, trainer.train(Job(0, GENOME, 5), 1)[1])
    assert same(first, trainer.train(Job(0, GENOME, 5), 0)[1])


def test_training_a_child_never_changes_its_parent():
    _, parent = train(Job(0, GENOME, 5))
    before = {name: values.copy() for name, values in parent.items()}
    _, child = train(Job(1, GENOME, 5, donors=(0, 0)), {0: parent})
    assert same(before, parent)
    assert not same(child, parent)


def test_a_child_starts_from_the_donor_of_each_layer():
    parents = {id: train(Job(id, GENOME, 5))[1] for id in (0, 1)}
    frozen = replace(GENOME, learning_rate=1e-30)
    _, child = train(Job(2, frozen, 1, donors=(1, 0)), parents)
    assert same({name: parents[1 - int(name.split(".")[1])][name] for name in child}, child)
    _, child = train(Job(2, frozen, 1, donors=(1, None)), parents)
    assert np.array_equal(child["layers.0.a"], parents[1]["layers.0.a"])
    assert not any(
        np.allclose(child["layers.1.a"], each["layers.1.a"]) for each in parents.values()
    )


@pytest.mark.parametrize("gene", [{"activation": "relu"}, {"dropout": 0.6}])
def test_a_child_uses_its_own_activation_and_dropout(gene):
    _, parent = train(Job(0, GENOME, 5))
    own = replace(GENOME, layers=(replace(GENOME.layers[0], **gene), GENOME.layers[1]))
    job = Job(1, own, 1, donors=(0, 0))
    _, child = train(job, {0: parent})
    # The plain model knows nothing but the child's genes.
    _, expected = Trainer(PROBLEM, "cpu:0").train(job, 0, {0: parent})
    _, with_parents_genes = train(replace(job, genome=GENOME), {0: parent})
    name = "layers.0.weight"
    np.testing.assert_allclose(child[name], expected[name], atol=1e-4)
    assert not np.allclose(child[name], with_parents_genes[name], atol=1e-2)


def test_only_a_new_low_of_the_loss_can_be_the_best_epoch(monkeypatch):
    def logits(right, margin):
        labels = PROBLEM.validation.labels
        predicted = np.where(np.arange(len(labels)) < right, labels, (labels + 1) % 3)
        return (
            np.where(predicted == labels, margin, 30 if right == 15 else 0.1)[:, None]
            * np.eye(3)[predicted]
        )

    # Epoch 3 has the lowest loss but a lower score; epoch 4 has the best score but a high loss.
    script = iter([logits(8, 1), logits(12, 1), logits(11, 9), logits(15, 1), *[logits(8, 1)] * 9])
    monkeypatch.setattr(cpu.CpuLearner, "validation_logits", lambda _: next(script))
    result, _ = train(Job(0, GENOME, 200, patience=4))
    assert (result.best_epoch, result.score, result.epochs) == (2, 12 / 16, 3 + 4)


def test_a_candidate_that_diverges_fails():
    wild = genome(*[layer("const", activation="linear")] * 3, learning_rate=1e30)
    result, weights = train(Job(0, wild, 50))
    assert (result.status, result.score, weights) == ("failed", None, None)
    assert "diverged" in result.error


def test_a_stopped_candidate_keeps_its_best_epoch_so_far(monkeypatch):
    # Each epoch takes four seconds, so a fourth would end too late.
    clock = SimpleNamespace(monotonic=count(0, 4).__next__)
    monkeypatch.setattr("egnas.estimators.network.epochs.time", clock)
    result, weights = train(Job(0, GENOME, 50), deadline=15)
    assert (result.status, result.epochs) == ("stopped", 3)
    assert same(weights, train(Job(0, GENOME, 3))[1])


@pytest.mark.parametrize("device", ["cuda:99", "abacus", "meta"])
def test_an_absent_device_is_named(device):
    with pytest.raises(InputError, match=device):
        prepare(device)
