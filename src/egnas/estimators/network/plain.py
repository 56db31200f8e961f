"""Training the plain model on the whole graph: the reference, and what MPS and the like run."""

import torch
from torch import Tensor

from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Weights
from egnas.core.noise import Noise
from egnas.core.problem import Problem
from egnas.estimators.network.epochs import HostBackend
from egnas.estimators.network.objective import Objective, Schedule
from egnas.nn.torch_network import Network


class PlainBackend(HostBackend):
    def __init__(self, graph: Graph, device: str) -> None:
        self._graph, self._device = graph, device
        arrays = (graph.dense_features(), *graph.edge_list())
        self._inputs = tuple(torch.tensor(array, device=device) for array in arrays)

    def learner(
        self, problem: Problem, genome: Genome, weights: Weights, batch_nodes: int | None = None
    ) -> "PlainLearner":
        if batch_nodes:
            raise MemoryError("it fits only in batches, which need --device cpu")
        network = self._network(genome, weights, problem.task.outputs)
        return PlainLearner(problem, genome, network, self._inputs_of(genome))

    @torch.no_grad()
    def logits(
        self, genome: Genome, weights: Weights, classes: int, labels: Floats | None = None
    ) -> Floats:
        network = self._network(genome, weights, classes)
        return network(*_with_columns(self._inputs_of(genome), labels)).cpu().numpy()

    def _inputs_of(self, genome: Genome) -> tuple[Tensor, ...]:
        added = self._graph.positional_features if genome.positional else None
        return _with_columns(self._inputs, added)

    def _network(self, genome: Genome, weights: Weights, classes: int) -> Network:
        return Network.from_weights(genome, self._graph.width, classes, weights).to(self._device)


class PlainLearner:
    def __init__(
        self, problem: Problem, genome: Genome, network: Network, inputs: tuple[Tensor, ...]
    ) -> None:
        self.network, self._inputs, self._problem = network, inputs, problem
        self._objective = Objective(problem, genome)
        self._optimiser = torch.optim.Adam(network.parameters(), weight_decay=genome.weight_decay)
        self.keep()

    def step(self, noise: Noise, schedule: Schedule) -> None:
        objective, train = self._objective, self._problem.train
        inputs = _with_columns(self._inputs, objective.shown_labels(noise))
        logits, scored = self.network.train()(*inputs, noise=noise), objective.scored(noise)
        task, labels = objective.task, train.labels[scored]
        targets, weights = map(logits.new_tensor, (task.targets(labels), task.loss_weights(labels)))
        loss = (weights * task.losses_on_device(logits[train.nodes[scored]], targets)).sum()
        if objective.targets is not None:
            losses = task.losses_on_device(logits, logits.new_tensor(objective.targets))
            loss = loss + schedule.consistency * losses.sum() / len(logits)
        self._optimiser.zero_grad()
        loss.backward()
        self._optimiser.param_groups[0]["lr"] = schedule.learning_rate
        self._optimiser.step()

    @torch.no_grad()
    def validation_logits(self) -> Floats:
        inputs = _with_columns(self._inputs, self._objective.shown_labels(None))
        logits = self.network.eval()(*inputs).cpu().numpy()
        self._objective.observe_clean(logits)
        return logits[self._problem.validation.nodes]

    def keep(self) -> None:
        self._kept = {name: each.clone() for name, each in self.network.state_dict().items()}

    def kept(self) -> Weights:
        return {name: each.cpu().numpy() for name, each in self._kept.items()}


def _with_columns(inputs: tuple[Tensor, ...], added: Floats | None) -> tuple[Tensor, ...]:
    x, *edges = inputs
    return inputs if added is None else (torch.hstack([x, x.new_tensor(added)]), *edges)
