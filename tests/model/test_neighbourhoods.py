"""A neighbourhood gives the whole graph's answer, for any member."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from egnas.core.genome import Genome, Layer
from egnas.core.graph import Graph
from egnas.core.job import Job
from egnas.core.neighbourhood import hops_read, overwritten, within
from egnas.core.problem import Labelled, Problem
from egnas.core.table_genome import Perceptron
from egnas.estimators import Trainer
from egnas.estimators.known_labels import KnownLabels
from egnas.model.ensemble import Member
from egnas.model.reading import LARGEST_PART, local_logits
from egnas.tasks import Classes

NODES = 600
flags, directions = st.booleans(), st.sampled_from(["given", "reversed", "both"])
shared = {"structural": flags, "positional": flags, "label_input": flags, "direction": directions}
rates = {"learning_rate": st.just(0.05), "weight_decay": st.just(0.0)}
layers = st.builds(
    Layer,
    st.sampled_from(["none", "const", "gcn", "gat", "cos"]),
    st.sampled_from(["sum", "mean", "max"]),
    *map(st.just, ("tanh", 1, 4, 0.0)),
    norm=st.sampled_from(["none", "batch"]),
    hops=st.sampled_from([0, 0, 2]),
)
networks = st.builds(
    Genome,
    st.tuples(layers, layers),
    scaling=st.sampled_from(["none", "rows", "columns"]),
    **rates,
    **shared,
)
tables = st.builds(
    Perceptron,
    st.just(()),
    **dict.fromkeys(["extremes", "contrasts", "residuals"], flags),
    hops=st.sampled_from([0, 1, 4]),
    label_hops=st.sampled_from([1, 4]),
    **rates,
    **shared,
)


@cache
def ring(directed, weighted):
    """Edges are short, so that a neighbourhood is a small part of it."""
    random = np.random.default_rng(0)
    senders = random.integers(NODES, size=2 * NODES)
    receivers = (senders + random.integers(-4, 5, len(senders))) % NODES
    weights = random.uniform(0.2, 3, len(senders)) if weighted else None
    x = random.normal(size=(NODES, 3))
    graph = Graph.from_edges(x, senders, receivers, weights, directed=directed)
    parts = (Labelled(at := np.arange(k, NODES, 3), (x[at, 0] > 0).astype(int)) for k in (0, 1))
    return Problem(graph, Classes(2), *parts)


@settings(max_examples=60)
@given(networks | tables, flags, flags, st.integers(0, NODES - 1))
def test_a_neighbourhood_gives_the_whole_graphs_answer(genome, directed, weighted, node):
    problem = ring(directed, weighted)
    graph, task, rows = replace(problem.graph), problem.task, np.array([node, 7])
    member = Member(genome, Trainer(problem).train(Job(0, genome, 3), 0)[1])
    known = KnownLabels.of(graph, task, problem.train)
    assert len(within(graph, rows, hops_read(genome, directed))) < LARGEST_PART * NODES
    whole = member.logits(graph, task, known=known)[rows]
    assert local_logits(member, graph, task, known, rows) == pytest.approx(whole, abs=2e-5)


def test_sparse_features_are_overwritten_as_dense_ones_are():
    dense = np.triu(np.arange(1, 21, dtype=np.float32).reshape(4, 5) / 7)
    change = np.array([3, 0]), np.array([1, 4]), np.array([[0.3, 0], [0, 9]], np.float32)
    changed = overwritten(dense, *change)
    assert changed[[3, 3, 0, 0], [1, 4, 1, 4]] == pytest.approx([0.3, 0, 0, 9])
    assert (overwritten(sparse.csr_array(dense), *change).toarray() == changed).all()
