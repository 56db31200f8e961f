"""Known labels and known ids are input: what a model does with them, and without."""

from dataclasses import replace

import numpy as np
import pytest
from engine_cases import awkward_problem, genome
from search_cases import planted

import egnas
from egnas.core.noise import Noise
from egnas.estimators.known_labels import label_scale
from egnas.estimators.network.objective import Objective

TRUTH, EDGES = planted(signal=0.3)
IS_BLANK = TRUTH.index % 4 == 0
NODES = TRUTH.assign(label=TRUTH["label"].mask(IS_BLANK))
QUICK = {"trials": 16, "epochs": 60, "workers": 1, "quiet": True}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return egnas.search(nodes=NODES, edges=EDGES, out=tmp_path_factory.mktemp("run"), **QUICK)


def scored(model, nodes=NODES, edges=EDGES):
    return model.predict(nodes=nodes, edges=edges, quiet=True)


def right(table, rows=IS_BLANK):
    return (table["prediction"] == TRUTH["label"])[rows].mean()


def test_the_file_holds_no_label_and_gets_them_from_the_table(run):
    model = egnas.load(run.folder / "model.egnas")
    assert "labels" in run.summary["needs"]
    assert not model.encode(nodes=NODES.drop(columns="label"), edges=EDGES).x[:, -3:].any()
    assert right(scored(model)) > right(run.predictions) - 0.02
    assert right(scored(model, NODES.assign(b=NODES["b"] + 0.02))) > right(run.predictions) - 0.02


def test_a_node_never_gets_its_own_label_back(run):
    before = scored(run.model)
    for row in (1, 2, 3):
        nodes = NODES.copy()
        nodes.loc[row, "label"] = "c0" if nodes.loc[row, "label"] != "c0" else "c1"
        after = scored(run.model, nodes)
        assert after.loc[row].equals(before.loc[row])
        assert not after.equals(before)


@pytest.mark.parametrize("label", [None, "c0", "no class", TRUTH["label"].where(TRUTH.index < 30)])
def test_without_real_labels_members_that_trained_without_any_answer(run, label, capsys):
    table = run.model.predict(nodes=NODES.assign(label=label), edges=EDGES)
    assert "without their neighbours' labels" in capsys.readouterr().err
    assert table.equals(scored(run.model, NODES.drop(columns="label")))
    fallback = next(each for each in run.summary["fallbacks"] if "labels" not in each["needs"])
    assert not any(run.trials[m["trial"]]["genome"].get("label_input") for m in fallback["members"])


def test_a_fallbacks_score_is_what_predict_gets_without_labels(tmp_path):
    run = egnas.search(nodes=NODES, edges=EDGES, out=tmp_path, refit=False, folds=1, **QUICK)
    fallback = next(each for each in run.summary["fallbacks"] if "labels" not in each["needs"])
    table = scored(run.model, NODES.drop(columns="label"))
    assert right(table, run.predictions["split"] == "test") == pytest.approx(fallback["test"])


def test_the_order_of_the_rows_and_the_spelling_of_the_labels_do_not_matter(run):
    nodes = NODES.assign(label=NODES["label"].str.upper())[::-1].reset_index(drop=True)
    after, before = scored(run.model, nodes)[::-1], scored(run.model)
    np.testing.assert_allclose(after.filter(regex="^p_"), before.filter(regex="^p_"), atol=1e-4)


def test_another_graph_is_scored_alike_whatever_its_ids(run):
    same, other = (planted(signal=0.3, seed=5, first_id=first) for first in (1, 50_001))
    a, b = (scored(run.model, nodes.drop(columns="label"), edges) for nodes, edges in (same, other))
    assert a.drop(columns="id").equals(b.drop(columns="id"))


@pytest.mark.parametrize("labels", [True, False])
@pytest.mark.parametrize("first_id", [1, 50_001])
def test_the_torch_module_takes_the_same_ensemble(run, labels, first_id):
    nodes = NODES.assign(id=NODES["id"] + first_id - 1, label=NODES["label"] if labels else None)
    graph = {"nodes": nodes, "edges": EDGES + first_id - 1}
    data = run.model.encode(**graph)
    logits = run.model.to_torch()(data.x, data.edge_index, data.edge_weight).detach()
    table = scored(run.model, **graph)
    np.testing.assert_allclose(logits.softmax(1), table.filter(regex="^p_"), atol=1e-4)


def test_a_noise_column_leaves_the_structure_to_the_search(tmp_path):
    nodes = NODES[["id", "b", "label"]]
    run = egnas.search(
        nodes=nodes, edges=EDGES, out=tmp_path, genes={"label_input": [False]}, **QUICK
    )
    assert run.summary["needs"] == ["ids"]
    assert run.summary["test"] > 0.7 > run.summary["fallbacks"][0]["test"]


def test_labels_are_scaled_to_sum_as_in_training():
    scales = [label_scale(share, 0.5) for share in (1, 0.55, 0.45, 0.25, 0.2, 0.1)]
    assert scales == [0.5, 1, 1, 2, 2, None]


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_node_never_sees_its_own_label_when_it_is_scored(multi_label):
    problem = awkward_problem(multi_label=multi_label)
    objective = Objective(problem, replace(genome(), label_input=True))
    train = problem.train.nodes
    assert not np.delete(objective.shown_labels(None), train, axis=0).any()
    steps = [Noise(0, epoch) for epoch in range(1, 30)]
    for noise in steps:
        scored = objective.scored(noise)
        assert scored.any()
        assert not np.delete(objective.shown_labels(noise), train[~scored], axis=0).any()
    assert any(objective.shown_labels(noise).any() for noise in steps)
