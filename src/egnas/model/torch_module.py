"""A delivered model as a plain PyTorch module."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from egnas.core.task import Task
from egnas.model.ensemble import Member, shares
from egnas.nn.network import Network


class Ensemble(nn.Module):
    """Returns the logits of its networks' averaged probabilities."""

    log_shares: Tensor

    def __init__(self, networks: Sequence[nn.Module], shares: Tensor, multi_label: bool) -> None:
        super().__init__()
        self.networks = nn.ModuleList(networks)
        self.multi_label = multi_label
        self.register_buffer("log_shares", shares.log().view(-1, 1, 1))

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        logits = torch.stack([network(x, edge_index, edge_weight) for network in self.networks])
        if not self.multi_label:
            return self._log_mean(logits.log_softmax(-1))
        log_sigmoid = nn.functional.logsigmoid
        return self._log_mean(log_sigmoid(logits)) - self._log_mean(log_sigmoid(-logits))

    def _log_mean(self, log_probabilities: Tensor) -> Tensor:
        return (log_probabilities + self.log_shares).logsumexp(0)


def to_module(members: Sequence[Member], features: int, task: Task) -> nn.Module:
    networks = [
        Network.from_weights(member.genome, features, task.classes, member.weights)
        for member in members
    ]
    if len(networks) == 1:
        return networks[0].eval()
    return Ensemble(networks, torch.tensor(shares(members)), task.multi_label).eval()
