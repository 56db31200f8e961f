"""Networks for whole graphs. They learn from batches, and answer with their averaged weights."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from egnas.backends.cpu.inputs import ReceptiveField
from egnas.backends.devices import cards
from egnas.backends.operators import Shapes
from egnas.core.collection import Collection, Sizes, WholeGraphs
from egnas.core.devices import INTERPRETER
from egnas.core.errors import InputError
from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Job, Weights, fits_of
from egnas.core.noise import Noise
from egnas.core.pooled_genome import NO_GRAPHS, PooledNetwork
from egnas.core.problem import Problem
from egnas.core.profile import PassCost, Profile, Reach
from egnas.core.steps import Steps
from egnas.core.task import Task
from egnas.estimators.known_labels import KnownLabels
from egnas.estimators.network.backends import check_extras, warm_up
from egnas.estimators.network.epochs import Fitted, HostBackend
from egnas.estimators.network.fields import receptive_field
from egnas.estimators.network.objective import Schedule
from egnas.estimators.network.trainer import first_weights
from egnas.nn.pooled_network import CpuPooled, counted

# A batch of large graphs is cut to about so many nodes, and one that is only scored has so many.
MOST_NODES, SCORED_NODES = 8000, 1500
# On few graphs, an epoch goes through them several times.
FEWEST_STEPS = 12
# The average is renewed every so many steps. Step t counts in it as t to this power.
AVERAGING_STEPS, RECENCY = 4, 5
# The rate rises over so many steps.
WARM_UP = 40
# For an estimate of the parameters, where the graphs are not at hand.
USUAL_SIZES = Sizes(1, 1, 64, 8)


def network_for(genome: PooledNetwork, weights: Weights, device: str) -> Any:
    if device == "cpu" or genome.messages == "layers":
        return CpuPooled(genome, weights, _field_of)
    from egnas.nn.plain_pooled import PlainPooled

    return PlainPooled(genome, weights, "cpu" if device == INTERPRETER else cards(device)[0])


def _field_of(batch: Collection, hops: int) -> ReceptiveField:
    return receptive_field(graph := batch.as_graph(), np.arange(graph.nodes), hops)


def batch_of(graph: WholeGraphs, rows: np.ndarray) -> tuple[Collection, Floats]:
    return graph.collection.take(rows), graph.features[rows]


def scored_batches(graph: WholeGraphs, rows: np.ndarray) -> Iterator[tuple[Collection, Floats]]:
    nodes = np.diff(graph.collection.node_starts)[rows].cumsum()
    for part in np.split(rows, np.flatnonzero(np.diff(nodes // SCORED_NODES)) + 1):
        yield batch_of(graph, part)


def _batch_size(genome: PooledNetwork, sizes: Sizes) -> int:
    return max(min(genome.batch, int(MOST_NODES / sizes.nodes)), 1)


def _steps(graphs: int, batch: int) -> tuple[int, int]:
    """Those of one pass through the graphs, and the passes of an epoch."""
    steps = max(round(graphs / batch), 1)
    return steps, math.ceil(FEWEST_STEPS / steps)


class PooledLearner:
    """Like trees it learns without class weights, and then shifts its logits by them."""

    def __init__(
        self, problem: Problem, genome: PooledNetwork, weights: Weights, device: str
    ) -> None:
        self._graph, self._train, self._task = whole(problem.graph), problem.train, problem.task
        self._unweighted = problem.task.reweighted(problem.train.labels, "equal")
        self._build = partial(network_for, genome, device=device)
        self._network = self._build(weights)
        self._batch = _batch_size(genome, self._graph.collection.sizes)
        self._averaged = self._kept = weights
        self._held, self._done = problem.validation.nodes, 0

    def step(self, noise: Noise, schedule: Schedule) -> None:
        random, train = np.random.default_rng(noise), self._train
        steps, passes = _steps(len(train.nodes), self._batch)
        for _ in range(passes):
            for rows in np.array_split(random.permutation(len(train.nodes)), steps):
                self._done += 1
                self._network.learn(
                    *batch_of(self._graph, train.nodes[rows]),
                    partial(self._gradient, train.labels[rows]),
                    Noise(noise.seed, self._done),
                    schedule.learning_rate * min(self._done / WARM_UP, 1),
                )
                if not self._done % AVERAGING_STEPS:
                    self._average()

    def validation_logits(self) -> Floats:
        network = self._build(self._averaged)
        logits = [network.logits(*each) for each in scored_batches(self._graph, self._held)]
        return self._task.as_if_weighted(np.concatenate(logits))

    def keep(self) -> None:
        self._kept = self._averaged

    def kept(self) -> Weights:
        return self._kept

    def _gradient(self, labels: np.ndarray, logits: Floats) -> Floats:
        return self._unweighted.loss_gradient(logits, labels).astype(np.float32)

    def _average(self) -> None:
        """It does what a falling rate would, without knowing when the training ends."""
        share = np.float32((RECENCY + 1) / (self._done // AVERAGING_STEPS + RECENCY))
        old, now = self._averaged, self._network.weights()
        self._averaged = {name: old[name] + share * (now[name] - old[name]) for name in old}


class PooledBackend(HostBackend):
    def __init__(self, device: str) -> None:
        self._device = device

    def learner(
        self, problem: Problem, genome: Genome, weights: Weights, batch_nodes: int | None = None
    ) -> PooledLearner:
        assert isinstance(genome, PooledNetwork)
        return PooledLearner(problem, genome, weights, self._device)


class PooledTrainer:
    def __init__(self, graph: Graph, device: str) -> None:
        self._graph, self._backend, self.warm_up = whole(graph), PooledBackend(device), warm_up

    def fit(
        self,
        problem: Problem,
        job: Job,
        seed: int,
        donors: Mapping[int, Weights],
        deadline: float | None,
    ) -> Steps[Fitted]:
        if job.supernet_epochs:
            raise InputError("the strategy sane has no supernet for whole graphs; choose another")
        shapes = _shapes(job.genome, self._graph, problem.task)
        weights = first_weights(shapes, self._graph, problem.folds, job, seed, donors, {})
        # A step is a fraction of an epoch, and the learner warms up by steps.
        job = replace(job, warm_up=0)
        fitted = yield from self._backend.fit(problem, job, weights, seed, deadline)
        return fitted._replace(parameters=problem.folds * sum(map(math.prod, shapes.values())))


def predict(
    genome: PooledNetwork,
    weights: Weights,
    graph: Graph,
    task: Task,
    device: str,
    known: KnownLabels,
    nodes: np.ndarray | slice,
) -> Floats:
    """A graph without nodes gets zeros."""
    check_extras(genome)
    graph, rows, fits = whole(graph), np.arange(graph.nodes)[nodes], fits_of(weights)
    shapes = _shapes(genome, graph, task)
    if any({name: each.shape for name, each in fit.items()} != shapes for fit in fits):
        raise InputError("the model's tensors do not fit these graphs; copy the model again")
    networks = [network_for(genome, fit, device) for fit in fits]
    logits = np.zeros((len(rows), task.outputs), np.float32)
    if (has_nodes := np.diff(graph.collection.node_starts)[rows] > 0).any():
        batches = scored_batches(graph, rows[has_nodes])
        logits[has_nodes] = np.vstack([sum(e.logits(*own) for e in networks) for own in batches])
    return task.as_if_weighted(logits / np.float32(len(fits)))


def hidden(
    genome: PooledNetwork, weights: Weights, graph: Graph, task: Task, known: KnownLabels
) -> Floats:
    """The head's hidden layer, which an identity passes on."""
    graph, out = whole(graph), f"layers.{len(genome.layers) - 1}.head_out"
    identity = np.eye(genome.embedding, dtype=np.float32)
    fit = fits_of(weights)[0] | {out: identity, f"{out}_bias": 0 * identity[0]}
    network, found = network_for(genome, fit, "cpu"), np.zeros((graph.nodes, len(identity)), "f4")
    if len(rows := np.flatnonzero(np.diff(graph.collection.node_starts))):
        found[rows] = np.vstack([network.logits(*own) for own in scored_batches(graph, rows)])
    return found


def whole(graph: Graph) -> WholeGraphs:
    if not isinstance(graph, WholeGraphs):
        raise InputError(NO_GRAPHS)
    return graph


def is_sound(genome: PooledNetwork, weights: Weights, features: int, task: Task) -> bool:
    """`predict` checks the sizes against the graphs."""
    return weights.keys() == counted(genome, USUAL_SIZES, features, task.outputs).shapes.keys()


def parameters(genome: PooledNetwork, features: int, outputs: int) -> int:
    return sum(map(math.prod, counted(genome, USUAL_SIZES, features, outputs).shapes.values()))


def cost(
    profile: Profile, genome: PooledNetwork, reaches: tuple[Reach, ...], trains: bool
) -> PassCost:
    if not (sizes := profile.pooled):
        raise InputError(NO_GRAPHS)
    graphs = reaches[0].nodes
    batch = min(_batch_size(genome, sizes), graphs)
    ops = counted(genome, sizes, profile.features, profile.outputs, batch)
    steps, passes = _steps(graphs, batch)
    passes = passes if reaches == profile.around_train else 1
    return PassCost(ops.work * steps * passes, 16 * ops.floats)


def _shapes(genome: Genome, graph: WholeGraphs, task: Task) -> Shapes:
    return counted(genome, graph.collection.sizes, graph.width, task.outputs).shapes
