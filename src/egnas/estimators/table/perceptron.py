"""A perceptron on a table: a network of dense layers, on a graph without edges."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from egnas.backends.operators import Shapes
from egnas.core.genome import Genome, Layer
from egnas.core.graph import Floats, Graph
from egnas.core.job import Weights
from egnas.core.problem import Labelled, Problem
from egnas.core.table_genome import Perceptron, steps_per_epoch
from egnas.core.task import Task
from egnas.estimators.network.cpu import CpuBackend, ExactLearner
from egnas.estimators.network.epochs import Learner
from egnas.estimators.network.fields import receptive_field
from egnas.estimators.network.objective import Batch
from egnas.estimators.table.columns import KNOTS, MOST_AGGREGATED, basis_shapes
from egnas.estimators.table.linear import standardising
from egnas.estimators.table.table import Rows, priors
from egnas.nn.cpu_network import CpuNetwork
from egnas.nn.shapes import first_values, parameter_shapes

SCALES, EDGES = "perceptron.scales", "perceptron.edges"
# A column that hardly varied in training may lie far out in a new row.
FARTHEST = 6


def network_of(genome: Perceptron) -> Genome:
    hidden = Layer("none", "sum", "relu", 1, genome.units, genome.dropout)
    layers = replace(hidden, dropout=0.0), *[hidden] * genome.depth
    last = replace(hidden, activation="linear")
    return Genome((*layers, last), genome.learning_rate, genome.weight_decay)


def shapes(genome: Perceptron, _: Weights, features: int, task: Task) -> Shapes:
    width, binned = sum(map(len, priors(genome, features, task))), _binned(features)
    layers = parameter_shapes(network_of(genome), width + binned * genome.bins, task.outputs)
    return {**layers, SCALES: (2, width), EDGES: (genome.bins + 1, binned)}


def learner(
    problem: Problem, genome: Perceptron, fitted: Weights, train: Rows, validation: Rows, seed: int
) -> Learner:
    """It adds to `fitted` how the columns are scaled."""
    task, features, random = problem.task, problem.graph.width, np.random.default_rng(seed)
    fitted[SCALES] = standardising(train.table, np.concatenate(priors(genome, features, task)))
    own = np.sort(train.table[:, : _binned(features)], axis=0)
    fitted[EDGES] = own[np.linspace(0, len(own) - 1, genome.bins + 1).astype(int)]
    graph = _as_graph(fitted, np.vstack([train.table, validation.table]))
    rows = np.split(np.arange(graph.nodes), [len(train.table)])
    parts = map(Labelled, rows, (problem.train.labels, problem.validation.labels))
    network = network_of(genome)
    first = {
        name: first_values(name, shape, random)
        for name, shape in parameter_shapes(network, graph.width, task.outputs).items()
    }
    on_table = Problem(graph, task, next(parts), next(parts))
    dealt = np.array_split(random.permutation(len(train.table)), steps_per_epoch(len(train.table)))
    batches = [(receptive_field(graph, at, 0), Batch(at, at)) for at in map(np.sort, dealt)]
    validated = receptive_field(graph, rows[1], 0)
    return ExactLearner(on_table, CpuNetwork(network, first, False), validated, batches)


def logits(genome: Perceptron, weights: Weights, rows: Rows, task: Task) -> Floats:
    backend = CpuBackend(_as_graph(weights, rows.table))
    return backend.logits(network_of(genome), _layers(weights), task.outputs)


def hidden(genome: Perceptron, weights: Weights, rows: Rows) -> Floats:
    return CpuBackend(_as_graph(weights, rows.table)).hidden(network_of(genome), _layers(weights))


def _layers(weights: Weights) -> Weights:
    return {name: each for name, each in weights.items() if name.startswith("layers.")}


def _binned(features: int) -> int:
    return min(basis_shapes(features)[KNOTS][0], MOST_AGGREGATED)


def _as_graph(weights: Weights, table: Floats) -> Graph:
    """Piecewise-linear encoding (Gorishniy et al., 2022) lets one weight act on one range."""
    (centres, factors), edges = weights[SCALES], weights[EDGES]
    blocks = [((table - centres) * factors).clip(-FARTHEST, FARTHEST)]
    for low, width in zip(edges, np.diff(edges, axis=0), strict=False):
        ramp = ((table[:, : len(low)] - low) / width.clip(1e-6)).clip(0, 1)
        blocks.append((ramp - 0.5) * (width > 0))
    loops = sparse.eye_array(len(table), dtype=np.float32, format="csr")
    return Graph(np.ascontiguousarray(np.hstack(blocks), np.float32), loops)
