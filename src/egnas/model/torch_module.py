"""A delivered model as a plain PyTorch module."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from egnas.model.ensemble import Member
from egnas.nn.network import Network


class Ensemble(nn.Module):
    """Returns the weighted sum of its networks' logits."""

    def __init__(self, members: Sequence[Member], features: int, classes: int) -> None:
        super().__init__()
        self.networks = nn.ModuleList(
            Network.from_weights(member.genome, features, classes, member.weights)
            for member in members
        )
        self.weights = nn.Buffer(torch.tensor([member.weight for member in members]))

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        logits = [network(x, edge_index, edge_weight) for network in self.networks]
        return torch.stack(logits, dim=-1) @ self.weights
