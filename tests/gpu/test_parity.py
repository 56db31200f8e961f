"""The Triton kernels, on receptive fields, against the plain model on the whole graph."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
import torch
from engine_cases import (
    CLASSES,
    NODES,
    WIDE_GENOME_GENES,
    WIDE_LAYER_GENES,
    assert_close,
    awkward_problem,
    genome,
    layer,
    problems,
    random_weights,
    wide_genomes,
)
from hypothesis import given, settings

from egnas.backends.cpu.kernels.adam import MEAN_DECAY
from egnas.backends.merges import MERGES
from egnas.backends.operators import AGGREGATIONS, ATTENTIONS
from egnas.backends.torch import pieces
from egnas.backends.torch.clock import Clock
from egnas.core.graph import Graph
from egnas.core.job import Job
from egnas.core.noise import Noise
from egnas.estimators.network.gpu.backend import GpuBackend
from egnas.estimators.network.objective import Schedule, label_columns
from egnas.estimators.network.plain import PlainBackend

SEED = 3


def assert_parity(device, problem, candidate):
    candidate = replace(candidate, weight_decay=0)
    weights, job = random_weights(candidate), Job(0, candidate, 9)
    fast = GpuBackend(problem.graph, device).learner(problem, job, weights, SEED)
    plain = PlainBackend(problem.graph, "cpu").learner(problem, candidate, weights)
    assert_close(fast.validation_logits().cpu().numpy(), plain.validation_logits())
    fast.step()
    plain.step(Noise(SEED, 1), Schedule(0.01, 0))
    for name, expected in plain.network.named_parameters():
        # After one step without decay, Adam's running mean is a fixed share of the gradient.
        gradient = fast.parameters.part(fast.parameters.means, name) / (1 - MEAN_DECAY)
        assert_close(gradient.cpu().numpy(), expected.grad.numpy(), name)
    for name, expected in plain.network.named_buffers():
        assert_close(fast.parameters.tensors[name].cpu().numpy(), expected.numpy(), name)


@pytest.mark.parametrize("attention, aggregation", [*itertools.product(ATTENTIONS, AGGREGATIONS)])
def test_every_attention_and_aggregation(device, attention, aggregation):
    both = layer(attention, aggregation, "elu", heads=2, units=5, dropout=0.3)
    assert_parity(device, awkward_problem(), genome(both, replace(both, activation="linear")))


@pytest.mark.parametrize("units", [1, 17, 101, 257, 1025])
def test_every_shape_of_tile(device, units):
    wide = layer("gene-linear", "max", heads=1, units=units)
    problem = awkward_problem(sparse=units < 200, weighted=True, directed=True)
    assert_parity(device, problem, genome(wide, layer("none", heads=1)))


@pytest.mark.parametrize(
    "attention, aggregation", [("gcn", "sum"), ("gat", "mean"), ("gene-linear", "max")]
)
def test_hubs_in_pieces(device, monkeypatch, attention, aggregation):
    monkeypatch.setattr(pieces, "PIECE", 2)
    monkeypatch.setattr(pieces, "LONGEST_ROW", 3)
    first = layer(attention, aggregation, heads=1, units=16, dropout=0.3)
    assert_parity(device, awkward_problem(), genome(first, replace(layer("none"), hops=1)))


@pytest.mark.parametrize("own", WIDE_LAYER_GENES, ids=str)
def test_every_layer_gene_of_the_wide_space(device, own):
    each = replace(layer("const", heads=1, dropout=0.2), **own)
    assert_parity(device, awkward_problem(weighted=True), genome(*[each] * 3))


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("own", WIDE_GENOME_GENES, ids=str)
def test_every_genome_gene_of_the_wide_space(device, own, sparse):
    problem = awkward_problem(sparse=sparse, weighted=True, directed=True, multi_label=sparse)
    stack = (layer(attention, heads=1, dropout=0.2) for attention in ("none", "gcn", "none"))
    assert_parity(device, problem, replace(genome(*stack), **own))


@pytest.mark.parametrize("merge", MERGES)
def test_every_merge(device, merge):
    stack = layer("none", dropout=0.2), layer("gcn"), layer("none")
    candidate = replace(genome(*stack), jumping=True, merge=merge)
    assert_parity(device, awkward_problem(sparse=False), candidate)


@pytest.mark.parametrize(
    "own",
    [
        {"attention": "gatv2", "aggregation": "mean"},
        {"aggregation": "softmax"},
        {"aggregation": "softmax", "attention": "gcn", "activation": "swish"},
    ],
    ids=str,
)
def test_plugged_in_operators(device, example_operators, own):
    each = replace(layer(heads=3, dropout=0.2), **own)
    assert_parity(device, awkward_problem(weighted=True), genome(each, each))


def test_any_genome_on_any_kind_of_graph(device):
    @settings(max_examples=12)
    @given(problems, wide_genomes)
    def check(problem, candidate):
        assert_parity(device, problem, candidate)

    check()


def test_a_graph_without_edges_or_features(device):
    problem = awkward_problem()
    empty = Graph.from_edges(problem.graph.features * 0, [], [])
    assert_parity(device, replace(problem, graph=empty), genome(layer(dropout=0.2)))


@pytest.mark.parametrize("sparse", [False, True])
def test_predictions_for_the_whole_graph(device, sparse):
    problem = awkward_problem(sparse=sparse, weighted=True)
    candidate = replace(genome(layer("cos"), layer("gcn", "mlp")), label_input=True)
    labels = label_columns(NODES, problem.task, problem.train)
    arguments = candidate, random_weights(candidate), CLASSES, labels
    backends = GpuBackend(problem.graph, device), PlainBackend(problem.graph, "cpu")
    assert_close(*(backend.logits(*arguments) for backend in backends))


@pytest.mark.parametrize("seed", [0, 2**31, 2**32 - 1])
def test_the_device_counts_out_the_same_masks_as_the_host(device, seed):
    rates = {"nodes": 0.1, "layers.12.edges": 0.9}
    job = Job(0, genome(), 9, warm_up=2)
    clock = Clock(job, seed, rates, "cpu" if device == "interpreter" else device)
    for epoch in range(1, 5):
        clock.tick()
        for place, (words, scale) in clock.masks.items():
            assert (*words.tolist(), scale) == Noise(seed, epoch).mask(place, rates[place])
        expected = Schedule.at(epoch, job).learning_rate, 1 - 0.9**epoch, 1 - 0.999**epoch
        np.testing.assert_allclose(clock.adam_step.cpu(), expected, rtol=1e-6)
    assert clock.epoch == torch.tensor(4)
