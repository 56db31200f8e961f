"""Training on the CPU kernels, over receptive fields."""

from functools import lru_cache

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
from egnas.nn.features import View
from egnas.training.fields import receptive_field, starting_with
from egnas.training.objective import Objective, Pace

# A field can be as large as the graph, so only a few are kept.
KEPT_FIELDS = 4


class CpuBackend:
    def __init__(self, graph: Graph) -> None:
        @lru_cache(KEPT_FIELDS)
        def cached_field(view: View, targets: bytes, depth: int) -> Field:
            return receptive_field(view.of(graph), np.frombuffer(targets, np.int64), depth)

        self._graph, self._cached_field = graph, cached_field

    def learner(self, problem: Problem, genome: Genome, weights: Weights) -> "CpuLearner":
        train, validation = problem.train.nodes, problem.validation.nodes
        if genome.trains_on_every_node:
            train = starting_with(self._graph, train)
        if genome.consistency:
            validation = train
        fields = (self._field(genome, weights, targets) for targets in (train, validation))
        return CpuLearner(problem, self._network(genome, weights), *fields)

    def logits(
        self, genome: Genome, weights: Weights, classes: int, labels: Floats | None = None
    ) -> Floats:
        field = self._field(genome, weights, np.arange(self._graph.nodes))
        return _logits(self._network(genome, weights), field, labels, Pool())

    def _network(self, genome: Genome, weights: Weights) -> FastNetwork:
        return FastNetwork(genome, weights, sparse.issparse(self._graph.features))

    def _field(self, genome: Genome, weights: Weights, targets: np.ndarray) -> Field:
        view = View.for_genome(genome, weights)
        return self._cached_field(view, targets.astype(np.int64).tobytes(), genome.reach)


class CpuLearner:
    def __init__(
        self, problem: Problem, network: FastNetwork, train: Field, validation: Field
    ) -> None:
        self.network, self.keep, self.kept = network, network.keep, network.kept
        self._train, self._validation = train, validation
        self._objective, self._pool = Objective(problem, network.genome), Pool()
        rows = np.empty(problem.graph.nodes, np.int64)
        rows[validation.node_ids] = np.arange(len(validation.node_ids))
        self._validation_rows = rows[problem.validation.nodes]

    def step(self, noise: Noise, pace: Pace) -> None:
        step = Step.number(noise.epoch, pace.learning_rate, self.network.genome.weight_decay)
        tape, labels = Tape(self._pool, step, noise), self._objective.shown_labels(noise)
        with flushed_denormals():
            logits = self.network.forward(tape, self._train, labels)
            tape.backward(logits, self._objective.gradient(logits.data, noise, pace))

    def validation_logits(self) -> Floats:
        labels = self._objective.shown_labels(None)
        logits = _logits(self.network, self._validation, labels, self._pool)
        self._objective.observe_clean(logits)
        return logits[self._validation_rows]


def _logits(network: FastNetwork, field: Field, labels: Floats | None, pool: Pool) -> Floats:
    with flushed_denormals():
        return network.forward(Tape(pool), field, labels).data.copy()
