"""An operator without a kernel runs its plain definition, as one step among the fast ones."""

from collections.abc import Callable, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from egnas.backends.cpu.parameters import Parameter
from egnas.backends.cpu.tape import Tape, Value
from egnas.core.threads import one_torch_thread


def through_torch(
    tape: Tape,
    function: Callable[..., Any],
    inputs: Sequence[Value],
    parameters: Mapping[str, Parameter],
) -> Value:
    """`function` takes a tensor for each input, then an object that holds the parameters."""
    import torch

    arrays = [each.data for each in inputs] + [each.data for each in parameters.values()]
    leaves = [torch.from_numpy(array).requires_grad_(bool(tape.step)) for array in arrays]
    own = SimpleNamespace(**dict(zip(parameters, leaves[len(inputs) :], strict=True)))
    with one_torch_thread(), torch.set_grad_enabled(bool(tape.step)):
        result = function(*leaves[: len(inputs)], own)
    out = Value(np.array(result.detach().numpy(), np.float32, order="C"))

    def backward() -> None:
        if result.requires_grad:
            with one_torch_thread():
                result.backward(torch.from_numpy(out.gradient))
        gradients = [torch.zeros_like(leaf) if leaf.grad is None else leaf.grad for leaf in leaves]
        for value, gradient in zip(inputs, gradients, strict=False):
            value.receive(gradient.numpy().copy())
        for parameter, gradient in zip(parameters.values(), gradients[len(inputs) :], strict=True):
            tape.learn(parameter, gradient.numpy())

    tape.on_backward(backward)
    return out


def starting_with(prefix: str, parameters: Mapping[str, Parameter]) -> dict[str, Parameter]:
    return {name: each for name, each in parameters.items() if name.startswith(prefix)}
