import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from egnas.backends.cpu.kernels import activation, dropout
from egnas.backends.cpu.kernels.compiler import PANEL_LANES
from egnas.backends.cpu.kernels.denormals import FlushedDenormals
from egnas.backends.operators import ACTIVATIONS
from egnas.backends.torch import ops
from egnas.core.noise import Noise


def activated(name, x):
    values = np.array([x], np.float32)
    activation.activate(
        values, np.zeros(len(x), np.float32), ACTIVATIONS[name].kind, PANEL_LANES[-1]
    )
    return values[0]


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_are_accurate_from_tiny_to_huge_inputs(name):
    sizes = np.geomspace(1e-12, 1e6, 2001, dtype=np.float32)
    x = np.concatenate([-sizes, [0], sizes])
    exact = getattr(torch.nn.functional, name) if name != "linear" else torch.clone
    expected = exact(torch.tensor(x, dtype=torch.float64))
    np.testing.assert_allclose(activated(name, x), expected, rtol=2e-6, atol=1e-30)


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_no_activation_hides_a_nan(name):
    assert np.isnan(activated(name, [np.nan]))


def dropped(shape, noise, rate, place="here"):
    out = np.ones(shape, np.float32)
    dropout.drop(out, np.arange(shape[0], dtype=np.uint32), noise.mask(place, rate), out)
    return out


@given(st.integers(0, 2**32 - 1), st.integers(1, 999), st.integers(1, 70), st.floats(0.01, 0.95))
def test_dropout_draws_the_masks_of_the_plain_model(seed, epoch, width, rate):
    noise = Noise(seed, epoch)
    expected = ops.dropout(torch.ones(9, width), noise, "here", rate)
    np.testing.assert_allclose(dropped((9, width), noise, rate), expected, rtol=1e-6)


def test_masks_keep_their_share_and_are_independent():
    first = dropped((500, 200), Noise(0, 1), 0.3)
    assert (first == 0).mean() == pytest.approx(0.3, abs=0.005)
    others = [
        dropped((500, 200), Noise(0, 2), 0.3),
        dropped((500, 200), Noise(1, 1), 0.3),
        dropped((500, 200), Noise(0, 1), 0.3, "elsewhere"),
        np.roll(first, 1, axis=0),
        np.roll(first, 1, axis=1),
    ]
    for other in others:
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.015


def test_the_caller_gets_its_denormals_back():
    tiny = np.float32(1e-40)
    with FlushedDenormals():
        pass
    assert tiny * np.float32(2) > 0
