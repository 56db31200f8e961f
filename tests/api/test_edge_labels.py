"""Labels on edges: what an edge may know of the others, and whole searches."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from link_cases import QUICK, ratings
from search_cases import journal, without_clock

import egnas
from egnas.core.incidence import WAYS, Incidence
from egnas.core.space import Space
from egnas.data import DataOptions, load
from egnas.estimators import profile_of
from egnas.estimators.table.history import WINDOWS, history
from egnas.strategies.family import Family
from egnas.strategies.settings import StrategySettings

RATINGS = ratings()
ASKED = RATINGS.assign(negative=RATINGS["negative"].where(RATINGS.index < 800))
OPTIONS = {"edge_label": "negative", "directed": True, "metric": "roc-auc", **QUICK, "trials": 4}


@given(st.integers(0, 999), st.booleans())
def test_the_history_is_that_of_a_plain_loop(seed, is_timed):
    random = np.random.default_rng(seed)
    ends, times = random.integers(-1, 4, (40, 2)), random.integers(12, size=40).astype(float)
    marks, groups = (random.random((40, 1)) < 0.7).astype("f4"), random.integers(4, size=40)
    values = marks * random.integers(-2, 3, (40, 1)).astype("f4")
    edges = Incidence(ends, times, times + 0.5) if is_timed else Incidence(ends)
    windows = WINDOWS[: 4 if is_timed else 1]
    found = history(edges, marks, values, groups, len(windows), np.arange(40)).reshape(40, WAYS, -1)
    order = np.argsort(times, kind="stable")
    for row, (source, target) in enumerate(ends):
        is_seen = (times < times[row] if is_timed else groups != groups[row]) & (marks[:, 0] > 0)
        ways = [(ends[:, side] == own) & (own >= 0) for side in (0, 1) for own in (source, target)]
        ways += [
            (ends == pair).all(1) & (min(pair) >= 0)
            for pair in ((source, target), (target, source))
        ]
        for way, own in zip(ways, found[row], strict=True):
            seen = values[order[(way & is_seen)[order]], 0]
            means = [seen[-count:].sum() / (len(seen[-count:]) + 1) for count in windows]
            np.testing.assert_allclose([own[0], *own[2:]], [np.log1p(len(seen)), *means], atol=1e-5)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return egnas.search(edges=ASKED, out=tmp_path_factory.mktemp("run"), **OPTIONS)


def test_earlier_ratings_tell_a_later_one(run):
    table = run.predictions
    assert [*table] == ["source", "target", "as_of", "split", "prediction", "p_0", "p_1"]
    np.testing.assert_array_equal(table[["source", "target"]], RATINGS[["rater", "ratee"]])
    assert table["split"].drop_duplicates().tolist() == [
        "train",
        "validation",
        "test",
        "unlabelled",
    ]
    assert run.summary["test"] > 0.85
    assert ((table["p_1"] > 0.5) == (table["target"] % 4 == 0))[800:].mean() > 0.95
    scored = egnas.load(run.folder / "model.egnas").predict(edges=ASKED, quiet=True)
    np.testing.assert_allclose(scored["p_1"][800:], table["p_1"][800:], atol=1e-5)


@pytest.mark.parametrize("row", [300, 700])
def test_neither_its_own_label_nor_a_later_row_reaches_an_edge(run, row):
    is_later = RATINGS["date"] >= RATINGS["date"][row]
    flipped = RATINGS.assign(negative=RATINGS["negative"] ^ is_later)
    whole, *others = (
        run.model.predict(edges=e, quiet=True)["p_1"]
        for e in (RATINGS, flipped, RATINGS[: row + 1])
    )
    for each in others:
        np.testing.assert_array_equal(each[: row + 1], whole[: row + 1])
    assert not np.array_equal(others[0], whole)


def test_workers_a_resume_and_the_test_labels_change_no_trial(run, tmp_path):
    flipped = ASKED["negative"].mask(run.predictions["split"] == "test", 1 - ASKED["negative"])
    egnas.search(
        edges=ASKED.assign(negative=flipped),
        out=tmp_path,
        **{**OPTIONS, "trials": 2, "workers": 2, "refit": False},
    )
    egnas.resume(tmp_path, edges=ASKED.assign(negative=flipped), trials=4, quiet=True)
    assert without_clock(journal(tmp_path)) == without_clock(journal(run.folder))


def test_the_history_is_read_however_short_the_time():
    dataset = load(None, DataOptions(edges=RATINGS, edge_label="negative"))
    profile = profile_of(dataset.with_aggregates(0, 0, 1)[0].problem)
    family = Family(Space.of_table("trees"), StrategySettings(time=0.001), profile)
    assert [(each.label_input, each.edge_history) for each in family.founders] == [(True, 4)]


def test_without_times_an_edge_listed_both_ways_does_not_tell_its_own_label(tmp_path):
    edges = ratings(500, traders=200).drop(columns=["date", "amount"])
    edges["negative"] = np.random.default_rng(1).integers(2, size=len(edges))
    both = pd.concat(
        [edges, edges.rename(columns={"rater": "ratee", "ratee": "rater"})], ignore_index=True
    )
    run = egnas.search(edges=both, out=tmp_path, **{**OPTIONS, "directed": False, "refit": False})
    np.testing.assert_array_equal(*np.split(run.predictions["split"].to_numpy(), 2))
    assert max(run.summary["test"], run.summary["validation"]) < 0.68


def test_numbers_on_edges_come_from_the_columns_of_both_ends(tmp_path):
    nodes = pd.DataFrame({"id": range(40), "size": np.random.default_rng(1).normal(size=40)})
    edges = RATINGS[["rater", "ratee"]].astype("Int64")
    edges["weight"] = (
        nodes["size"].to_numpy()[edges["rater"]] - nodes["size"].to_numpy()[edges["ratee"]]
    )
    edges.loc[5, "ratee"] = None
    run = egnas.search(
        nodes=nodes,
        edges=edges,
        edge_label="weight",
        directed=True,
        out=tmp_path,
        **{**QUICK, "trials": 3, "epochs": 30},
    )
    assert run.summary["test"] > 0.9
    pd.testing.assert_series_equal(run.predictions["target"], edges["ratee"], check_names=False)
    scored = run.model.predict(nodes=nodes, edges=edges.drop(columns="weight"), quiet=True)
    assert np.corrcoef(scored["prediction"], edges["weight"])[0, 1] > 0.9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edge_label": "good"}, "no column 'good'"),
        (
            {"edges": RATINGS.assign(date=RATINGS["date"].mask(RATINGS.index == 7))},
            "row 7.*no time",
        ),
        ({"label": "amount"}, "--label does not apply"),
        (
            {
                "edges": RATINGS.assign(seen=RATINGS["date"], date=None, sent=RATINGS["date"]).drop(
                    columns="date"
                )
            },
            "--event-time",
        ),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(egnas.InputError, match=message):
        load(None, DataOptions(**{"edges": RATINGS, "edge_label": "negative", **options}))
