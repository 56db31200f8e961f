"""A delivered model as a PyTorch module."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy import linalg, sparse
from torch import Tensor, nn

from egnas.core import structure
from egnas.core.genome import IDS, LABELS, TypedNetwork
from egnas.core.graph import Graph
from egnas.core.job import fits_of
from egnas.core.task import Task
from egnas.data import Encoding
from egnas.estimators.known_labels import PASSES, KnownLabels, passes_of
from egnas.model.ensemble import Ensemble, Member
from egnas.nn.torch_network import Network

# The features, the positional ones, each node's group, and the known labels.
Inputs = tuple[Tensor, Tensor, Tensor, Tensor]


def packed(own: np.ndarray, graph: Graph, members: Sequence[Member]) -> tuple[Tensor, ...]:
    """`x`, with a row below the nodes' `own` for each that typed members hear, and all edges."""
    is_typed = any(isinstance(member.genome, TypedNetwork) for member in members)
    typed = graph.typed if is_typed else None
    (senders, receivers), weights = (typed or graph).edge_list()
    if graph.earlier is not None:
        is_row, earlier = senders >= graph.nodes, graph.earlier.tocoo()
        pairs = (earlier.col, senders), (earlier.row, receivers), (earlier.data, weights)
        senders, receivers, weights = (np.append(first, second[is_row]) for first, second in pairs)
    if typed:
        own = linalg.block_diag(
            own, sparse.csr_array(typed.features[graph.nodes :, graph.width :]).toarray()
        )
    edge_index = np.stack([senders, receivers])
    return tuple(map(torch.tensor, (own, edge_index, weights)))


class TorchModel(nn.Module):
    """Returns the calibrated logits of the first ensemble whose inputs `x` holds."""

    def __init__(
        self,
        members: Sequence[Member],
        ensembles: Sequence[Ensemble],
        task: Task,
        encoding: Encoding,
    ) -> None:
        super().__init__()
        features, self._is_timed = encoding.width, encoding.layout.is_timed
        self._is_typed = [isinstance(member.genome, TypedNetwork) for member in members]
        self._row_features = max(encoding.width_for(each.genome) for each in members) - features
        self.members = nn.ModuleList(
            _Networks(member, task, encoding.width_for(member.genome))
            if member.genome.layers
            else _OnTheHost(member, task, self._is_timed)
            for member in members
        )
        self.weights = nn.Buffer(torch.tensor([each.weights for each in ensembles]))
        self.biases = nn.Buffer(torch.tensor([each.bias for each in ensembles]))
        self._ensembles, self._task = ensembles, task
        has_positions = any(member.genome.positional for member in members)
        self._ends = [features, features + structure.WIDTH * has_positions]

    def forward(self, x: Tensor, edge_index: Tensor, edge_weight: Tensor | None = None) -> Tensor:
        nodes, width = len(x), x.shape[1] - self._row_features
        if self._row_features:
            nodes -= int(x[:, width:].any(1).sum())
        inputs = x[:nodes, :width].tensor_split([*self._ends, self._ends[1] + 1], 1)
        given = {need for need, block in ((IDS, inputs[1]), (LABELS, inputs[3])) if block.any()}
        chosen = next((at for at, each in enumerate(self._ensembles) if each.needs <= given), -1)
        summed = self.biases[chosen]
        for position in self.weights[chosen].nonzero().flatten().tolist():
            member, own, edges = self.members[position], inputs, (edge_index, edge_weight)
            if self._is_typed[position]:
                own = torch.hstack([x[:, : self._ends[0]], x[:, width:]]), *[x[:, :0]] * 3
            if self._is_timed or self._row_features:
                is_row, on_host = edge_index[0] >= nodes, isinstance(member, _OnTheHost)
                kept = torch.where(is_row, self._is_typed[position], on_host or not self._is_timed)
                edges = edge_index[:, kept], None if edge_weight is None else edge_weight[kept]
            summed = summed + self.weights[chosen, position] * member(own, *edges)[:nodes]
        return self._ensembles[chosen].deciding(self._task).answers_on_device(summed)


class _Networks(nn.Module):
    def __init__(self, member: Member, task: Task, features: int) -> None:
        super().__init__()
        self._genome, fits = member.genome, fits_of(member.weights)
        self.fits = nn.ModuleList(
            Network.from_weights(member.genome, features, task.outputs, fit) for fit in fits
        )

    def forward(self, inputs: Inputs, edge_index: Tensor, edge_weight: Tensor | None) -> Tensor:
        features, positions, groups, labels = inputs

        def run(shown: Tensor) -> Tensor:
            x = torch.hstack([features, *[positions] * self._genome.positional, shown])
            return torch.stack([fit(x, edge_index, edge_weight) for fit in self.fits]).mean(0)

        logits = run(labels)
        for number in range(1, PASSES + 1) if self._genome.label_input else ():
            if (rows := passes_of(groups) == number).any():
                logits = run(labels * ~rows * (PASSES / (PASSES - 1))).where(rows, logits)
        return logits


class _OnTheHost(nn.Module):
    """Trees have no gradient, so a table's members run as they do in `predict`."""

    def __init__(self, member: Member, task: Task, is_timed: bool) -> None:
        super().__init__()
        self._member, self._task, self._is_timed = member, task, is_timed

    def forward(self, inputs: Inputs, edge_index: Tensor, edge_weight: Tensor | None) -> Tensor:
        features, positions, groups, labels = (e.detach().float().cpu().numpy() for e in inputs)
        weights = None if edge_weight is None else edge_weight.detach().cpu().numpy()
        senders, receivers = edge_index.cpu().numpy()
        if self._is_timed:
            earlier = sparse.csr_array((weights, (receivers, senders)), (len(features),) * 2)
            graph = replace(Graph.from_edges(features, [], []), earlier=earlier)
        else:
            graph = Graph.from_edges(features, senders, receivers, weights, directed=True)
        # They come from the ids, which `x` does not hold.
        graph.placed_at(positions)
        known = KnownLabels(labels, groups[:, 0].astype(np.int8)) if labels.size else None
        return inputs[0].new_tensor(self._member.logits(graph, self._task, known=known))
