"""A large job's kernels run in parts, on any number of threads and in any order of the nodes."""

import threading
from dataclasses import replace

import numpy as np
import pytest
from engine_cases import (
    assert_close,
    genome,
    layer,
    problems,
    random_weights,
    wide_genomes,
)
from hypothesis import given, settings

from egnas.backends.cpu import threads
from egnas.backends.cpu.kernels import parts
from egnas.core.graph import Graph
from egnas.core.job import Job
from egnas.core.noise import Noise
from egnas.core.problem import Labelled, Problem
from egnas.core.table_genome import Perceptron, Trees
from egnas.estimators import Trainer, predict
from egnas.estimators.network import cpu
from egnas.estimators.network.locality import neighbourhoods
from egnas.estimators.network.objective import Schedule
from egnas.tasks import Classes


def communities(nodes, size=100):
    """With shuffled ids. A fifth of the edges leave their community."""
    random = np.random.default_rng(0)
    own, senders = random.permutation(nodes), random.integers(nodes, size=8 * nodes)
    receivers = random.integers(nodes, size=len(senders))
    near = np.where(
        random.random(len(senders)) < 0.8, senders // size * size + receivers % size, receivers
    )
    graph = Graph.from_edges(random.normal(size=(nodes, 6)), own[senders], own[near])
    labelled = (Labelled(each, each % 3) for each in np.split(np.arange(nodes // 2), 2))
    return Problem(graph, Classes(3), *labelled)


# Enough nodes for each of four threads to own some.
LARGE = communities(9000)


def gradients(problem, candidate):
    """The logits before a step, and Adam's means after it."""
    learner = cpu.CpuBackend(problem.graph).learner(problem, candidate, random_weights(candidate))
    logits = learner.validation_logits()
    learner.step(Noise(0, 1), Schedule(0.01, 0.5))
    own = learner.network.parameters
    return {"logits": logits} | {name: each.exported(each.means) for name, each in own.items()}


@pytest.mark.parametrize("change", [(parts, "PART_FLOATS", 16), (cpu, "FEWEST_NODES", 0)])
@settings(max_examples=25)
@given(problems, wide_genomes)
def test_neither_parts_nor_the_order_of_nodes_change_a_step(change, problem, candidate):
    plain = gradients(problem, candidate)
    with pytest.MonkeyPatch.context() as patch, threads.allowing(lambda: 3):
        patch.setattr(*change)
        for name, found in gradients(problem, candidate).items():
            assert_close(found, plain[name], name)


@pytest.mark.parametrize(
    "candidate",
    [
        genome(layer("gcn", dropout=0.2), replace(layer("none"), hops=2, teleport=0.1)),
        genome(replace(layer("gat", "max"), norm="batch"), layer("cos", "mlp", dropout=0.2)),
        Perceptron((), 0.01, 0.0, label_input=True, hops=1, extremes=True),
        Trees((), 0.1, 0.0, hops=1, linear="column"),
    ],
    ids=["hops", "attention", "perceptron", "trees"],
)
def test_no_bit_depends_on_the_number_of_threads(monkeypatch, candidate):
    monkeypatch.setattr(parts, "PART_FLOATS", 4096)
    found = []
    for count in (1, 2, 3, 4):
        with threads.allowing(lambda count=count: count):
            _, weights = Trainer(LARGE).train(Job(0, candidate, 2), 0)
            found.append(weights | {"": predict(candidate, weights, LARGE.graph, LARGE.task)})
        np.testing.assert_equal(found[-1], found[0])


def test_threads_work_at_once_and_pass_on_an_error():
    meeting = threading.Barrier(2, timeout=20)
    with threads.allowing(lambda: 2):
        assert threads.shared(lambda item: (meeting.wait(), item)[1], "ab") == ["a", "b"]
        with pytest.raises(ZeroDivisionError):
            threads.shared(lambda item: 1 / item, [1, 0, 2])
    assert threads.count() == 1


def test_the_order_brings_most_neighbours_near():
    edges = LARGE.graph.adjacency.tocoo()
    places = neighbourhoods(LARGE.graph.adjacency).argsort(kind="stable").argsort()
    assert np.median(abs(edges.row - edges.col)) > 2000
    assert np.median(abs(places[edges.row] - places[edges.col])) < 200
