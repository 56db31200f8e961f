"""Small, awkward graphs and genomes for the tests of the engine."""

import numpy as np

from egnas.core.genome import Genome, Layer
from egnas.core.graph import Graph
from egnas.core.problem import Labelled, Problem
from egnas.core.task import Task
from egnas.nn.shapes import parameter_shapes

NODES, FEATURES, CLASSES = 60, 21, 3


def awkward_problem(seed=0, *, sparse=True, weighted=False, directed=False, multi_label=False):
    """Node 0 is a hub, 1 is isolated, 2 has no features, and 3 to 5 are twins whose maxima tie."""
    random = np.random.default_rng(seed)
    classes = np.arange(NODES) % CLASSES
    features = random.normal(size=(NODES, FEATURES))
    if sparse:
        features *= random.random(features.shape) < 0.1
    features[np.arange(NODES), classes] += 1
    features[2], features[3:6] = 0, features[3]
    edges = [(node, 0) for node in range(6, 30)] + [(3, 7), (4, 7), (5, 7), (2, 8), (9, 9)]
    edges += [(u, v) for u, v in random.integers(6, NODES, (40, 2))]
    weights = random.uniform(0.2, 3, len(edges)) if weighted else None
    graph = Graph.from_edges(features, *np.transpose(edges), weights, directed=directed)
    labels = random.random((NODES, CLASSES)) < 0.4 if multi_label else classes
    train, validation = np.array([7, 1, 0, 8, 41, 33]), np.arange(44, NODES)
    task = Task.for_labels(labels[train], CLASSES)
    return Problem(graph, task, *(Labelled(nodes, labels[nodes]) for nodes in (train, validation)))


def layer(attention="gat", aggregation="sum", activation="tanh", heads=2, units=5, dropout=0.0):
    return Layer(attention, aggregation, activation, heads, units, dropout)


def genome(*layers, learning_rate=0.01, weight_decay=5e-4):
    return Genome(layers or (layer(), layer()), learning_rate, weight_decay)


def random_weights(genome, seed=0):
    """Biases too, so that no term is multiplied by zero."""
    random = np.random.default_rng(seed)
    weights = {
        name: (random.normal(size=shape) / np.sqrt(max(shape))).astype(np.float32)
        for name, shape in parameter_shapes(genome, FEATURES, CLASSES).items()
    }
    factors = ("gain", "variance", "scales")
    return {
        name: abs(each) + 0.5 if name.endswith(factors) else each for name, each in weights.items()
    }
