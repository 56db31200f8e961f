"""Whole searches with the default strategy and the wide space."""

from concurrent.futures import Future

import numpy as np
import pytest
from search_cases import QUICK_AUTO, TOPICS, accuracy, journal, tables, without_clock

import egnas
from egnas.core.profile import Profile
from egnas.executors.local import LocalExecutor
from egnas.pipeline.budget import Budget
from egnas.pipeline.limits import ModelLimits

NODES, EDGES = tables()
# Half of the edges are random, so that no network is perfect and an ensemble has a use.
EDGES.loc[::2, "target"] = np.random.default_rng(0).choice(NODES["id"], len(EDGES) // 2)


def search(out, nodes=NODES, **options):
    options = {"label": "topic", "split_column": "part", "workers": 1, **QUICK_AUTO, **options}
    return egnas.search(nodes=nodes, edges=EDGES, out=out, **options)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return search(tmp_path_factory.mktemp("auto") / "run")


def assert_same(first, second):
    assert without_clock(journal(first.folder)) == without_clock(journal(second.folder))
    for name in ("model.egnas", "predictions.csv"):
        assert (first.folder / name).read_bytes() == (second.folder / name).read_bytes()


def assert_the_file_reproduces(run):
    predictions = egnas.load(run.folder / "model.egnas").predict(nodes=NODES, edges=EDGES)
    assert predictions.equals(run.predictions.drop(columns="split"))
    assert accuracy(predictions, NODES, "validation") == run.summary["validation"]
    assert accuracy(predictions, NODES, "test") == run.summary["test"]


def test_it_delivers_an_ensemble_whose_file_reproduces_its_scores(run):
    members = [run.trials[member["trial"]] for member in run.summary["members"]]
    assert len(members) == np.count_nonzero(run.model.ensembles[0].weights) > 1
    assert run.summary["parameters"] == sum(member["parameters"] for member in members)
    assert f"This ensemble of {len(members)}" in (run.folder / "report.html").read_text()
    assert_the_file_reproduces(run)


def test_the_leaderboard_ranks_by_merit_and_starts_with_the_best_single_model(run):
    best = run.leaderboard.iloc[0]
    assert run.leaderboard["merit"].is_monotonic_decreasing
    assert best["id"] == run.summary["best_trial"]
    assert best["score"] == run.summary["best_single"]["validation"] > best["merit"]


def test_two_workers_give_what_one_gives(run, tmp_path):
    assert_same(run, search(tmp_path, workers=2))


def test_scrambled_test_labels_change_nothing_but_the_test_score(run, tmp_path):
    nodes, is_test = NODES.copy(), NODES["part"] == "test"
    nodes.loc[is_test, "topic"] = np.random.default_rng(0).choice([*TOPICS, "new"], is_test.sum())
    scrambled = search(tmp_path, nodes)
    assert_same(run, scrambled)
    assert scrambled.summary["test"] < run.summary["test"]


def test_a_single_model_that_reads_labels_reproduces_its_trials_score(tmp_path):
    run = search(tmp_path, single=True, trials=5, genes={"label_input": [True]})
    (member,) = run.model.members
    assert member.genome.label_input
    assert (
        run.summary["best_single"]["validation"] == run.trials[run.summary["best_trial"]]["score"]
    )
    assert [each["needs"] for each in run.summary["fallbacks"]] == [[]]
    assert_the_file_reproduces(run)


@pytest.mark.parametrize("strategy", ["auto", "egnas", "random"])
def test_the_whole_model_keeps_within_max_parameters(tmp_path, strategy):
    genes = {"units": [4, 16], "heads": [1], "depth": [0, 1, 2], "aggregation": ["sum", "max"]}
    wide = {"space": "wide", "genes": genes, "mutation": 1, "trials": 12}
    run = search(tmp_path, strategy=strategy, max_parameters=1000, **wide)
    assert run.summary["parameters"] <= 1000
    assert (run.leaderboard["parameters"].max() <= 1000) == (strategy == "auto")
    assert_the_file_reproduces(run)


def test_the_papers_strategies_say_when_no_candidate_is_small_enough(tmp_path):
    with pytest.raises(egnas.InputError, match=r"smallest candidate has .* raise `max_param"):
        search(tmp_path, strategy="random", max_parameters=5, trials=1, epochs=1)


def test_a_latency_that_no_candidate_meets_names_the_quickest(tmp_path, monkeypatch):
    def by_width(limits, member, known, nodes):
        return None, member.genome.layers[0].units

    monkeypatch.setattr(ModelLimits, "_timed", by_width)
    with pytest.raises(egnas.InputError, match="quickest candidate takes 8 ms; raise `max_lat"):
        search(tmp_path, max_latency=5, trials=2, epochs=1, genes={"units": [8], "heads": [1]})


def test_a_baseline_whose_epochs_would_eat_the_time_is_left_out(tmp_path, monkeypatch):
    monkeypatch.setattr(Profile, "epoch_seconds", lambda *_: 7200)
    run = search(tmp_path, time="1h", trials=1)
    assert run.summary["baselines"]["no_graph"] is None
    assert_the_file_reproduces(run)


def test_a_time_too_short_for_one_epoch_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(LocalExecutor, "submit", lambda *_: Future())
    monkeypatch.setattr(Budget, "waits", lambda *_, has_model: False)
    with pytest.raises(egnas.InputError, match="too short to train any model; raise `time`"):
        search(tmp_path, time="1h")
    assert not (tmp_path / "model.egnas").exists()
