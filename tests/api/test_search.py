"""Whole searches through the Python interface."""

import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from search_cases import QUICK, TOPICS, accuracy, journal, tables, without_clock

import egnas
from egnas.pipeline import preparation
from egnas.pipeline.budget import Budget
from egnas.pipeline.progress import Progress
from egnas.pipeline.settings import read_request

NODES, EDGES = tables()
FILES = {"summary.json", "trials.jsonl", "predictions.csv", "model.egnas", "report.html"}
FILES |= {"request.json", ".weights", ".egnas.lock"}


def search(out, nodes=NODES, **options):
    options = {"label": "topic", "split_column": "part", "workers": 2, **QUICK, **options}
    return egnas.search(nodes=nodes, edges=EDGES, out=out, **options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return search(tmp_path_factory.mktemp("search") / "run")


def test_the_folder_holds_the_results_and_no_scratch_files(run):
    assert {path.name for path in run.folder.iterdir()} == FILES
    assert len(list((run.folder / ".weights").iterdir())) <= QUICK["population"] + 5
    summary, records = json.loads((run.folder / "summary.json").read_text()), journal(run.folder)
    assert [record["id"] for record in records] == list(range(12))
    assert any(all(record["inherited"]) for record in records)
    assert (summary["format"], summary["nodes"], summary["trials"]) == (2, 120, 12)
    assert summary["epochs"] == sum(record["epochs"] for record in records)
    assert summary["genome"] == records[summary["best_trial"]]["genome"]
    assert summary["validation"] == max(record["score"] for record in records)
    assert summary["test_interval"][0] <= summary["test"] <= summary["test_interval"][1]
    assert summary["test"] > summary["baselines"]["majority"]["test"] + 0.2
    assert summary["baselines"]["no_graph"]["test"] > summary["baselines"]["majority"]["test"]


def test_the_leaderboard_starts_with_the_winner(run):
    assert run.leaderboard["id"][0] == run.summary["best_trial"]
    assert run.leaderboard["score"].is_monotonic_decreasing


def test_predictions_keep_the_users_ids_and_are_defused_only_in_the_file(run):
    written = pd.read_csv(run.folder / "predictions.csv", dtype={"id": str})
    assert written["id"].tolist() == run.predictions["id"].tolist() == NODES["id"].tolist()
    assert written["split"].tolist() == NODES["part"].fillna("unlabelled").tolist()
    assert set(run.predictions["prediction"]) == set(TOPICS)
    assert set(written["prediction"]) == {"art", "'=sum(a1)", "sport"}
    np.testing.assert_allclose(written[[f"p_{topic}" for topic in TOPICS]].sum(axis=1), 1, 1e-5)


def test_the_saved_model_reproduces_the_recorded_scores(run):
    predictions = egnas.load(run.folder / "model.egnas").predict(nodes=NODES, edges=EDGES)
    assert predictions.equals(run.predictions.drop(columns="split"))
    assert accuracy(predictions, NODES, "validation") == run.summary["validation"]
    assert accuracy(predictions, NODES, "test") == run.summary["test"]


def test_one_worker_gives_what_two_give(run, tmp_path):
    alone = search(tmp_path, workers=1)
    assert without_clock(journal(tmp_path)) == without_clock(journal(run.folder))
    for name in ("model.egnas", "predictions.csv"):
        assert (alone.folder / name).read_bytes() == (run.folder / name).read_bytes()


def test_scrambled_test_labels_change_nothing_but_the_test_score(run, tmp_path):
    nodes, is_test = NODES.copy(), NODES["part"] == "test"
    nodes.loc[is_test, "topic"] = np.random.default_rng(0).choice([*TOPICS, "new"], is_test.sum())
    scrambled = search(tmp_path, nodes)
    assert without_clock(journal(tmp_path)) == without_clock(journal(run.folder))
    for name in ("model.egnas", "predictions.csv"):
        assert (tmp_path / name).read_bytes() == (run.folder / name).read_bytes()
    assert scrambled.summary["test"] < run.summary["test"]


def test_a_single_new_node_is_scored(run):
    node = pd.DataFrame({"colour": ["mauve"], "width": [0.1], "id": ["new"], "height": [2.0]})
    scored = run.model.predict(nodes=node, edges=EDGES[:0], anyway=True)
    assert scored["id"].tolist() == ["new"]
    assert scored.filter(regex="^p_").sum(axis=1)[0] == pytest.approx(1)


def test_a_candidate_that_diverges_is_recorded_and_never_wins(tmp_path):
    genes = {**QUICK["genes"], "learning_rate": [0.01, 1e30], "activation": ["linear"]}
    run = search(tmp_path, genes=genes, population=8, generations=1)
    failed = run.leaderboard[run.leaderboard["status"] == "failed"]
    assert 0 < len(failed) < len(run.leaderboard) == 16
    assert failed["error"].str.contains("diverged").all()
    assert run.summary["genome"]["learning_rate"] == 0.01


def test_a_search_whose_every_candidate_fails_says_why(tmp_path):
    with pytest.raises(egnas.EgnasError, match=r"all 2 candidates failed \(diverged"):
        search(tmp_path, genes={"learning_rate": [1e30], "activation": ["linear"]}, trials=2)


def test_the_time_limit_cuts_a_training_short_and_delivers_it(tmp_path, monkeypatch):
    # On a busy machine, starting the workers can outlast the usual grace.
    monkeypatch.setattr("egnas.pipeline.budget.GRACE_SECONDS", 120)
    run = search(tmp_path, strategy="egnas", epochs=10**9, time="2s")
    assert set(run.leaderboard["status"]) == {"stopped"}
    assert accuracy(run.predictions, NODES, "validation") == run.summary["validation"]


def test_several_labels_without_features_or_test_nodes(tmp_path):
    nodes = NODES[["id", "topic", "part"]].replace({"test": "train", "art": "art|sport"})
    run = search(tmp_path, nodes, multi_label=True, generations=0)
    assert (run.summary["metric"], run.summary["test"]) == ("micro-f1", None)
    assert run.summary["test_interval"] is run.summary["baselines"]["no_graph"] is None
    assert run.summary["confusion"]["on"] == "validation"
    assert {path.name for path in tmp_path.iterdir()} == FILES


def test_one_positive_to_400_negatives_is_still_found(tmp_path):
    random, count = np.random.default_rng(0), 8020
    positive = np.arange(count) % 401 == 0
    nodes = pd.DataFrame(random.normal(size=(count, 2)) + 3 * positive[:, None], columns=["a", "b"])
    nodes["fraud"] = np.where(positive, "yes", "no")
    edges = pd.DataFrame({"source": np.arange(count - 401), "target": np.arange(401, count)})
    run = egnas.search(nodes=nodes, edges=edges, label="fraud", out=tmp_path, **QUICK)
    flagged = run.predictions["prediction"] == "yes"
    assert flagged[positive].mean() > 0.7
    assert flagged[~positive].mean() < 0.1


@pytest.mark.parametrize("options", [{"label": "absent"}, {"pairs": 99}, {"device": "abacus"}])
def test_bad_input_leaves_no_folder(tmp_path, options):
    with pytest.raises(egnas.InputError):
        search(tmp_path / "new" / "run", **options)
    assert list(tmp_path.iterdir()) == []


def test_a_run_is_never_overwritten(run):
    before = journal(run.folder)
    with pytest.raises(egnas.InputError, match="already holds a run"):
        search(run.folder)
    assert journal(run.folder) == before


def test_compiling_does_not_count_against_the_time(monkeypatch):
    budget = Budget(seconds=60)
    clock = iter([1000.0, 1040.0])
    monkeypatch.setattr(preparation, "time", SimpleNamespace(monotonic=clock.__next__))
    deadline = budget.deadline
    preparation.load_and_prepare(read_request("digits", {}), Progress(), budget)
    assert budget.deadline == pytest.approx(deadline + 40)
