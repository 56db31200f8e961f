import numpy as np
import pytest

from egnas.core.calibration import fitted_scale
from egnas.model.ensemble import choose_weights, combined
from egnas.tasks import Classes

TASK, LABELS = Classes(3), np.arange(600) % 3


def candidates(*signals):
    """Logits whose errors are independent."""
    random = np.random.default_rng(0)
    return [
        (signal * np.eye(3)[LABELS] + random.normal(size=(len(LABELS), 3))).astype(np.float32)
        for signal in signals
    ]


def choose(logits, fits=bool):
    return choose_weights(TASK, logits, LABELS, fits)


def test_logits_are_added_by_weight():
    first, second = candidates(1, 1)
    np.testing.assert_allclose(combined([2, 0.5], [first, second]), 2 * first + second / 2)


def test_good_candidates_are_blended_and_noise_counts_next_to_nothing():
    logits = candidates(1, 1, 1, 0)
    weights = choose(logits)
    assert min(weights[:3]) > 10 * weights[3] >= 0
    blended, alone = (
        TASK.score(TASK.expected(each), LABELS) for each in (combined(weights, logits), logits[0])
    )
    assert blended > alone + 0.1


@pytest.mark.parametrize("count", [1, 3])
def test_the_blend_is_calibrated(count):
    logits = [10 * each for each in candidates(*[1] * count)]
    blended = combined(choose(logits), logits)
    assert fitted_scale(TASK, LABELS, blended) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("most", [1, 2])
def test_the_limits_hold_and_the_best_candidate_stays(most):
    weights = choose(candidates(1, 1, 1, 1), lambda chosen: len(chosen) <= most)
    assert np.count_nonzero(weights) == most and weights[0] > 0
