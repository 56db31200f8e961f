"""Small, awkward graphs and genomes for the tests of the engine."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from scipy import sparse

from egnas.backends.cpu.kernels.adam import MEAN_DECAY
from egnas.backends.operators import NORMS
from egnas.core import genes
from egnas.core.genome import Genome, Layer
from egnas.core.graph import Graph
from egnas.core.noise import Noise
from egnas.core.problem import Labelled, Problem
from egnas.estimators.network.cpu import CpuBackend
from egnas.estimators.network.objective import Schedule, label_columns
from egnas.nn.shapes import parameter_shapes
from egnas.tasks import TASKS, Classes, Links, Numbers, SeveralLabels, links
from egnas.tasks.label_columns import NumberColumns, YesOrNoColumns

NODES, FEATURES, CLASSES = 60, 21, 3
TABLE_GENES = {
    **dict.fromkeys(["ranks", "extremes", "contrasts", "structural", "label_input"], True),
    **{"residuals": True, "hops": 2, "label_hops": 4, "linear": "start"},
}


def task_for(labels, classes, metric=None):
    if labels.ndim == 2 and labels.dtype == float:
        return NumberColumns.for_labels(labels, [*"abcde"][: labels.shape[1]], metric)
    if labels.dtype == np.int8:
        return YesOrNoColumns.for_labels(labels, metric)
    if labels.dtype == links.LABEL:
        return Links(1, metric or Links.metric)
    if labels.ndim == 2:
        return SeveralLabels.for_labels(labels, metric)
    if labels.dtype.kind == "f":
        return Numbers.for_labels(labels, metric)
    return Classes.for_labels(labels, classes, metric)


# A way to draw so many labels, for each entry of `TASKS`.
LABELS = {
    "classification": lambda random, nodes, classes: random.integers(classes, size=nodes),
    "several labels": lambda random, nodes, classes: random.random((nodes, classes)) < 0.4,
    "several classifications": lambda random, nodes, classes: np.vstack(
        [np.ones((1, classes)), random.integers(-1, 2, (nodes - 1, classes))]
    ).astype(np.int8),
    "several regressions": lambda random, nodes, classes: np.where(
        np.arange(nodes)[:, None] % 5 == 4 - np.arange(classes) % 2,
        np.nan,
        random.normal(size=(nodes, classes)),
    ),
    "regression": lambda random, nodes, classes: random.lognormal(0, classes - 1.8, nodes),
    "links": lambda random, nodes, _: np.array(
        [(kind, 0, random.random(), links.NO_RANKING) for kind in random.integers(3, size=nodes)],
        links.LABEL,
    ),
}
OF_WHOLE_GRAPHS = "several classifications", "several regressions"
METRICS = [(name, metric) for name, task in TASKS.items() for metric in task.metrics]
METRICS += [("links", "hits@5")]


def problem_for(name, metric=None):
    problem, labels = (
        awkward_problem(sparse=False),
        LABELS[name](np.random.default_rng(0), NODES, 3),
    )
    parts = (
        Labelled(part.nodes, labels[part.nodes]) for part in (problem.train, problem.validation)
    )
    return Problem(problem.graph, task_for(labels, CLASSES, metric), *parts)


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
    task = task_for(labels[train], CLASSES)
    return Problem(graph, task, *(Labelled(nodes, labels[nodes]) for nodes in (train, validation)))


def layer(attention="gat", aggregation="sum", activation="tanh", heads=2, units=5, dropout=0.0):
    return Layer(attention, aggregation, activation, heads, units, dropout)


def genome(*layers, learning_rate=0.01, weight_decay=5e-4):
    return Genome(layers or (layer(), layer()), learning_rate, weight_decay)


def random_weights(genome, seed=0, outputs=CLASSES):
    """Biases too, so that no term is multiplied by zero."""
    random = np.random.default_rng(seed)
    weights = {
        name: (random.normal(size=shape) / np.sqrt(max(shape))).astype(np.float32)
        for name, shape in parameter_shapes(genome, FEATURES, outputs).items()
    }
    factors = ("gain", "variance", "scales")
    return {
        name: abs(each) + 0.5 if name.endswith(factors) else each for name, each in weights.items()
    }


def assert_close(actual, expected, name=""):
    floor = 2e-5 * np.abs(expected).max() + 2e-7
    np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=floor, err_msg=name)


def assert_parity(problem, candidate):
    # Here, so that the other cases need no PyTorch.
    from egnas.estimators.network.plain import PlainBackend

    candidate = replace(candidate, weight_decay=0)
    weights = random_weights(candidate)
    backends = CpuBackend(problem.graph), PlainBackend(problem.graph, "cpu")
    labels = label_columns(NODES, problem.task, problem.train)
    assert_close(*(backend.logits(candidate, weights, CLASSES, labels) for backend in backends))

    fast, plain = (backend.learner(problem, candidate, weights) for backend in backends)
    assert_close(fast.validation_logits(), plain.validation_logits())
    for learner in (fast, plain):
        learner.step(Noise(seed=3, epoch=1), Schedule(0.01, candidate.consistency))
    for name, expected in plain.network.named_parameters():
        # After one step without decay, Adam's running mean is a fixed share of the gradient.
        parameter = fast.network.parameters[name]
        gradient = parameter.exported(parameter.means) / (1 - MEAN_DECAY)
        assert_close(gradient, expected.grad.numpy(), name)
    for name, expected in plain.network.named_buffers():
        assert_close(fast.network.parameters[name].data, expected.numpy(), name)


problems = st.builds(
    awkward_problem,
    st.integers(0, 99),
    sparse=st.booleans(),
    weighted=st.booleans(),
    directed=st.booleans(),
    multi_label=st.booleans(),
)


WIDE_LAYER_GENES = [
    {"attention": "none"},
    *({"norm": norm} for norm in NORMS),
    *({"residual": residual} for residual in genes.RESIDUALS),
    {"residual": "initial", "attention": "none"},
    {"self_weight": True},
    {"hops": 1},
    {"hops": 3, "teleport": 0.2, "attention": "none"},
]
WIDE_GENOME_GENES = [
    {"jumping": True},
    *({"scaling": scaling} for scaling in genes.SCALINGS),
    {"structural": True},
    {"positional": True},
    {"label_input": True},
    *({"direction": direction} for direction in genes.DIRECTIONS),
    {"node_dropout": 0.4},
    {"consistency": 1.5, "sharpening": 0.3},
    {"consistency": 1.0, "alignment": 0.5},
    *({"class_weights": weights} for weights in genes.CLASS_WEIGHTS),
]


def _merged(choices):
    lists = st.lists(st.sampled_from(choices), max_size=5)
    return lists.map(lambda parts: {name: part[name] for part in parts for name in part})


@st.composite
def _wide_genomes(draw):
    stack = draw(st.lists(_merged(WIDE_LAYER_GENES), min_size=1, max_size=5))
    layers = (replace(layer("gcn", heads=1, units=16, dropout=0.1), **each) for each in stack)
    return replace(genome(*layers), **draw(_merged(WIDE_GENOME_GENES)))


wide_genomes = _wide_genomes()


def with_rows(problem):
    """With a typed graph, in which each node hears two rows of another table."""
    graph = problem.graph
    rows = np.random.default_rng(0).normal(size=(2 * graph.nodes, 3))
    features = sparse.csr_array(
        sparse.block_diag([sparse.csr_array(graph.features), rows], "csr", np.float32)
    )
    typed = graph.with_senders(features, np.arange(graph.nodes).repeat(2))
    return replace(problem, graph=replace(graph, typed=typed))
