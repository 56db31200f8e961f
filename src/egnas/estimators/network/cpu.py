"""Training on the CPU kernels, over receptive fields or samples of them."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache, partial

import numpy as np
from scipy import sparse

from egnas.backends.cpu import threads
from egnas.backends.cpu.inputs import ReceptiveField
from egnas.backends.cpu.kernels.adam import Step
from egnas.backends.cpu.kernels.denormals import FlushedDenormals
from egnas.backends.cpu.pool import Pool
from egnas.backends.cpu.tape import Tape
from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Weights
from egnas.core.memory import CACHED_GRAPH_BYTES, KEPT_FIELDS
from egnas.core.noise import Noise
from egnas.core.problem import Problem
from egnas.estimators.network.epochs import HostBackend
from egnas.estimators.network.fields import receptive_field, rows_of, targets_of
from egnas.estimators.network.locality import FEWEST_NODES, neighbourhoods
from egnas.estimators.network.objective import WHOLE, Batch, Objective, Schedule
from egnas.estimators.network.sampling import Sampler
from egnas.nn.cpu_network import CpuNetwork
from egnas.nn.features import View


class CpuBackend(HostBackend):
    def __init__(self, graph: Graph) -> None:
        @cache
        def order() -> np.ndarray | None:
            """It takes as long as a few passes, so a prediction does without."""
            return neighbourhoods(graph.adjacency) if graph.nodes >= FEWEST_NODES else None

        @lru_cache(KEPT_FIELDS if graph.nbytes <= CACHED_GRAPH_BYTES else 0)
        def cached_field(view: View, targets: bytes, depth: int, trains: bool) -> ReceptiveField:
            keys = order() if trains and depth else None
            return receptive_field(view.of(graph), np.frombuffer(targets, np.int64), depth, keys)

        self._graph, self._cached_field, self._order = graph, cached_field, order

    def learner(
        self, problem: Problem, genome: Genome, weights: Weights, batch_nodes: int | None = None
    ) -> "CpuLearner":
        keys = self._order() if genome.reach else None
        if keys is not None:
            order = np.argsort(keys[problem.train.nodes], kind="stable")
            problem = replace(problem, train=problem.train.part(order))
        train, validated = targets_of(problem, genome, keys)
        network, field = self._network(genome, weights), partial(self._field, genome, weights)
        if batch_nodes:
            validation, graph = field(validated), View.for_genome(genome, weights).of(self._graph)
            sampler = Sampler(graph, genome.reach, batch_nodes)
            return SamplingLearner(problem, network, validation, sampler, batch_nodes)
        fields = threads.shared(field, [validated] if genome.consistency else [validated, train])
        return ExactLearner(problem, network, fields[0], [(fields[-1], WHOLE)])

    def logits(
        self, genome: Genome, weights: Weights, classes: int, labels: Floats | None = None
    ) -> Floats:
        field = self._field(genome, weights, np.arange(self._graph.nodes), trains=False)
        return _logits(self._network(genome, weights), field, labels, Pool())

    def hidden(self, genome: Genome, weights: Weights, labels: Floats | None = None) -> Floats:
        field = self._field(genome, weights, np.arange(self._graph.nodes), trains=False)
        return self._network(genome, weights).hidden(field, labels).copy()

    def _network(self, genome: Genome, weights: Weights) -> CpuNetwork:
        return CpuNetwork(genome, weights, sparse.issparse(self._graph.features))

    def _field(
        self, genome: Genome, weights: Weights, targets: np.ndarray, trains: bool = True
    ) -> ReceptiveField:
        view = View.for_genome(genome, weights)
        field = self._cached_field(view, targets.astype(np.int64).tobytes(), genome.reach, trains)
        if any(layer.hops or layer.attention == "gcn" for layer in genome.layers):
            # Now, while the other field is being made on another thread.
            _ = field.blocks[0].gcn_weights
        return field


class CpuLearner:
    """Validation is always exact, and holds one layer's values at a time."""

    def __init__(self, problem: Problem, network: CpuNetwork, validation: ReceptiveField) -> None:
        self.network, self.keep, self.kept = network, network.keep, network.kept
        self._validation, self._updates = validation, 0
        self._objective, self._pool = Objective(problem, network.genome), Pool()
        self._validation_rows = rows_of(
            problem.validation.nodes, validation.node_ids, problem.graph
        )

    def step(self, noise: Noise, schedule: Schedule) -> None:
        labels, decay = self._objective.shown_labels(noise), self.network.genome.weight_decay
        for field, batch in self._batches(noise):
            self._updates += 1
            tape = Tape(
                self._pool, Step.number(self._updates, schedule.learning_rate, decay), noise
            )
            with FlushedDenormals():
                logits = self.network.forward(tape, field, labels)
                tape.backward(logits, self._objective.gradient(logits.data, noise, schedule, batch))
            del field, logits

    def validation_logits(self) -> Floats:
        labels = self._objective.shown_labels(None)
        logits = _logits(self.network, self._validation, labels, self._pool)
        self._objective.observe_clean(logits)
        return logits.take(self._validation_rows, axis=0)

    def _batches(self, noise: Noise) -> Iterator[tuple[ReceptiveField, Batch]]:
        raise NotImplementedError


class ExactLearner(CpuLearner):
    """It takes a step on each of the same `batches` in every epoch."""

    def __init__(
        self,
        problem: Problem,
        network: CpuNetwork,
        validation: ReceptiveField,
        batches: list[tuple[ReceptiveField, Batch]],
    ) -> None:
        super().__init__(problem, network, validation)
        self._fixed = batches

    def _batches(self, noise: Noise) -> Iterator[tuple[ReceptiveField, Batch]]:
        return iter(self._fixed)


class SamplingLearner(CpuLearner):
    """An epoch's batches together read at most about as many nodes as the graph has."""

    def __init__(
        self,
        problem: Problem,
        network: CpuNetwork,
        validation: ReceptiveField,
        sampler: Sampler,
        batch_nodes: int,
    ) -> None:
        super().__init__(problem, network, validation)
        self._train, self._sampler = problem.train.nodes, sampler
        self._most_batches = math.ceil(problem.graph.nodes / batch_nodes)

    def _batches(self, noise: Noise) -> Iterator[tuple[ReceptiveField, Batch]]:
        random, train = np.random.default_rng(noise), self._train
        # For the consistency loss, validation reads every node, the training nodes first.
        # Half of a batch is then drawn from the others.
        nodes = self._validation.node_ids if self.network.genome.consistency else train
        others, size = len(nodes) - len(train), self._sampler.targets_per_batch
        unlabelled = min(size // 2, others)
        order = random.permutation(len(train))[: (size - unlabelled) * self._most_batches]
        for labelled in np.array_split(order, math.ceil(len(order) / (size - unlabelled))):
            rows = np.append(labelled, len(train) + random.choice(others, unlabelled, False))
            yield self._sampler.field(nodes[rows].astype(np.int64), random), Batch(labelled, rows)


def _logits(
    network: CpuNetwork, field: ReceptiveField, labels: Floats | None, pool: Pool
) -> Floats:
    with FlushedDenormals():
        return network.forward(Tape(pool), field, labels).data.copy()
