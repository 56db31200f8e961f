"""Training labels as input: finding their nodes again, and hiding them where they are scored."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from engine_cases import awkward_problem, genome
from search_cases import tables

import egnas
from egnas.core.noise import Noise
from egnas.data import DataOptions, load
from egnas.model.ensemble import Member
from egnas.model.known_labels import KnownLabels
from egnas.nn.shapes import parameter_shapes
from egnas.training.objective import Objective

NODES, EDGES = tables()
NUMBERED, NUMBERED_EDGES = NODES.astype({"id": int}), EDGES.astype(int)
READS_LABELS = replace(genome(), label_input=True)


def untrained(nodes, edges):
    """An ensemble of which only one member reads labels."""
    dataset = load(None, DataOptions(nodes, edges, label="topic", split_column="part"), 0)
    problem, encoding, random = dataset.problem, dataset.encoding, np.random.default_rng(0)
    members = []
    for genes in (READS_LABELS, genome()):
        shapes = parameter_shapes(genes, encoding.width, 3)
        weights = {n: random.normal(0, 0.3, s).astype(np.float32) for n, s in shapes.items()}
        members.append(Member(genes, weights))
    labels = problem.task, problem.train
    known = KnownLabels.of(problem.graph, dataset.ids, *labels, encoding.has_own_features)
    return egnas.Model(members, problem.task, dataset.classes, encoding, known)


def shown(model, nodes, edges):
    """By id, the labels that the model is given."""
    data = model.encode(nodes=nodes, edges=edges)
    return {data.ids[row]: model.classes[at] for row, at in data.x[:, -3:].nonzero().tolist()}


def training_labels(nodes):
    return nodes[nodes["part"] == "train"].set_index("id")["topic"].to_dict()


def grown(nodes, edges, new_id):
    """With one more node and edge, and the rows in another order."""
    node = nodes[:1].assign(id=new_id)
    edge = pd.DataFrame({"source": [new_id], "target": [nodes["id"][0]]})
    return pd.concat([nodes, node])[::-1].reset_index(drop=True), pd.concat([edges, edge])


def test_a_saved_model_reads_its_labels_on_a_changed_graph_as_the_torch_module_does(tmp_path):
    model, (nodes, edges) = untrained(NODES, EDGES), grown(NODES, EDGES, "new")
    model.save(tmp_path / "model.egnas")
    loaded = egnas.load(tmp_path / "model.egnas")
    table, data = loaded.predict(nodes=nodes, edges=edges), loaded.encode(nodes=nodes, edges=edges)
    assert shown(loaded, nodes, edges) == training_labels(NODES)
    assert table.equals(model.predict(nodes=nodes, edges=edges))
    assert not table.equals(replace(model, known=None).predict(nodes=nodes, edges=edges))
    logits = loaded.to_torch()(data.x, data.edge_index, data.edge_weight).detach()
    np.testing.assert_allclose(logits.softmax(1), table.filter(regex="^p_"), atol=1e-5)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("features", [["height", "width"], ["colour"], []])
def test_row_numbers_carry_labels_to_a_grown_graph_but_not_to_another(features, order):
    nodes = NUMBERED[["id", "topic", "part", *features]]
    model = untrained(nodes[::order].reset_index(drop=True), NUMBERED_EDGES)
    assert shown(model, *grown(nodes, NUMBERED_EDGES, 120)) == training_labels(nodes)
    renumbered = np.random.default_rng(0).permutation(120)
    other = nodes.assign(id=renumbered), NUMBERED_EDGES.map(renumbered.__getitem__)
    assert shown(model, *other) == {}
    assert len(model.predict(nodes=other[0], edges=other[1])) == 120


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_node_never_sees_its_own_label_when_it_is_scored(multi_label):
    problem = awkward_problem(multi_label=multi_label)
    objective, train = Objective(problem, READS_LABELS), problem.train.nodes
    assert not np.delete(objective.shown_labels(None), train, axis=0).any()
    steps = [Noise(0, epoch) for epoch in range(1, 30)]
    for noise in steps:
        scored = objective.scored(noise)
        assert scored.any()
        assert not np.delete(objective.shown_labels(noise), train[~scored], axis=0).any()
    assert any(objective.shown_labels(noise).any() for noise in steps)
