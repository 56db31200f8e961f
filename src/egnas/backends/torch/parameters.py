"""A network's tensors in one buffer, so that one copy moves or keeps them all."""

import numpy as np
import torch
from torch import Tensor

from egnas.backends.torch.kernels.updates import adam, copy_if
from egnas.backends.torch.pieces import uploaded
from egnas.core.job import UNTRAINED, Weights

# In floats. The matrix library picks slower routines for addresses that are less round.
ALIGNMENT = 64


class Parameters:
    def __init__(self, weights: Weights, device: str) -> None:
        self._shapes = {name: each.shape for name, each in weights.items()}
        self._spans, size = {}, 0
        for name, each in weights.items():
            self._spans[name] = slice(size, size + each.size)
            size += each.size + -each.size % ALIGNMENT
        flat = np.zeros(size, np.float32)
        for name, each in weights.items():
            flat[self._spans[name]] = each.ravel()
        self._flat = uploaded(flat, device)
        self._kept, self.means, self._squares = self._flat.new_zeros(3, size)
        # `data` unties them for autograd, which would take a change to one as a change to all.
        self.tensors = {name: self.part(self._flat, name).data for name in weights}
        self._trained = {
            name: tensor.requires_grad_()
            for name, tensor in self.tensors.items()
            if not name.endswith(UNTRAINED)
        }

    def part(self, flat: Tensor, name: str) -> Tensor:
        return flat[self._spans[name]].view(self._shapes[name])

    def descend(self, logits: Tensor, gradient: Tensor, step: Tensor, weight_decay: float) -> None:
        trained = self._trained
        found = torch.autograd.grad(logits, [*trained.values()], gradient, allow_unused=True)
        for name, of_tensor in zip(trained, found, strict=True):
            if of_tensor is not None:
                values, *moments = (
                    each[self._spans[name]] for each in (self._flat, self.means, self._squares)
                )
                of_values = of_tensor.contiguous()
                adam.over(len(values), values, of_values, *moments, step, float(weight_decay))

    def keep_if(self, condition: Tensor) -> None:
        copy_if.over(len(self._flat), condition, self._flat, self._kept)

    def kept(self) -> Weights:
        on_host = self._kept.cpu()
        return {name: self.part(on_host, name).numpy() for name in self._shapes}
