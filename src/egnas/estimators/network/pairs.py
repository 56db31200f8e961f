"""Networks for links. They run on the CPU, over the graph less the edges that they predict."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from scipy import sparse

from egnas.backends.cpu.kernels.adam import Step
from egnas.backends.cpu.kernels.denormals import FlushedDenormals
from egnas.backends.cpu.pool import Pool
from egnas.backends.cpu.tape import Tape, Value
from egnas.backends.operators import Shapes
from egnas.core import structure
from egnas.core.errors import InputError
from egnas.core.genome import Genome
from egnas.core.graph import Floats, Graph
from egnas.core.job import Job, Weights, fits_of, part_of
from egnas.core.noise import Noise
from egnas.core.pair_genome import PairNetwork, with_pair_head
from egnas.core.pairs import GROUPS, PairGraph
from egnas.core.problem import Problem
from egnas.core.profile import PassCost, Profile, Reach
from egnas.core.steps import Steps
from egnas.core.task import Task
from egnas.estimators.known_labels import KnownLabels
from egnas.estimators.network.backends import check_extras, warm_up
from egnas.estimators.network.cpu import CpuBackend
from egnas.estimators.network.epochs import Fitted, HostBackend, stopping_before
from egnas.estimators.network.objective import Schedule
from egnas.estimators.network.pair_batches import STEP_GROUPS, Batches, Fields, paired
from egnas.estimators.network.supernet import ANY_STEP, train_supernet
from egnas.estimators.network.trainer import first_weights
from egnas.estimators.table.linear import standardising
from egnas.nn import pair_head
from egnas.nn.cpu_network import CpuNetwork
from egnas.nn.features import View
from egnas.nn.shapes import count_parameters, parameter_shapes, pass_cost
from egnas.nn.supernet import Supernet

# For estimates: the pair features that a head reads, and a drawn pair's cost in operations.
USUAL_FEATURES, PAIR = 90, 8000


class Network(CpuNetwork):
    def __init__(self, genome: PairNetwork, weights: Weights, graph: PairGraph) -> None:
        super().__init__(genome, weights, sparse.issparse(graph.known.nodes.features))
        self.head = part_of(self.parameters, pair_head.prefix(genome))
        self._graph, self.reads_features = graph, genome.pair_features

    def logits(self, tape: Tape, nodes: Value, rows: np.ndarray) -> Value:
        """Like every other estimator's, they are those against the drawn non-edges."""
        graph = self._graph
        features = graph.features[rows] if self.reads_features else None
        logits = pair_head.head(tape, self.head, nodes, graph.ends[rows], features)
        logits.data -= graph.nearness[rows, None]
        return logits


class PairLearner:
    def __init__(
        self, problem: Problem, genome: PairNetwork, weights: Weights, fields: Fields
    ) -> None:
        self._batches = Batches(problem, fields, View.for_genome(genome, weights), genome.reach)
        self.network = Network(genome, weights, self._batches.graph)
        self.keep, self.kept = self.network.keep, self.network.kept
        self._problem, self._pool, self._updates = problem, Pool(), 0

    def step(self, noise: Noise, schedule: Schedule) -> None:
        """A drawn pair has no features, so a head that reads them learns from the examples."""
        network, self._updates = self.network, self._updates + 1
        step = Step.number(self._updates, schedule.learning_rate, network.genome.weight_decay)
        tape = Tape(self._pool, step, noise)
        with FlushedDenormals():
            if network.reads_features:
                field, rows, targets = self._batches.examples(noise)
                logits = network.logits(tape, network.forward(tape, field), rows)
            else:
                field, ends, targets = self._batches.drawn(noise)
                nodes = network.forward(tape, field)
                logits = pair_head.head(tape, network.head, nodes, ends, None)
            errors = self._problem.task.expected(logits.data) - targets
            tape.backward(logits, errors / np.float32(len(errors)))

    def validation_logits(self) -> Floats:
        tape, rows = Tape(self._pool), self._problem.validation.nodes
        with FlushedDenormals():
            nodes = self.network.forward(tape, self._batches.validation)
            return self.network.logits(tape, nodes, rows).data.copy()


class PairBackend(HostBackend):
    def __init__(self, fields: Fields) -> None:
        self._fields = fields

    def learner(
        self, problem: Problem, genome: Genome, weights: Weights, batch_nodes: int | None = None
    ) -> PairLearner:
        if batch_nodes:
            raise MemoryError("a network for links reads the whole graph at once")
        assert isinstance(genome, PairNetwork)
        return PairLearner(problem, genome, weights, self._fields)


class PairTrainer:
    def __init__(self, graph: Graph, device: str) -> None:
        self._graph, self.warm_up = paired(graph), warm_up
        self._fields = Fields(self._graph.known)

    def fit(
        self,
        problem: Problem,
        job: Job,
        seed: int,
        donors: Mapping[int, Weights],
        deadline: float | None,
    ) -> Steps[Fitted]:
        graph, nodes, chosen = self._graph, self._graph.known.nodes, None
        if job.supernet_epochs:
            chosen = self._chosen_by_supernet(problem, job, seed, stopping_before(deadline))
            job = replace(job, genome=with_pair_head(chosen, nodes.is_featureless))
        genome = job.genome
        assert isinstance(genome, PairNetwork)
        shapes = _shapes(genome, nodes.width, graph.width, graph.known.is_ordered)
        sample = graph.features[problem.train.nodes[:: len(problem.train.nodes) // 10_000 + 1]]
        scales = {pair_head.prefix(genome) + pair_head.SCALES: standardising(sample, 1)}
        weights = first_weights(shapes, nodes, problem.folds, job, seed, donors, scales)
        fitted = yield from PairBackend(self._fields).fit(problem, job, weights, seed, deadline)
        size = sum(math.prod(shapes[name]) for name in shapes if "scales" not in name)
        return fitted._replace(chosen=chosen and genome, parameters=problem.folds * size)

    @np.errstate(all="ignore")
    def _chosen_by_supernet(
        self, problem: Problem, job: Job, seed: int, should_stop: Callable[[], bool]
    ) -> Genome:
        depth, view = len(job.genome.layers) - 2, View.for_genome(job.genome, {})
        batches, graph = Batches(problem, self._fields, view, depth), self._graph
        width = graph.known.nodes.width + structure.WIDTH * view.positional
        supernet = Supernet(
            depth, width, PairNetwork.embedding, np.random.default_rng(seed), job.candidates
        )
        held, pool = problem.validation, Pool()

        def collect(noise: Noise, validates: bool) -> None:
            field, ends, targets = (
                (batches.validation, graph.ends[held.nodes], problem.task.targets(held.labels))
                if validates
                else batches.drawn(noise)
            )
            tape = Tape(pool, ANY_STEP, noise)
            nodes = supernet.forward(tape, field)
            terms = pair_head.products(tape, nodes, nodes, ends)
            errors = problem.task.expected(terms.data.sum(axis=1, keepdims=True)) - targets
            tape.backward(terms, np.tile(errors / np.float32(len(ends)), terms.data.shape[1]))

        train_supernet(supernet, collect, job.supernet_epochs, seed, should_stop)
        return supernet.chosen()


def predict(
    genome: PairNetwork,
    weights: Weights,
    graph: Graph,
    task: Task,
    device: str,
    known: KnownLabels,
    nodes: np.ndarray | slice,
) -> Floats:
    check_extras(genome)
    graph, rows, fits = paired(graph), np.arange(graph.nodes)[nodes], fits_of(weights)
    edges, logits = graph.known, np.zeros((len(rows), 1), np.float32)
    shapes = _shapes(genome, edges.nodes.width, graph.width, edges.is_ordered)
    if any({name: each.shape for name, each in fit.items()} != shapes for fit in fits):
        raise InputError("the model's tensors do not fit these pairs; copy the model again")
    fields, views = Fields(edges), np.unique(edges.hidden, axis=0, return_inverse=True)
    networks, tape = [Network(genome, fit, graph) for fit in fits], Tape(Pool())
    view_of = views[1].ravel()[graph.groups[rows]]
    for number in np.unique(view_of).tolist():
        kept = {} if edges.embeddings is None else edges.embeddings
        with FlushedDenormals():
            if (key := (id(weights), number)) not in kept:
                field = fields.of(View.for_genome(genome, fits[0]), genome.reach, views[0][number])
                kept[key] = [each.forward(tape, field).data.copy() for each in networks]
            for network, embedded in zip(networks, kept[key], strict=True):
                own = view_of == number
                logits[own] += network.logits(tape, Value(embedded), rows[own]).data
    return logits / np.float32(len(fits))


def hidden(
    genome: PairNetwork, weights: Weights, graph: Graph, task: Task, known: KnownLabels
) -> Floats | None:
    """`graph` is that of the nodes, and so are the rows."""
    if genome.needs_torch:
        return None
    return CpuBackend(graph).logits(genome, fits_of(weights)[0], genome.embedding)


def is_sound(genome: PairNetwork, weights: Weights, features: int, task: Task) -> bool:
    """`predict` checks the head against the pairs."""
    own = {n: e.shape for n, e in weights.items() if not n.startswith(pair_head.prefix(genome))}
    return own == parameter_shapes(genome, features, genome.embedding)


def parameters(genome: PairNetwork, features: int, outputs: int) -> int:
    """Near enough, as the pair features and the order of the ends are not known here."""
    head = pair_head.head_shapes(genome, USUAL_FEATURES, False).values()
    return count_parameters(genome, features, genome.embedding) + sum(map(math.prod, head))


def cost(
    profile: Profile, genome: PairNetwork, reaches: tuple[Reach, ...], trains: bool
) -> PassCost:
    layers = pass_cost(replace(profile, outputs=genome.embedding), genome, reaches, trains)
    head = sum(map(math.prod, pair_head.head_shapes(genome, USUAL_FEATURES, False).values()))
    pairs = profile.pairs * STEP_GROUPS / GROUPS
    graphs = GROUPS * (32 * profile.whole.edges + 700 * profile.whole.nodes * genome.positional)
    memory = layers.bytes + 16 * pairs * (genome.embedding + USUAL_FEATURES) + graphs * trains
    return PassCost(layers.work + pairs * (head + 20 * genome.embedding + PAIR), memory)


def _shapes(genome: PairNetwork, features: int, pair_features: int, is_ordered: bool) -> Shapes:
    head = pair_head.head_shapes(genome, pair_features, is_ordered)
    return parameter_shapes(genome, features, genome.embedding) | head
