"""Training on the CPU kernels, over receptive fields."""

import numpy as np
from scipy import sparse

from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Weights
from egnas.core.noise import Noise
from egnas.core.problem import Problem
from egnas.kernels.adam import Step
from egnas.kernels.denormals import flushed_denormals
from egnas.nn.fast.inputs import Field
from egnas.nn.fast.network import FastNetwork
from egnas.nn.fast.pool import Pool
from egnas.nn.fast.tape import Tape
from egnas.training.fields import receptive_field


class CpuBackend:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._fields: dict[tuple[bytes, int], Field] = {}

    def learner(self, problem: Problem, genome: Genome, weights: Weights) -> "CpuLearner":
        train, validation = (
            self._field(part.nodes, genome) for part in (problem.train, problem.validation)
        )
        return CpuLearner(problem, self._network(genome, weights), train, validation)

    def logits(self, genome: Genome, weights: Weights, classes: int) -> Floats:
        field = self._field(np.arange(self._graph.nodes), genome)
        return _logits(self._network(genome, weights), field, Pool())

    def _network(self, genome: Genome, weights: Weights) -> FastNetwork:
        return FastNetwork(genome, weights, sparse.issparse(self._graph.features))

    def _field(self, targets: np.ndarray, genome: Genome) -> Field:
        key = targets.tobytes(), len(genome.layers)
        if key not in self._fields:
            self._fields[key] = receptive_field(self._graph, targets, len(genome.layers))
        return self._fields[key]


class CpuLearner:
    def __init__(
        self, problem: Problem, network: FastNetwork, train: Field, validation: Field
    ) -> None:
        self.network, self.keep, self.kept = network, network.keep, network.kept
        self._problem, self._train, self._validation = problem, train, validation
        self._pool = Pool()

    def step(self, noise: Noise) -> None:
        genome, task, labels = self.network.genome, self._problem.task, self._problem.train.labels
        step = Step.number(noise.epoch, genome.learning_rate, genome.weight_decay)
        tape = Tape(self._pool, step, noise)
        with flushed_denormals():
            logits = self.network.forward(tape, self._train)
            tape.backward(logits, task.loss_gradient(logits.data, labels))

    def validation_logits(self) -> Floats:
        return _logits(self.network, self._validation, self._pool)


def _logits(network: FastNetwork, field: Field, pool: Pool) -> Floats:
    with flushed_denormals():
        return network.forward(Tape(pool), field).data.copy()
