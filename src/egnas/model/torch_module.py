"""A delivered model as a plain PyTorch module."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from egnas.core import structure
from egnas.core.genome import IDS, LABELS
from egnas.core.task import Task
from egnas.model.ensemble import Ensemble, Member
from egnas.model.known_labels import FOLDS
from egnas.nn.torch_network import Network


class TorchModel(nn.Module):
    """Returns the calibrated logits of the first ensemble whose inputs `x` holds."""

    def __init__(
        self, members: Sequence[Member], ensembles: Sequence[Ensemble], task: Task, features: int
    ) -> None:
        super().__init__()
        self.networks = nn.ModuleList(
            Network.from_weights(member.genome, features, task.outputs, member.weights)
            for member in members
        )
        self.weights = nn.Buffer(torch.tensor([each.weights for each in ensembles]))
        self.biases = nn.Buffer(torch.tensor([each.bias for each in ensembles]))
        self._ensembles, self._genomes = ensembles, [member.genome for member in members]
        self._task = task
        has_positions = any(genome.positional for genome in self._genomes)
        self._ends = [features, features + structure.WIDTH * has_positions]

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        features, positions, folds, labels = x.tensor_split([*self._ends, self._ends[1] + 1], 1)
        given = {need for need, block in ((IDS, positions), (LABELS, labels)) if block.any()}
        chosen = next((at for at, each in enumerate(self._ensembles) if each.needs <= given), -1)

        def run(position: int, shown: Tensor) -> Tensor:
            own = [features, positions] if self._genomes[position].positional else [features]
            return self.networks[position](torch.hstack([*own, shown]), edge_index, edge_weight)

        summed = self.biases[chosen]
        for position in self.weights[chosen].nonzero().flatten().tolist():
            logits = run(position, labels)
            for fold in range(1, FOLDS + 1) if self._genomes[position].label_input else ():
                if (rows := folds == fold).any():
                    shown = labels * ~rows * (FOLDS / (FOLDS - 1))
                    logits = run(position, shown).where(rows, logits)
            summed = summed + self.weights[chosen, position] * logits
        return self._ensembles[chosen].deciding(self._task).answers_on_device(summed)
