"""The little bookkeeping that hand-written backward passes need."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from egnas.core.noise import Mask, Noise
from egnas.kernels.adam import Step
from egnas.nn.fast.pool import Pool


class Value:
    """An intermediate array. It owns its gradient, which a backward step may overwrite."""

    __slots__ = ("_has_gradient", "data", "gradient", "needs_gradient")
    gradient: np.ndarray

    def __init__(self, data: np.ndarray, needs_gradient: bool = True) -> None:
        self.data, self.needs_gradient, self._has_gradient = data, needs_gradient, False

    def receive(self, gradient: np.ndarray) -> None:
        """Take over `gradient`, or add it to what other uses of this value passed back."""
        if self._has_gradient:
            self.gradient += gradient
        else:
            self.gradient, self._has_gradient = gradient, True


@dataclass
class Tape:
    """One pass through a network. With `step` it trains, and with `noise` it drops out."""

    pool: Pool
    step: Step | None = None
    noise: Noise | None = None
    _backward_steps: list[Callable[[Step], None]] = field(default_factory=list)

    def mask(self, place: str, rate: float) -> Mask | None:
        return self.noise.mask(place, rate) if self.noise and rate else None

    def on_backward(self, backward: Callable[[Step], None]) -> None:
        if self.step:
            self._backward_steps.append(backward)

    def backward(self, output: Value, gradient: np.ndarray) -> None:
        """Update every parameter. Each is used once, so its own step can update it."""
        output.receive(gradient)
        while self.step and self._backward_steps:
            self._backward_steps.pop()(self.step)
