"""A network for whole graphs in plain PyTorch, on any device. It stands in for `CpuPooled`."""

from collections.abc import Callable
from typing import Any

import torch

from egnas.backends import muon
from egnas.backends.torch.pooled_ops import PlainPooledOps
from egnas.core.collection import Collection
from egnas.core.graph import Floats
from egnas.core.job import UNTRAINED, Weights
from egnas.core.noise import Noise
from egnas.core.pooled_genome import PooledNetwork
from egnas.nn.forward import built_layers
from egnas.nn.pooled import embed_nodes, head, muon_names


class PlainPooled:
    def __init__(self, genome: PooledNetwork, weights: Weights, device: str) -> None:
        self._tensors = {
            name: torch.tensor(each, device=device, requires_grad=not name.endswith(UNTRAINED))
            for name, each in weights.items()
        }
        self._genome, self._layers = genome, built_layers(genome, self._tensors)
        self._momenta = {n: torch.zeros_like(self._tensors[n]) for n in muon_names(genome, weights)}
        trained = [
            e for n, e in self._tensors.items() if e.requires_grad and n not in self._momenta
        ]
        self._optimiser = torch.optim.Adam(trained, weight_decay=genome.weight_decay)
        self._device = device

    @torch.no_grad()
    def logits(self, batch: Collection, descriptors: Floats) -> Floats:
        return self._forward(batch, descriptors, None).cpu().numpy()

    def learn(
        self,
        batch: Collection,
        descriptors: Floats,
        gradient_of: Callable[[Floats], Floats],
        noise: Noise,
        rate: float,
    ) -> None:
        logits = self._forward(batch, descriptors, noise)
        self._optimiser.zero_grad()
        logits.backward(logits.new_tensor(gradient_of(logits.detach().cpu().numpy())))
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()
        with torch.no_grad():
            for name, momentum in self._momenta.items():
                own: Any = self._tensors[name]
                own -= rate * muon.direction(own.grad + self._genome.weight_decay * own, momentum)
                own.grad = None

    def weights(self) -> Weights:
        return {name: each.detach().cpu().numpy() for name, each in self._tensors.items()}

    def _forward(self, batch: Collection, descriptors: Floats, noise: Noise | None) -> torch.Tensor:
        ops, genome = PlainPooledOps(batch, descriptors, self._device, noise), self._genome
        return head(ops, genome, self._layers[-1], embed_nodes(ops, genome, self._layers), 0)
