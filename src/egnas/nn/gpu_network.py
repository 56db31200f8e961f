"""A network on a device."""

from collections.abc import Mapping

import torch
from torch import Tensor

from egnas.backends.torch.gpu_ops import GpuOps
from egnas.backends.torch.inputs import ReceptiveField
from egnas.backends.torch.linear import Mask
from egnas.core.genome import Genome
from egnas.nn.forward import built_layers, forward


class GpuNetwork:
    def __init__(self, genome: Genome, tensors: Mapping[str, Tensor]) -> None:
        self.genome, self._layers = genome, built_layers(genome, tensors)
        self._keep_all = Mask(tensors["layers.0.weight"].new_zeros(2, dtype=torch.int64), 1.0)

    def forward(
        self,
        field: ReceptiveField,
        labels: Tensor | None = None,
        masks: Mapping[str, Mask] | None = None,
    ) -> Tensor:
        return forward(GpuOps(field, labels, masks, self._keep_all), self.genome, self._layers)
