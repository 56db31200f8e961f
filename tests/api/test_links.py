"""Whole searches for links, and what their models answer."""

import numpy as np
import pandas as pd
import pytest
from link_cases import QUICK, as_sets, towns, viewings
from search_cases import QUICK as PAPERS
from search_cases import journal, without_clock
from sklearn.metrics import roc_auc_score

import egnas
from egnas.api.predict import predict_to_file
from egnas.backends.cpu.kernels.ahead import declared_variants
from egnas.cli.display import describe_run
from egnas.model import partners
from egnas.pipeline.progress import Progress

NODES, EDGES = towns()
DATA = {"nodes": NODES, "edges": EDGES}
ALL = pd.merge(NODES["id"].rename("source"), NODES["id"].rename("target"), how="cross")
NEW = ALL[(ALL["source"] != ALL["target"]) & ~ALL.apply(frozenset, axis=1).isin(as_sets(EDGES))]


def search(out, **options):
    return egnas.search(task="links", out=out, **{**QUICK, **options})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return search(tmp_path_factory.mktemp("run"), **DATA, metric="hits@5", folds=2)


def test_the_scores_are_those_of_the_predictions_and_beat_the_baseline(run):
    summary, test = run.summary, run.predictions.query("split == 'test'")
    assert [*run.predictions] == ["source", "target", "split", "linked", "score"]
    edges, others = (test["score"][test["linked"] == each] for each in (1, 0))
    assert summary["test"] == pytest.approx((edges > others.nlargest(5).min()).mean())
    found = summary["against_random"]["metrics"]["roc-auc"]
    assert found["model"] == pytest.approx(roc_auc_score(test["linked"], test["score"]))
    assert found["model"] > max(found["adamic_adar"], 0.9)
    assert 0.1 < summary["among_candidates"]["metrics"]["mrr"]["adamic_adar"] < 1
    assert {each["genome"]["estimator"] for each in run.trials} == {"trees", "perceptron", "pairs"}
    assert all(member["refit"] for member in summary["members"])
    assert "Among plausible candidates" in (run.folder / "report.html").read_text()
    assert "Adamic-Adar" in describe_run(summary, run.folder)
    declared = {(id(kernel), signature) for kernel, signature in declared_variants()}
    assert {(id(k), each) for k, _ in declared_variants() for each in k.signatures} <= declared


def test_a_pairs_score_owes_nothing_to_the_order_or_the_other_pairs(run):
    pairs = pd.concat([NEW.sample(60, random_state=0), EDGES[:20], ALL[:1]], ignore_index=True)
    scored = egnas.load(run.folder / "model.egnas").predict(**DATA, pairs=pairs)
    pd.testing.assert_frame_equal(scored[["source", "target"]], pairs)
    assert scored["score"][60:80].min() > scored["score"][:60].median() > scored["score"][80]
    turned = pairs[::-2].set_axis(["b", "a"], axis=1)[["a", "b"]]
    np.testing.assert_allclose(
        run.model.predict(**DATA, pairs=turned)["score"], scored["score"][::-2], atol=1e-5
    )


def test_the_top_are_the_best_new_pairs(run, monkeypatch):
    monkeypatch.setattr(partners, "PART", 60)
    top, every = (run.model.predict(**DATA, **each) for each in ({"top": 5}, {"pairs": NEW}))
    assert [*top] == ["source", "target", "rank", "score"]
    assert top["source"].tolist() == NODES["id"].repeat(5).tolist()
    assert top["rank"].tolist() == [1, 2, 3, 4, 5] * len(NODES)
    both = top.merge(every, on=["source", "target"])
    np.testing.assert_allclose(both["score_x"], both["score_y"], atol=1e-5)
    best = every.sort_values("score").groupby("source").tail(5)
    assert len(both) == len(top) and len(top.merge(best, on=["source", "target"])) >= 0.97 * len(
        top
    )
    assert len(run.model.predict(**DATA, top=1000)) == len(NEW)


def test_workers_and_a_resume_change_nothing(run, tmp_path):
    search(tmp_path, **DATA, metric="hits@5", folds=2, trials=3, workers=2)
    resumed = egnas.resume(tmp_path, **DATA, trials=6, quiet=True)
    assert without_clock(journal(tmp_path)) == without_clock(journal(run.folder))
    assert (tmp_path / "model.egnas").read_bytes() == (run.folder / "model.egnas").read_bytes()
    pd.testing.assert_frame_equal(resumed.predictions, run.predictions)
    with pytest.raises(egnas.InputError, match="edges"):
        egnas.resume(tmp_path, nodes=NODES, edges=EDGES[5:], quiet=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either `pairs`"),
        ({"top": 0}, "from 1 to"),
        (
            {"pairs": EDGES[:3].replace("n0", "N0")},
            r"row 0, column 'source': 'N0' is no node.*2 more.*'n0'",
        ),
        ({"pairs": EDGES[:3].replace("n0", None)}, "blank"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(run, options, message):
    with pytest.raises(egnas.InputError, match=message):
        run.model.predict(**DATA, **options)


def test_scored_pairs_replace_no_file_as_a_users_own_may_look_the_same(run, tmp_path):
    def write(name, **question):
        predict_to_file(
            run.folder,
            None,
            {name: tmp_path / f"{name}.csv" for name in DATA} | question,
            tmp_path / name,
            Progress(),
        )

    for name, table in {
        **DATA,
        "pairs": NEW[:9],
        "own": EDGES.assign(rank=1, score=0.12345678),
    }.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    write("out.csv", top=1)
    assert len(pd.read_csv(tmp_path / "out.csv")) == len(NODES)
    for name, message in (("own.csv", "predictions"), ("pairs.csv", "one of the inputs")):
        with pytest.raises(egnas.InputError, match=message):
            write(name, pairs=tmp_path / "pairs.csv")


def test_users_get_films_by_the_ids_that_they_were_given(tmp_path):
    seen = viewings()
    model = search(tmp_path, edges=seen, trials=3, epochs=20, refit=False).model
    top = model.predict(edges=seen, top=2, quiet=True)
    assert {*top["source"]} == {*seen["user_id"]}
    assert top.merge(seen, left_on=["source", "target"], right_on=[*seen]).empty
    assert ((top["source"] - top["target"]) % 3 == 0).mean() > 0.95
    asked = top.rename(columns={"source": "user_id", "target": "movie_id"})[["movie_id", "user_id"]]
    np.testing.assert_allclose(
        model.predict(edges=seen, pairs=asked, quiet=True)["score"], top["score"], atol=1e-5
    )


def test_a_directed_graph_with_times_proposes_answers_to_edges(tmp_path):
    edges = EDGES.assign(step=np.random.default_rng(0).permutation(len(EDGES)))
    run = search(tmp_path, edges=edges, directed=True, event_time="step", trials=3)
    assert run.summary["data"]["held_out"] == "the latest"
    top = run.model.predict(edges=edges, top=3)
    assert top.merge(EDGES).empty
    assert len(top.merge(EDGES.set_axis(["target", "source"], axis=1))) > 30


@pytest.mark.parametrize("strategy", ["egnas", "gat", "graphnas", "sane", "dss"])
def test_the_papers_strategies_get_a_plain_head(strategy, tmp_path):
    data = {"edges": EDGES} if strategy in ("egnas", "sane", "dss") else DATA
    own = (
        {"genes": {**PAPERS["genes"], "activation": ["tanh"]}, "trials": 6}
        if strategy == "egnas"
        else {"trials": 2}
    )
    run = search(
        tmp_path,
        **data,
        strategy=strategy,
        layers=1 if strategy in ("sane", "dss") else 2,
        refit=False,
        **own,
    )
    genomes = [each["genome"] for each in run.trials if each["score"]]
    assert len(genomes) == own["trials"]
    assert all(each["estimator"] == "pairs" and "head" not in each for each in genomes)
    assert run.summary["validation"] == pytest.approx(
        max(each["score"] for each in run.trials), abs=0.002
    )
    held = run.predictions.query("split == 'test'")
    rest = EDGES[~EDGES.apply(frozenset, axis=1).isin(as_sets(held))]
    scored = run.model.predict(
        **{**data, "nodes": NODES[[*data.get("nodes", ["id"])]], "edges": rest},
        pairs=held[["source", "target"]],
        quiet=True,
    )
    assert np.corrcoef(scored["score"], held["score"])[0, 1] > 0.999
