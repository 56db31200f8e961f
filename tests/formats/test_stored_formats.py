"""Runs and models as each format stored them. A folder here is added, and never changed.

Each format has its data, a run of `egnas-10`, and the results of a run of `auto`. Format 1 also has
a run with its own data, whose model holds labels, and which today's defaults would read otherwise.
Format 2 also has a run with trees, perceptrons, folds and a refit, one on several tables,
and models for links, labels on edges and whole graphs, whose features are made anew by the code.
"""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import egnas
from egnas.api.report import rewrite_report
from egnas.core.graph import adjacency_of
from egnas.data.features.structure import StructureEncoder
from egnas.model import file
from egnas.store import folder

HERE = Path(__file__).parent
FORMATS = range(1, max(folder.FORMAT, file.FORMAT) + 1)
LABELLED, REFIT = "1/stored-labels", "2/tables"
RUNS = [*(f"{number}/{run}" for number in FORMATS for run in ("egnas-10", "auto")), LABELLED]
RUNS += [REFIT]


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(HERE, tmp_path, dirs_exist_ok=True))


def data_of(run):
    place = run if run == LABELLED else "1"
    return {"nodes": f"{place}/nodes.csv", "edges": f"{place}/edges.csv", "quiet": True}


@pytest.mark.parametrize("saved_again", [False, True])
@pytest.mark.parametrize("run", RUNS)
def test_its_models_predict_what_they_did(run, saved_again):
    stored = pd.read_csv(f"{run}/predictions.csv", dtype={"id": str})
    if saved_again:
        egnas.load(f"{run}/model.egnas").save(f"{run}/model.egnas")
    scored = egnas.load(f"{run}/model.egnas").predict(**data_of(run))
    if run == REFIT:
        scored, stored = (each[stored["split"] == "unlabelled"] for each in (scored, stored))
    assert scored["id"].tolist() == stored["id"].tolist()
    assert scored["prediction"].tolist() == stored["prediction"].str.lstrip("'").tolist()
    pd.testing.assert_frame_equal(
        *(each.filter(regex="^p_") for each in (scored, stored)), atol=1e-5, check_dtype=False
    )


@pytest.mark.parametrize("run", RUNS)
def test_its_runs_give_a_report(run):
    assert "Leaderboard" in rewrite_report(Path(run)).read_text()


@pytest.mark.parametrize("run", RUNS)
def test_its_runs_go_on_twice(run):
    before, summary = folder.RunFolder(Path(run)).journal.records(), Path(run, "summary.json")
    metric = pd.read_json(summary, typ="series")["metric"]
    for more in (2, 4):
        resumed = egnas.resume(run, **data_of(run), trials=len(before) + more, workers=1)
        assert resumed.trials[:-more] == before
        assert resumed.summary["metric"] == metric
        assert not resumed.model.stored_labels


def test_a_run_on_several_tables_predicts_reports_and_goes_on():
    data = {"tables": "2/database/shop", "examples": "2/database/asked.csv", "quiet": True}
    stored, model = pd.read_csv("2/database/predictions.csv"), egnas.load("2/database/model.egnas")
    assert "typed" in {member.genome.estimator for member in model.members}
    np.testing.assert_allclose(model.predict(**data)["p_1"], stored["p_1"], atol=1e-5)
    assert "orders, " in rewrite_report(Path("2/database")).read_text()
    assert len(egnas.resume("2/database", **data, trials=6, workers=1).trials) == 6


@pytest.mark.parametrize("name", ["plain", "directed", "edge-labels"])
def test_models_about_edges_predict_what_they_did(name):
    stored = pd.read_csv(f"2/links/{name}.csv")
    data = {"nodes": "2/links/nodes.csv", "edges": "2/links/edges.csv", "quiet": True}
    asked = {"pairs": stored[["source", "target"]]} if "score" in stored else {}
    scored = egnas.load(f"2/links/{name}.egnas").predict(**data, **asked)
    # Another processor's rounding may tip a few of the trees' thresholds.
    assert np.quantile(abs(scored.iloc[:, -1] - stored.iloc[:, -1]), 0.8) < 0.01


@pytest.mark.parametrize("name", ["molecules", "graphs"])
def test_models_of_whole_graphs_predict_what_they_did(name):
    stored, model = pd.read_csv(f"2/graphs/{name}.csv"), egnas.load(f"2/graphs/{name}.egnas")
    tables = {each: f"2/graphs/{each}.csv" for each in ("nodes", "edges")}
    scored = model.predict(**{"molecules": stored} if "smiles" in stored else tables, quiet=True)
    assert {each.genome.estimator for each in model.members} >= {"pooled", "trees"}
    assert np.quantile(abs(scored.iloc[:, -1] - stored.iloc[:, -1]), 0.8) < 0.01


def test_a_run_that_was_killed_before_its_model_goes_on():
    for name in ("model.egnas", "summary.json", "predictions.csv"):
        Path(LABELLED, name).unlink()
    resumed = egnas.resume(LABELLED, **data_of(LABELLED), workers=1)
    assert (resumed.summary["features"], resumed.summary["metric"]) == (1, "balanced-accuracy")


def test_a_padded_id_keeps_the_signature_that_format_1_gave_it():
    encoder = StructureEncoder(centres=(0,) * 8, scales=(1,) * 8)
    features = encoder.encode(adjacency_of(2, [0], [1], None, False), np.array(["007", "08"]))
    assert features[0] @ np.arange(encoder.width) == pytest.approx(23.55609)


def shown_labels(nodes, edges):
    data = egnas.load(f"{LABELLED}/model.egnas").encode(nodes=nodes, edges=edges, quiet=True)
    return int(data.x[:, -2:].sum())


def test_stored_labels_serve_a_refreshed_table_and_no_other_graph():
    nodes, edges = (pd.read_csv(f"{LABELLED}/{name}.csv") for name in ("nodes", "edges"))
    nodes = nodes.drop(columns="flag")
    trained = (pd.read_csv(f"{LABELLED}/predictions.csv")["split"] == "train").sum()
    assert shown_labels(nodes.assign(amount=nodes["amount"] + 0.05), edges) == trained
    for seed in range(5):
        renamed = dict(
            zip(nodes["id"], np.random.default_rng(seed).permutation(nodes["id"]), strict=True)
        )
        assert shown_labels(nodes.assign(id=nodes["id"].map(renamed)), edges.map(renamed.get)) == 0
