"""Searches on a split that egnas makes: folds, the refit, and the early end."""

from dataclasses import replace

import numpy as np
import pytest
from search_cases import journal, planted, without_clock

import egnas
from egnas.core.job import Result, fits_of
from egnas.data import loading
from egnas.pipeline import convergence, refit

TRUTH, EDGES = planted(400)
IS_BLANK = TRUTH.index % 4 == 0
NODES = TRUTH.assign(label=TRUTH["label"].mask(IS_BLANK))
PARTS = np.array(["test", "train", "train", "validation", "train"])[NODES.index % 5]


def search(out, nodes=NODES, **options):
    options = {"trials": 12, "epochs": 25, "workers": 1, "quiet": True, **options}
    return egnas.search(nodes=nodes, edges=EDGES, out=out, **options)


def answers(table):
    return table.drop(columns="split", errors="ignore")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return search(tmp_path_factory.mktemp("run"))


@pytest.fixture(scope="module")
def unrefit(tmp_path_factory):
    return search(tmp_path_factory.mktemp("run"), refit=False, workers=2)


def test_every_estimator_is_scored_out_of_fold(run):
    estimators = {trial["genome"].get("estimator", "network") for trial in run.trials}
    assert estimators == {"trees", "perceptron", "network"}
    assert run.summary["settings"]["folds"] == 4
    pooled = run.predictions["split"].isin(["train", "validation"])
    right = run.predictions["prediction"] == NODES["label"]
    assert right[pooled].mean() == run.summary["out_of_fold"] > 0.7


def test_only_unlabelled_rows_get_the_answers_of_the_refit(run, unrefit):
    assert without_clock(journal(run.folder)) == without_clock(journal(unrefit.folder))
    assert all(member["refit"] for member in run.summary["members"])
    assert all(len(fits_of(member.weights)) == 4 for member in unrefit.model.members)
    assert run.summary["test"] == unrefit.summary["test"]
    before, after = (each.predictions.filter(regex="^p_") for each in (unrefit, run))
    np.testing.assert_allclose(before[~IS_BLANK], after[~IS_BLANK], atol=1e-5)
    assert not np.allclose(before[IS_BLANK], after[IS_BLANK], atol=1e-2)
    delivered = egnas.load(run.folder / "model.egnas").predict(nodes=NODES, edges=EDGES)
    assert delivered[IS_BLANK].equals(answers(run.predictions)[IS_BLANK])


def test_scrambled_test_labels_change_only_the_test_score_and_the_refit(run, tmp_path, monkeypatch):
    def scrambled(*arguments):
        dataset = load(*arguments)
        labels = np.random.default_rng(0).integers(-1, 3, len(dataset.holdout.labels))
        return replace(dataset, holdout=replace(dataset.holdout, labels=labels))

    load = loading._load
    monkeypatch.setattr(loading, "_load", scrambled)
    other = search(tmp_path)
    assert without_clock(journal(other.folder)) == without_clock(journal(run.folder))
    assert other.model.ensembles == run.model.ensembles
    assert other.predictions[~IS_BLANK].equals(run.predictions[~IS_BLANK])
    assert not other.predictions[IS_BLANK].equals(run.predictions[IS_BLANK])
    assert other.summary["test"] < 0.5 < run.summary["test"]


def test_a_resumed_run_delivers_what_a_whole_one_does(run, tmp_path):
    search(tmp_path, trials=7, refit=False)
    for weights in (tmp_path / ".weights").iterdir():
        weights.unlink()
    egnas.resume(tmp_path, nodes=NODES, edges=EDGES, trials=12, refit=True, quiet=True)
    for name in ("model.egnas", "predictions.csv"):
        assert (tmp_path / name).read_bytes() == (run.folder / name).read_bytes()


@pytest.mark.parametrize("estimator", ["trees", "perceptron", "network"])
def test_each_estimator_refits_and_runs_in_torch(estimator, tmp_path):
    genes = {"estimator": [estimator], "label_input": [True], "positional": [True]}
    run = search(tmp_path, trials=2, genes=genes)
    assert {member["estimator"] for member in run.summary["members"]} == {estimator}
    assert (run.predictions["prediction"] == TRUTH["label"])[IS_BLANK].mean() > 0.65
    data, table = (
        run.model.encode(nodes=NODES, edges=EDGES),
        run.model.predict(nodes=NODES, edges=EDGES),
    )
    logits = run.model.to_torch()(data.x, data.edge_index, data.edge_weight).detach()
    np.testing.assert_allclose(logits.softmax(1), table.filter(regex="^p_"), atol=1e-4)


def test_members_that_the_time_leaves_unrefit_still_read_all_labels(run, tmp_path, monkeypatch):
    monkeypatch.setattr(refit, "_in_time", lambda *_: [])
    late = search(tmp_path)
    assert not any(member["refit"] for member in late.summary["members"])
    gaps = (late.predictions.filter(regex="^p_") - run.predictions.filter(regex="^p_"))[IS_BLANK]
    assert 0 < gaps.abs().to_numpy().mean() < 0.05


def test_a_given_split_is_respected(tmp_path):
    given = {"nodes": NODES.assign(part=PARTS), "split_column": "part", "trials": 2}
    settings = search(tmp_path / "a", **given).summary["settings"]
    assert (settings["folds"], settings["refit"]) == (1, False)
    with pytest.raises(egnas.InputError, match="names its validation nodes"):
        search(tmp_path / "b", **given, folds=3)
    given["nodes"] = NODES.assign(part=np.where(PARTS == "test", "test", "train"))
    settings = search(tmp_path / "c", **given).summary["settings"]
    assert (settings["folds"], settings["refit"]) == (5, False)


def test_labels_without_any_signal_score_as_chance_out_of_fold(tmp_path):
    nodes = NODES.assign(label=np.random.default_rng(0).normal(size=len(NODES)))
    assert search(tmp_path, nodes).summary["out_of_fold"] < 0.05


@pytest.mark.parametrize("gain, is_reached", [(0, True), (1e-6, True), (1e-4, False)])
def test_convergence_takes_many_trials_that_gain_next_to_nothing(gain, is_reached):
    watch = convergence.Convergence()
    for trial in range(convergence.FEWEST_TRIALS):
        assert not watch.is_reached
        watch.add(Result(trial, "ok", blend_loss=0.5 - gain * trial))
    assert watch.is_reached == is_reached


def test_a_search_that_has_converged_says_so_and_delivers(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(convergence, "FEWEST_TRIALS", 4)
    monkeypatch.setattr(convergence, "LEAST_GAIN", 1)
    run = search(tmp_path, trials=None, time="1h", quiet=False)
    assert run.summary["converged"] and run.summary["trials"] < 8
    assert "has converged" in capsys.readouterr().err


def test_without_openmp_the_search_says_so_and_goes_on(tmp_path, monkeypatch, capsys):
    # Workers search the same path.
    (tmp_path / "lightgbm.py").write_text("raise OSError('libgomp.so.1: no such file')")
    monkeypatch.syspath_prepend(tmp_path)
    run = search(tmp_path / "run", trials=6, quiet=False)
    assert capsys.readouterr().err.count("left out: trees, as LightGBM finds no OpenMP") == 1
    assert "trees" not in {member["estimator"] for member in run.summary["members"]}


def test_a_model_that_was_refit_on_a_given_split_reads_the_labels_of_every_part(tmp_path):
    nodes = NODES.assign(part=PARTS)
    run = search(tmp_path, nodes, split_column="part", refit=True, trials=3)
    delivered = egnas.load(tmp_path / "model.egnas").predict(nodes=nodes, edges=EDGES)
    assert "labels" in run.summary["needs"]
    assert delivered[IS_BLANK].equals(answers(run.predictions)[IS_BLANK])


@pytest.mark.parametrize("estimator", ["trees", "perceptron"])
def test_a_table_keeps_within_max_parameters(estimator, tmp_path):
    run = search(tmp_path, genes={"estimator": [estimator]}, max_parameters=900, trials=3)
    assert max(run.summary["parameters"], run.leaderboard["parameters"].max()) <= 900


@pytest.mark.parametrize("estimator", ["trees", "perceptron"])
def test_rounding_in_a_small_featureless_graph_moves_no_answer(estimator, tmp_path):
    nodes, edges = planted(36)
    data, genes = {"edges": edges, "quiet": True}, {"estimator": [estimator], "ranks": [True]}
    nodes = nodes[["id", "label"]]
    model = egnas.search(nodes=nodes, **data, out=tmp_path, genes=genes, trials=3, epochs=20).model
    first, second = (model.predict_proba(nodes=each, **data) for each in (nodes, nodes[::-1]))
    np.testing.assert_allclose(first, second[::-1], atol=2e-3)
