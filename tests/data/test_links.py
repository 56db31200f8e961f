"""From edges to the pairs that a search learns from."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from link_cases import as_sets, loaded, towns, viewings
from sklearn.metrics import roc_auc_score

from egnas.core.errors import InputError
from egnas.core.pairs import pair_keys
from egnas.core.problem import Labelled
from egnas.data import DataOptions, load
from egnas.data.links import paths, splits
from egnas.data.links.loading import dealt_anew
from egnas.data.read.pairs import read_pairs
from egnas.data.read.sources import read_graph
from egnas.tasks.links import CANDIDATE, EDGE, FURTHER, RANDOM

NODES, EDGES = towns()
DATED = EDGES.assign(
    date=pd.Timestamp("2024-01-01")
    + pd.to_timedelta(np.random.default_rng(0).permutation(len(EDGES)), "D")
)


def examples(dataset):
    problem = dataset.problem
    every = Labelled.joined([problem.train, problem.validation, dataset.holdout])
    table = pd.DataFrame(dataset.ids[problem.graph.ends], columns=["source", "target"])
    return table.assign(split=dataset.split, kind=every.labels["kind"][np.argsort(every.nodes)])


def edges_of(dataset, part):
    return examples(dataset).query(f"split == '{part}' and kind == {EDGE}")


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("edges", [EDGES, DATED], ids=["random", "by time"])
def test_no_pair_is_on_an_edge_of_the_graph_that_describes_it(edges, directed):
    dataset = loaded(nodes=NODES, edges=edges, directed=directed)
    graphs = [
        dataset.problem.graph,
        *([] if edges is DATED else [dealt_anew(dataset, 0, 1, 0).graph]),
    ]
    for graph in graphs:
        for group in np.unique(graph.groups):
            visible, own = graph.known.visible(graph.known.hidden[group]), graph.groups == group
            assert not np.isin(pair_keys(graph.ends[own]), pair_keys(visible)).any()
            again = dataset.encoding.pairing.described(
                replace(graph.known, ends=visible, groups=np.zeros(len(visible), "i1")),
                graph.ends[own],
                np.zeros(own.sum(), int),
                1,
            )
            np.testing.assert_array_equal(again.features, graph.features[own])
    assert len(graphs[-1].known.ends) == dataset.summary.edges or edges is DATED
    assert (
        not as_sets(edges_of(dataset, "test"))
        & as_sets(pd.DataFrame(dataset.ids[graphs[0].known.ends]))
        or edges is DATED
    )


def test_each_part_has_as_many_scored_non_edges_and_the_tests_are_true():
    table = examples(loaded(edges=EDGES))
    counts = pd.crosstab(table["split"], table["kind"])
    assert (counts[EDGE] == counts[RANDOM]).all()
    assert (counts[FURTHER] > counts[EDGE]).all()
    assert (counts[EDGE] / len(as_sets(EDGES))).round(1).to_dict() == {
        "train": 0.8,
        "validation": 0.1,
        "test": 0.1,
    }
    assert as_sets(table.query(f"kind == {EDGE}")) == as_sets(EDGES)
    assert not as_sets(table.query(f"split == 'test' and kind != {EDGE}")) & as_sets(EDGES)
    assert (table.query(f"kind == {CANDIDATE}")["split"] == "test").all()


def test_other_test_edges_change_nothing_that_a_search_sees():
    links = EDGES[~EDGES.apply(frozenset, axis=1).duplicated()]
    given = links.assign(split=np.resize(["train"] * 7 + ["validation", "test", ""], len(links)))
    other = given.copy()
    other.loc[other["split"] == "test", "target"] = "n0"
    other = other[
        ~other.iloc[:, :2].apply(frozenset, axis=1).duplicated(False) | (other["split"] != "test")
    ]
    one, two = (loaded(nodes=NODES, edges=each).problem for each in (given, other))
    np.testing.assert_array_equal(one.graph.known.ends, two.graph.known.ends)
    for part in ("train", "validation"):
        rows = [getattr(each, part).nodes for each in (one, two)]
        np.testing.assert_array_equal(one.graph.features[rows[0]], two.graph.features[rows[1]])
    assert as_sets(edges_of(loaded(edges=given), "validation")) == as_sets(
        given.query("split == 'validation'")
    )
    assert one.graph.known.hidden[2:, splits.VALIDATION_GROUP].all()


@settings(max_examples=4)
@given(st.integers(0, 99))
def test_the_order_of_rows_and_of_ends_changes_no_feature(seed):
    turned = EDGES.sample(frac=1, random_state=seed).rename(
        columns={"source": "target", "target": "source"}
    )
    one, two = (
        loaded(nodes=NODES, edges=EDGES),
        loaded(nodes=NODES.sample(frac=1, random_state=seed), edges=turned),
    )
    found = []
    for each in (one, two):
        own = edges_of(each, "test")
        order = np.argsort(["".join(sorted(pair)) for pair in own.iloc[:, :2].to_numpy()])
        found.append(each.problem.graph.features[own.index[order]])
    np.testing.assert_allclose(*found, atol=0.02)


def test_with_times_the_latest_edges_are_held_out_and_each_sees_earlier_ones():
    dataset = loaded(edges=DATED)
    first = DATED.groupby(DATED.iloc[:, :2].apply(lambda pair: "".join(sorted(pair)), axis=1))[
        "date"
    ].min()

    def dates(ends):
        return first[["".join(sorted(pair)) for pair in ends]]

    train, validation, test = (
        dates(edges_of(dataset, part).iloc[:, :2].to_numpy())
        for part in ("train", "validation", "test")
    )
    assert train.max() < validation.min() <= validation.max() < test.min()
    graph, is_edge = dataset.problem.graph, examples(dataset)["kind"] == EDGE
    for group in np.unique(graph.groups):
        seen, asked = (
            graph.known.visible(graph.known.hidden[group]),
            graph.ends[(graph.groups == group) & is_edge],
        )
        assert dates(dataset.ids[seen]).max() < dates(dataset.ids[asked]).min()
    assert loaded(edges=DATED, split_by="random").summary.held_out == "random"


def test_near_non_edges_are_drawn_as_often_as_the_nearness_says():
    """Weighted by it, all drawn non-edges are as near as the random ones."""
    train = loaded(edges=towns(500)[1]).problem.train.labels
    others = train[train["kind"] != EDGE]
    assert np.exp(-others["nearness"]).sum() == pytest.approx(
        2 * (train["kind"] == EDGE).sum(), rel=0.02
    )


def test_no_feature_tells_the_edges_of_a_random_graph():
    ends = pd.DataFrame(
        np.random.default_rng(0).integers(600, size=(3000, 2)), columns=["source", "target"]
    )
    problem = loaded(edges=ends).problem
    train = problem.train.part(problem.train.labels["kind"] <= RANDOM)
    scores = [
        roc_auc_score(train.labels["kind"], each) for each in problem.graph.features[train.nodes].T
    ]
    assert np.abs(np.array(scores) - 0.5).max() < 0.035


def test_a_large_graph_has_few_examples_and_one_view_and_a_hub_is_thinned(monkeypatch):
    monkeypatch.setattr(splits, "MOST_IN_A_GROUP", 5)
    monkeypatch.setattr(paths, "MOST_EDGES", 20)
    edges = pd.concat([EDGES, pd.DataFrame({"source": "n0", "target": NODES["id"]})])
    dataset = loaded(edges=edges)
    known = dataset.problem.graph.known
    assert sum(dataset.summary.split.values()) == 50
    assert len(np.unique(known.hidden[1:], axis=0)) == 1
    assert np.bincount(paths.thinned(known, known.ends).ravel()).max() < 35
    assert dataset.all_edges is None


def two_kinds():
    edges = viewings().set_axis(["source", "target"], axis=1)
    edges["target"] += 1000
    nodes = pd.DataFrame({"id": np.unique(edges)})
    nodes["sort"] = np.where(nodes["id"] > 1000, "Film", np.resize(["user", " USER"], len(nodes)))
    mixed = np.where(np.arange(len(edges))[:, None] % 3, edges, edges.iloc[:, ::-1])
    return nodes, edges, pd.DataFrame(mixed, columns=edges.columns)


@pytest.mark.parametrize("shown_by", ["column", "ends", "colours"])
def test_non_edges_respect_the_kinds(shown_by):
    nodes, edges, mixed = two_kinds()
    data = {
        "column": {"nodes": nodes, "edges": mixed},
        "ends": {"edges": edges},
        "colours": {"edges": mixed},
    }
    dataset = loaded(**data[shown_by])
    kinds, table = dataset.encoding.pairing.kinds, examples(dataset)
    assert (kinds.sides or kinds.column) == shown_by.replace("column", "sort")
    assert ((table["source"] > 1000) != (table["target"] > 1000)).all()
    assert dataset.holdout.labels["baseline"].any()


def test_a_listed_user_without_an_edge_is_a_user():
    nodes, edges, _ = two_kinds()
    users = pd.DataFrame({"id": [999, *nodes["id"][nodes["id"] < 1000]]})
    assert (loaded(nodes=users, edges=edges).problem.graph.known.kinds[: len(users)] == 0).all()


def test_a_rating_is_no_time_and_a_tree_gets_a_note():
    assert loaded(edges=EDGES.assign(label=EDGES.index % 5)).summary.held_out == "random"
    assert "no cycles" in load(nx.path_graph(60), DataOptions(task="links")).summary.notes[-1]


@pytest.mark.parametrize(
    ("graph", "pairs", "expected"),
    [
        (viewings(), pd.DataFrame({"Movie": [3], "User": [1]}), [1, "movie_id:3"]),
        (viewings(), [(1, 3)], [1, "movie_id:3"]),
        (nx.grid_2d_graph(5, 5), [((0, 1), (2, 3))], [(0, 1), (2, 3)]),
    ],
)
def test_pairs_name_the_nodes_that_were_meant(graph, pairs, expected):
    edges = graph if isinstance(graph, pd.DataFrame) else None
    raw = read_graph(graph if edges is None else None, DataOptions(edges=edges, task="links"))
    assert raw.ids[read_pairs(pairs, raw, None)[0][0]].tolist() == expected


def test_communities_are_no_kinds():
    nodes = NODES.assign(side=np.where(NODES["x"] > 0.5, "east", "west"))
    assert loaded(nodes=nodes, edges=EDGES).problem.graph.known.allowed.shape == (1, 1)


def test_users_and_films_with_the_same_numbers_stay_apart():
    dataset = loaded(edges=viewings())
    assert dataset.summary.nodes == viewings().nunique().sum()
    assert {*zip(dataset.keys.ids, dataset.keys.targets, strict=True)} >= {
        *map(tuple, viewings().to_numpy())
    }


def test_a_column_that_counts_the_edges_is_left_out():
    degrees = pd.Series(dict(nx.from_pandas_edgelist(EDGES).degree))
    nodes = NODES.assign(
        friends=np.log(NODES["id"].map(degrees)), rooms=np.resize([3, 4, 5], len(NODES))
    )
    assert [e.name for e in loaded(nodes=nodes, edges=EDGES).encoding.columns] == [
        "x",
        "y",
        "noise",
        "rooms",
    ]
    assert "friends" in {
        e.name for e in loaded(nodes=nodes, edges=EDGES, keep_leaks=True).encoding.columns
    }


def test_loops_repeats_blanks_and_weights_of_zero_are_no_links(tmp_path):
    odd = pd.DataFrame(
        {
            "source": ["n1", "n2", "n3", None],
            "target": ["n1", "n140", None, "n4"],
            "weight": [1, 0, 1, 1],
        }
    )
    pd.concat([EDGES.assign(weight=-2), odd, EDGES.assign(weight=3)]).to_csv(
        tmp_path / "e.tsv", sep="\t", index=False
    )
    assert as_sets(examples(loaded(edges=tmp_path / "e.tsv")).query(f"kind == {EDGE}")) == as_sets(
        EDGES
    )


@pytest.mark.parametrize("graph", [nx.les_miserables_graph(), "digits"], ids=["networkx", "named"])
def test_whole_graphs_need_no_labels(graph):
    assert load(graph, DataOptions(task="links")).summary.split["test"] > 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edges": EDGES[:9]}, "too few to learn links"),
        ({"edges": EDGES[:0]}, "no rows of edges"),
        ({"edges": nx.to_pandas_edgelist(nx.complete_graph(9))}, "nearly all pairs"),
        ({"edges": None, "nodes": NODES}, "--edges"),
        ({"label": "x"}, "--label does not apply"),
        ({"edge_label": "target"}, "either --edge-label"),
        ({"metric": "accuracy"}, "hits@100"),
        ({"metric": "hits@0"}, "unknown metric"),
        ({"metric": "hits@100"}, "would always be 1"),
        ({"edges": EDGES.assign(label=EDGES.index % 2)}, "--edge-filter 'label=1'"),
        ({"split_by": "time"}, "--event-time"),
        ({"split_by": "source"}, "random or time"),
        ({"edges": EDGES.assign(date="2024-01-01"), "split_by": "time"}, "too few times"),
    ],
)
def test_what_cannot_work_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        loaded(**{"edges": EDGES, **options})
