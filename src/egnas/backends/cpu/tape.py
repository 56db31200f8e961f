"""The little bookkeeping that hand-written backward passes need."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from egnas.backends.cpu.kernels.adam import Step
from egnas.backends.cpu.pool import Pool
from egnas.core.noise import Mask, Noise


class Value:
    """An intermediate array. It owns its gradient, which a backward step may overwrite."""

    __slots__ = ("data", "gradient", "has_gradient", "needs_gradient")
    gradient: np.ndarray

    def __init__(self, data: np.ndarray, needs_gradient: bool = True) -> None:
        self.data, self.needs_gradient, self.has_gradient = data, needs_gradient, False

    def receive(self, gradient: np.ndarray) -> None:
        """Take over `gradient`, or add it to what other uses of this value passed back."""
        if self.has_gradient:
            self.gradient += gradient
        else:
            self.gradient, self.has_gradient = gradient, True


@dataclass
class Tape:
    """One pass through a network. With `step` it trains, and with `noise` it drops out."""

    pool: Pool
    step: Step | None = None
    noise: Noise | None = None
    _backward_steps: list[Callable[[], None]] = field(default_factory=list)
    _gradients: dict[Any, list[Any]] = field(default_factory=dict)

    def mask(self, place: str, rate: float) -> Mask | None:
        return self.noise.mask(place, rate) if self.noise and rate else None

    def on_backward(self, backward: Callable[[], None]) -> None:
        if self.step:
            self._backward_steps.append(backward)

    def backward(self, output: Value, gradient: np.ndarray) -> None:
        """Update every parameter, once all its uses have passed their gradients back."""
        output.receive(gradient)
        while self.step and self._backward_steps:
            self._backward_steps.pop()()
        while self.step and self._gradients:
            parameter, gradients = self._gradients.popitem()
            parameter.update(gradients, self.step)

    def learn(self, parameter: Any, gradient: Any) -> None:
        """Note the gradient of one use of a parameter."""
        self._gradients.setdefault(parameter, []).append(gradient)
