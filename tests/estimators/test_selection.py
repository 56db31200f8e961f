"""The steady rule, and the hurdle and warm-up that `auto` sets beside it."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from engine_cases import CLASSES, awkward_problem, genome

from egnas.core.job import Job
from egnas.estimators import Trainer
from egnas.estimators.network.epochs import fit_epochs
from egnas.estimators.network.objective import Schedule
from egnas.estimators.network.selection import LossRule, SteadyRule

PROBLEM = awkward_problem()
LABELS = PROBLEM.validation.labels
JOB = Job(0, genome(), epochs=12, rule="steady")


def logits(signal):
    noise = np.random.default_rng(0).normal(size=(len(LABELS), CLASSES))
    return (signal * np.eye(CLASSES)[LABELS] + noise).astype(np.float32)


def judged(*epochs):
    rule = SteadyRule(PROBLEM)
    for epoch, each in enumerate(epochs, start=1):
        rule.is_best(epoch, each)
    return rule


def test_the_epoch_with_the_best_merit_is_kept():
    rule = judged(logits(0.5), logits(3), logits(1))
    assert rule.best.epoch == rule.progressed_at == 2
    assert rule.best.merit == pytest.approx(
        rule.best.fitness - rule.best.loss / PROBLEM.blind_loss()
    )


def test_of_equal_scores_the_lower_loss_wins():
    rule = judged(logits(6), logits(8))
    assert (rule.best.epoch, rule.best.fitness, judged(logits(6)).best.fitness) == (2, 1, 1)


@pytest.mark.parametrize("factor", [0.1, 10])
def test_being_too_shy_or_too_sure_costs_no_merit(factor):
    plain, scaled = (judged(*[logits(1) * each] * 12).best.merit for each in (1, factor))
    assert scaled == pytest.approx(plain, abs=1e-3)


@pytest.mark.parametrize(("bar", "epochs"), [(2, 4), (-9, 12)])
def test_a_job_stops_at_its_hurdle_only_if_it_is_behind(bar, epochs):
    result, weights = Trainer(PROBLEM).train(replace(JOB, hurdle=(4, bar)), 0)
    assert (result.status, result.epochs, bool(weights)) == ("ok", epochs, True)


def test_the_rate_rises_over_the_warm_up():
    rates = [Schedule.at(epoch, replace(JOB, warm_up=3)).learning_rate for epoch in range(1, 6)]
    assert rates == pytest.approx([0.0025, 0.005, 0.0075, 0.01, 0.01])


def test_a_warm_up_shortens_the_first_step():
    def first_step(warm_up):
        _, weights = Trainer(PROBLEM).train(replace(JOB, epochs=1, warm_up=warm_up), 0)
        return np.abs(weights["layers.1.bias"]).max()

    assert first_step(9) == pytest.approx(first_step(0) / 10, rel=1e-3)


def test_a_tiny_gain_is_kept_but_is_no_progress():
    rule = LossRule(PROBLEM)
    for epoch in range(1, 11):
        rule.is_best(epoch, logits(1))
    assert rule.is_best(11, logits(1.0002)) and rule.progressed_at < 11
    assert rule.is_best(12, logits(1.2)) and rule.progressed_at == 12


@pytest.mark.parametrize("stops_at, last", [(None, [23]), (22, [22])])
def test_a_stride_passes_over_no_epoch_that_decides(stops_at, last):
    steps, validated = [], []
    learner = SimpleNamespace(
        step=lambda noise, _: steps.append(noise.epoch),
        validation_logits=lambda: (validated.append(steps[-1]), logits(steps[-1] / 10))[1],
        keep=lambda: None,
        kept=dict,
    )
    job = replace(JOB, epochs=23, stride=4, settled=13, hurdle=(18, -9.0))
    fitted = fit_epochs([learner], PROBLEM, job, 0, lambda: steps[-1] == stops_at)
    assert validated == [*range(1, 11), 12, 13, 16, 18, 20, *last]
    assert fitted.best.epoch == fitted.epochs == last[0]
