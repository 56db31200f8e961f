"""Networks for whole graphs: the kernels against plain PyTorch, and what an answer rests on."""

import networkx as nx
import numpy as np
import pytest
from graph_cases import graph_dataset, networks, pooled
from hypothesis import given, settings
from hypothesis import strategies as st
from search_cases import settings_for

from egnas.core.job import Job, layer_part
from egnas.core.noise import Noise
from egnas.core.pooled_genome import with_pooling
from egnas.core.space import Space
from egnas.core.table_genome import Trees
from egnas.data import DataOptions
from egnas.estimators import Trainer, predict
from egnas.estimators.network.pooled import batch_of, network_for
from egnas.nn.pooled_network import counted
from egnas.nn.shapes import first_values
from egnas.strategies.standard import gat

genomes = st.builds(
    pooled,
    units=st.sampled_from([5, 16, 33]),
    norm=st.sampled_from(["none", "layer"]),
    residual=st.sampled_from(["none", "previous", "initial"]),
    messages=st.sampled_from(["gin", "directed"]),
    virtual_node=st.booleans(),
    pooling=st.sampled_from(["sum", "mean", "max", "all"]),
    descriptors=st.booleans(),
)


def weights_of(genome, graph):
    shapes, random = (
        counted(genome, graph.collection.sizes, graph.width, 2).shapes,
        np.random.default_rng(0),
    )
    return {name: first_values(name, shape, random) + 0.01 for name, shape in shapes.items()}


@given(genomes, st.booleans())
def test_the_kernels_answer_and_learn_as_plain_pytorch_does(genome, directed):
    graph = graph_dataset(directed).problem.graph
    batch, found = batch_of(graph, np.array([7, 3, 40, 41, 2])), []
    for device in ("cpu", "cpu:0"):
        network = network_for(genome, weights_of(genome, graph), device)
        before = network.logits(*batch)
        for step in range(3):
            network.learn(*batch, lambda logits: logits - 1, Noise(0, step), 1e-3)
        found.append((before, network.logits(*batch)))
    (before, after), plain = found
    np.testing.assert_allclose(before, plain[0], rtol=1e-4, atol=1e-4)
    assert abs(after - plain[1]).max() < 0.02 * abs(after - before).max()


def shuffled(graph, random):
    """With other names for the nodes, in another order, and its edges turned at random."""
    names, other = random.permutation(len(graph)).tolist(), nx.Graph()
    other.add_nodes_from(sorted((names[node], own) for node, own in graph.nodes(data=True)))
    other.add_edges_from((names[b], names[a], own) for a, b, own in graph.edges(data=True))
    return other


@pytest.fixture(scope="module")
def members():
    trainer = Trainer(graph_dataset().problem)
    own = [
        pooled(messages=each, virtual_node=True, descriptors=True, pooling="all")
        for each in ("gin", "directed")
    ]
    own += [
        with_pooling(gat(settings_for("gat")).ask()[0].genome),
        Trees((), 0.1, 0, substructures=64),
    ]
    return [(each, trainer.train(Job(0, each, 2, settled=2), 0)[1]) for each in own]


@settings(max_examples=10)
@given(st.integers(0, 999), st.integers(1, 12))
def test_an_answer_owes_nothing_to_the_order_of_nodes_or_to_the_other_graphs(members, seed, count):
    dataset, random, graphs = graph_dataset(), np.random.default_rng(seed), networks()
    rows, problem = random.permutation(len(graphs))[:count], dataset.problem
    others, _ = dataset.encoding.encode(
        [shuffled(graphs[at], random) for at in rows], DataOptions()
    )
    for genome, weights in members:
        together = predict(genome, weights, problem.graph, problem.task)
        apart = predict(genome, weights, others, problem.task)
        np.testing.assert_allclose(apart, together[rows], atol=2e-5)
        assert together.std(axis=0).max() > 1e-3


@given(st.integers(0, 999))
def test_every_genome_of_the_space_has_tensors_and_a_cost(seed):
    genome = Space.pooled().sample(np.random.default_rng(seed))
    assert counted(genome, graph_dataset().problem.graph.collection.sizes, 5, 2).work > 0


def test_directed_messages_are_those_of_their_definition():
    graph, genome = graph_dataset().problem.graph, pooled(messages="directed", residual="initial")
    weights, (batch, descriptors) = weights_of(genome, graph), batch_of(graph, np.array([5]))
    own = [layer_part(weights, at) for at in range(4)]
    x, edges = batch.features[batch.node_kinds], batch.edge_features[batch.kinds]
    start, end = batch.senders, batch.receivers
    # A message hears those that end where it starts, unless they come from where it ends.
    hears = (start[:, None] == end) & (end[:, None] != start)
    state = first = (
        x[start] @ own[0]["weight"] + edges @ own[0]["edge_weight"] + own[0]["bias"]
    ).clip(0)
    for layer in own[1:3]:
        state = (first + hears @ state @ layer["weight"] + layer["bias"]).clip(0)
    heard, last = (np.arange(len(x))[:, None] == end) @ state, own[3]
    nodes = (heard @ last["weight"] + x @ last["self_weight"] + last["bias"]).clip(0)
    hidden = nodes.sum(axis=0) / batch.usual_size @ last["head_inner"] + last["head_inner_bias"]
    expected = hidden.clip(0) @ last["head_out"] + last["head_out_bias"]
    found = network_for(genome, weights, "cpu").logits(batch, descriptors)
    np.testing.assert_allclose(found[0], expected, rtol=1e-4)
