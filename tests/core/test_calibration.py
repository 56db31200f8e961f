import numpy as np
import pytest
from scipy.optimize import minimize_scalar

from egnas.core.calibration import LARGEST_SCALE, SMALLEST_SCALE, fitted_scale
from egnas.tasks import Classes, SeveralLabels


@pytest.mark.parametrize("excess", [0.1, 1, 20])
@pytest.mark.parametrize("weights", [None, (1.0, 3.0, 0.5)])
@pytest.mark.parametrize("multi_label", [False, True])
def test_it_finds_the_scale_with_the_lowest_loss(multi_label, weights, excess):
    random, task = (
        np.random.default_rng(0),
        (SeveralLabels if multi_label else Classes)(3, class_weights=weights),
    )
    honest = random.normal(0, 2, (5000, 3))
    if multi_label:
        labels = honest + random.logistic(size=honest.shape) > 0
    else:
        labels = (honest + random.gumbel(size=honest.shape)).argmax(axis=1)
    logits = (honest * excess).astype(np.float32)
    bounds = SMALLEST_SCALE, LARGEST_SCALE
    best = minimize_scalar(lambda scale: task.loss(logits * scale, labels), bounds=bounds).x
    assert fitted_scale(task, labels, logits) == pytest.approx(best, rel=0.01)


def test_logits_that_are_tiny_all_wrong_or_all_zero_get_a_bounded_scale():
    labels = np.arange(9) % 3
    right = np.eye(3, dtype=np.float32)[labels] / 100
    scales = [fitted_scale(Classes(3), labels, right * sign) for sign in (1, -1, 0)]
    assert scales == [LARGEST_SCALE, SMALLEST_SCALE, 1]


@pytest.mark.parametrize("nodes", [4, 18, 200])
def test_a_perfect_validation_gives_no_more_certainty_than_its_size_warrants(nodes):
    task, labels = Classes(2), np.arange(nodes) % 2
    logits = np.eye(2, dtype=np.float32)[labels] * 3
    chances = task.expected(logits * fitted_scale(task, labels, logits))
    assert chances.max() == pytest.approx((nodes + 1) / (nodes + 2), rel=1e-3)
