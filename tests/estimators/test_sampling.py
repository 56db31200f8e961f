"""Training on sampled neighbourhoods, against training on the whole receptive field."""

from dataclasses import replace

import numpy as np
import pytest
from engine_cases import NODES, awkward_problem, genome, layer, random_weights
from hypothesis import given
from hypothesis import strategies as st

from egnas.backends.cpu.pool import Pool
from egnas.backends.cpu.tape import Tape
from egnas.core.job import Job
from egnas.core.memory import FAN_OUT
from egnas.core.noise import Noise
from egnas.data import DataOptions, load
from egnas.estimators import Trainer
from egnas.estimators.network import sampling
from egnas.estimators.network.cpu import CpuBackend
from egnas.estimators.network.fields import receptive_field
from egnas.estimators.network.objective import Schedule
from egnas.estimators.network.sampling import Sampler
from egnas.nn.cpu_network import CpuNetwork

GENOMES = {
    "gcn": genome(layer("gcn", dropout=0.3), layer("gcn", "mean")),
    "attention": genome(layer("gat", "max", dropout=0.3), layer("cos", "mlp")),
    "hops": genome(layer("const", "mean"), replace(layer("none", heads=1), hops=3)),
    "no edges": genome(layer("none"), layer("none")),
    "labels": replace(genome(), label_input=True, scaling="rows", structural=True),
    "consistency": replace(genome(), consistency=1.0, node_dropout=0.3),
}


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", GENOMES)
def test_a_sample_of_everything_trains_exactly(name, sparse, monkeypatch):
    monkeypatch.setattr(sampling, "FAN_OUT", NODES)
    problem, candidate = awkward_problem(sparse=sparse, weighted=True), GENOMES[name]
    logits = []
    for batch_nodes in (None, 10**6):
        backend = CpuBackend(problem.graph)
        learner = backend.learner(problem, candidate, random_weights(candidate), batch_nodes)
        for epoch in range(1, 6):
            learner.step(Noise(5, epoch), Schedule(0.01, candidate.consistency))
            latest = learner.validation_logits()
        logits.append(latest)
    np.testing.assert_allclose(*logits, atol=1e-4)


@given(st.integers(0, 99), st.integers(0, 5), st.integers(4, 80), st.booleans())
def test_a_sample_keeps_its_limit_and_holds_real_edges_once(seed, depth, most, directed):
    graph = awkward_problem(seed, weighted=True, directed=directed).graph
    sampler, random = Sampler(graph, depth, most), np.random.default_rng(seed)
    targets = random.permutation(NODES)[: sampler.targets_per_batch]
    field = sampler.field(targets, random)
    assert field.node_ids[: len(targets)].tolist() == targets.tolist()
    assert len(set(field.node_ids)) == len(field.node_ids) <= most
    for block in field.blocks:
        pairs = [*zip(block.node_ids[block.receivers], block.node_ids[block.senders], strict=True)]
        assert len(set(pairs)) == len(pairs) <= FAN_OUT * block.outputs
        assert {(node, node) for node in block.node_ids[: block.outputs]} <= set(pairs)
        expected = [graph.adjacency[pair] for pair in pairs]
        np.testing.assert_array_equal(block.table.weights[: len(pairs)], expected)


@pytest.mark.parametrize(
    "only",
    [
        layer("gcn", "sum", "linear"),
        layer("const", "sum", "linear"),
        layer("const", "mean", "linear"),
        replace(layer("none", "sum", "linear", heads=1), hops=1),
    ],
)
def test_samples_of_a_hub_are_right_on_average(only):
    graph, candidate = awkward_problem(sparse=False, weighted=True).graph, genome(only)
    network, hub = CpuNetwork(candidate, random_weights(candidate), False), np.array([0])
    sampler, random = Sampler(graph, 1, 7), np.random.default_rng(0)
    exact = network.forward(Tape(Pool()), receptive_field(graph, hub, 1)).data
    samples = [network.forward(Tape(Pool()), sampler.field(hub, random)).data for _ in range(400)]
    spread = np.std(samples, axis=0)
    assert spread.min() > 0
    assert (abs(np.mean(samples, axis=0) - exact) < 4 * spread / 20).all()


def test_small_batches_learn_cora_and_repeat(planetoid):
    trainer = Trainer(load("cora", DataOptions(), 0).problem)
    gcn = genome(layer("gcn", "sum", "relu", 1, 16, 0.5), layer("gcn", "sum", "linear", 1, 1, 0.5))
    job = Job(0, gcn, 60, batch_nodes=512)
    (first, weights), (_, again) = trainer.train(job, 0), trainer.train(job, 0)
    assert first.score > 0.76
    np.testing.assert_equal(weights, again)
