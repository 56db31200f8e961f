"""Training the plain model on the whole graph: the reference, and the way to other devices."""

import torch
from torch import Tensor
from torch.nn import functional

from egnas.core.errors import InputError
from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Weights
from egnas.core.noise import Noise
from egnas.core.problem import Problem
from egnas.core.task import Task
from egnas.nn.network import Network


def check_device(device: str) -> None:
    try:
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"PyTorch finds no device {device!r} here; use --device cpu") from None


class PlainBackend:
    def __init__(self, graph: Graph, device: str) -> None:
        self._width, self._device = graph.width, device
        arrays = (graph.dense_features(), *graph.edge_list())
        self._inputs = tuple(torch.tensor(array, device=device) for array in arrays)

    def learner(self, problem: Problem, genome: Genome, weights: Weights) -> "PlainLearner":
        network = self._network(genome, weights, problem.task.classes)
        return PlainLearner(problem, genome, network, self._inputs)

    @torch.no_grad()
    def logits(self, genome: Genome, weights: Weights, classes: int) -> Floats:
        return self._network(genome, weights, classes)(*self._inputs).cpu().numpy()

    def _network(self, genome: Genome, weights: Weights, classes: int) -> Network:
        return Network.from_weights(genome, self._width, classes, weights).to(self._device)


class PlainLearner:
    def __init__(
        self, problem: Problem, genome: Genome, network: Network, inputs: tuple[Tensor, ...]
    ) -> None:
        self.network, self._task, self._inputs = network, problem.task, inputs
        self._train, self._labels, self._validation = (
            torch.tensor(array, device=inputs[0].device)
            for array in (problem.train.nodes, problem.train.labels, problem.validation.nodes)
        )
        self._optimiser = torch.optim.Adam(
            network.parameters(), genome.learning_rate, weight_decay=genome.weight_decay
        )
        self.keep()

    def step(self, noise: Noise) -> None:
        self._optimiser.zero_grad()
        logits = self.network.train()(*self._inputs, noise=noise)
        _loss(self._task, logits[self._train], self._labels).backward()
        self._optimiser.step()

    @torch.no_grad()
    def validation_logits(self) -> Floats:
        return self.network.eval()(*self._inputs)[self._validation].cpu().numpy()

    def keep(self) -> None:
        self._kept = {name: each.clone() for name, each in self.network.state_dict().items()}

    def kept(self) -> Weights:
        return {name: each.cpu().numpy() for name, each in self._kept.items()}


def _loss(task: Task, logits: Tensor, labels: Tensor) -> Tensor:
    weights = logits.new_tensor(task.class_weights) if task.class_weights else None
    if not task.multi_label:
        return functional.cross_entropy(logits, labels.long(), weights)
    summed = functional.binary_cross_entropy_with_logits(
        logits, labels.to(logits.dtype), pos_weight=weights, reduction="sum"
    )
    return summed / len(labels)
