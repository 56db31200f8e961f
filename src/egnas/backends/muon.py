"""Muon (Jordan et al., 2024): a step along the momentum, with its singular values evened out.

It takes arrays and tensors alike.
"""

from typing import Any

MOMENTUM, ROUNDS = 0.9, 4
# A narrower matrix gains nothing, and a wider one costs more than the step that it serves.
NARROWEST, WIDEST = 32, 256


def suits(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and NARROWEST <= min(shape) <= max(shape) <= WIDEST


def direction(gradient: Any, momentum: Any) -> Any:
    """It updates `momentum`. The result is about as large as a step of Adam at the rate 1."""
    momentum *= MOMENTUM
    momentum += gradient
    x, is_tall = gradient + MOMENTUM * momentum, len(gradient) > gradient.shape[1]
    x = (x.T if is_tall else x) / ((x * x).sum() ** 0.5 + 1e-12)
    for _ in range(ROUNDS):
        # Newton-Schulz, with the authors' coefficients.
        gram = x @ x.T
        x = 3.4445 * x + (2.0315 * (gram @ gram) - 4.775 * gram) @ x
    return (x.T if is_tall else x) * (0.2 * max(x.shape) ** 0.5)
