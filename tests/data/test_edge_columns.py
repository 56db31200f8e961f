"""Edge columns and times, with a table of nodes and one of edges."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from database_cases import ledger, prepared, read, roles
from search_cases import planted

from egnas import InputError
from egnas.data import DataOptions, load

NODES, EDGES = ledger()
LEDGER = {"nodes": NODES, "edges": EDGES, "label": "is_fraud"}
UNDATED = {**LEDGER, "nodes": NODES.drop(columns="reviewed_at")}


def words(dataset):
    return [each["words"] for each in dataset.summary.aggregates]


@pytest.fixture(scope="module")
def timed():
    return prepared(**LEDGER)


def test_clear_dates_are_used_unasked(timed):
    assert roles(timed, "nodes")["reviewed_at"] == "as of"
    assert roles(timed, "edges") == {
        **{"payer": "source", "payee": "target", "timestamp": "time"},
        **{"amount": "feature", "channel": "feature"},
    }
    assert words(timed)[0].startswith("edges in, ")


def test_the_split_is_by_time(timed):
    spans = NODES["reviewed_at"].groupby(timed.split).agg(["min", "max", "count"])
    assert spans["count"].to_dict() == {"train": 360, "validation": 120, "test": 120}
    assert spans["max"]["train"] < spans["min"]["validation"]
    assert spans["max"]["validation"] < spans["min"]["test"]


def test_equal_times_and_groups_stay_on_one_side():
    nodes = NODES.assign(
        reviewed_at=NODES["reviewed_at"].dt.floor("30D"), branch=np.arange(600) % 25
    )
    for column, split_by in (("reviewed_at", None), ("branch", "Branch")):
        dataset = read(**{**LEDGER, "nodes": nodes}, split_by=split_by)
        assert pd.Series(dataset.split).groupby(nodes[column]).nunique().max() == 1
        assert len({*dataset.split}) == 3 and dataset.is_ordered
    assert roles(dataset, "nodes")["branch"] == "split"
    assert not read(**LEDGER, split_by="random").is_ordered


@pytest.mark.parametrize(
    "spell",
    [
        lambda times: times.dt.strftime("%d/%m/%Y %H:%M:%S"),
        lambda times: times.dt.strftime("%b %d, %Y %I:%M:%S %p"),
        lambda times: times.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo").astype(str),
        lambda times: times.dt.as_unit("s").astype("int64"),
        lambda times: times.dt.as_unit("ms").astype("int64"),
    ],
)
def test_the_spelling_of_times_changes_nothing(timed, spell):
    nodes = NODES.assign(reviewed_at=spell(NODES["reviewed_at"]))
    edges = EDGES.assign(timestamp=spell(EDGES["timestamp"]))
    assert (read(nodes=nodes, edges=edges, label="is_fraud").split == timed.split).all()
    graph, raw = timed.encoding.encode(None, DataOptions(nodes=nodes, edges=edges))
    np.testing.assert_array_equal(graph.features, timed.problem.graph.features)
    assert ("with a zone, unlike in training" in str(raw.drift)) == (
        "+" in str(edges["timestamp"][0])
    )


def test_an_edge_with_a_date_alone_is_known_when_its_day_ends():
    edges = EDGES.assign(timestamp=EDGES["timestamp"].dt.floor("D"))
    dataset = prepared(**{**LEDGER, "edges": edges})
    same_day = {"payer": "A0001", "payee": NODES["account"], "amount": 950, "channel": "card"}
    same_day = pd.DataFrame({**same_day, "timestamp": NODES["reviewed_at"].dt.floor("D")})[:1]
    more = DataOptions(nodes=NODES, edges=pd.concat([edges, same_day]))
    graph, _ = dataset.encoding.encode(None, more)
    np.testing.assert_array_equal(graph.features[0], dataset.problem.graph.features[0])


def test_one_node_may_be_many_examples():
    later = NODES.assign(reviewed_at=NODES["reviewed_at"] + pd.Timedelta(days=50), age=99)
    dataset = prepared(**{**LEDGER, "nodes": pd.concat([later, NODES], ignore_index=True)})
    assert dataset.keys.ids.tolist() == NODES["account"].tolist() * 2
    assert (dataset.problem.graph.features[:600, 0] > dataset.problem.graph.features[600:, 0]).all()


@pytest.mark.parametrize("column", ["opened", None])
def test_late_edges_that_carry_the_label_stop_a_search(column):
    nodes, edges = ledger(1200, leak=True)
    nodes = (
        nodes.rename(columns={"reviewed_at": column})
        if column
        else nodes.drop(columns="reviewed_at")
    )
    with pytest.raises(InputError, match=r"tell the label far better.*--as-of.*--event-time"):
        prepared(nodes=nodes, edges=edges, label="is_fraud")
    assert words(prepared(nodes=nodes, edges=edges, label="is_fraud", keep_leaks=True))


def test_late_edges_between_like_nodes_stop_it_too():
    nodes, edges = planted(1500, signal=0, alike=1)
    early = edges.assign(
        target=np.random.default_rng(0).permutation(edges["target"]), date="2023-05-01"
    )
    with pytest.raises(InputError, match="tell the label far better"):
        prepared(nodes=nodes, edges=pd.concat([early, edges.assign(date="2024-05-01")]))


def test_dated_edges_that_tell_as_much_early_do_not():
    dataset = prepared(**UNDATED)
    assert not dataset.encoding.layout.is_timed and dataset.problem.graph.edges
    assert words(dataset)[0].startswith("edges in, ")


def test_parallel_edges_stay_apart_and_their_type_and_direction_count():
    random, ids = np.random.default_rng(0), np.arange(400)
    labels, partners = random.random(400) < 0.5, random.permutation(400)
    ends = [(ids, partners, "a"), (partners, ids, "b"), (ids[labels], partners[labels], "a")]
    ends += [(partners[~labels], ids[~labels], "a")]
    edges = pd.concat(pd.DataFrame({"from": a, "to": b, "kind": kind}) for a, b, kind in ends)
    dataset = prepared(
        nodes=pd.DataFrame({"id": ids, "label": labels}), edges=edges.reset_index(drop=True)
    )
    features = dataset.problem.graph.dense_features()
    assert max(abs(np.corrcoef(each, labels)[0, 1]) for each in features.T if each.std()) > 0.69
    assert not dataset.problem.graph.is_featureless


def test_an_undirected_graph_has_no_out_and_in():
    graph = nx.from_pandas_edgelist(EDGES, "payer", "payee", "amount")
    nx.set_node_attributes(graph, NODES.set_index("account")["is_fraud"].to_dict(), "label")
    found = words(load(graph).with_aggregates(0, None, 1)[0])
    assert found[0].startswith("edges, ") and not any(" out," in e or " in," in e for e in found)


def test_an_edge_column_that_only_labelled_nodes_have_is_left_out():
    nodes = UNDATED["nodes"].assign(is_fraud=NODES["is_fraud"].mask(NODES.index % 3 == 0))
    edges = EDGES.drop(columns="timestamp")
    edges["verdict"] = edges["payer"].map(
        nodes.set_index("account")["is_fraud"]
    ) * 7.5 + np.random.default_rng(0).random(len(edges))
    dataset = prepared(nodes=nodes, edges=edges, label="is_fraud")
    assert "verdict" not in str(dataset.encoding.relations)
    assert "'verdict' of edges gives the label away" in " ".join(dataset.summary.notes)


def test_edge_columns_of_no_use_leave_the_model_as_it_is_without_them():
    nodes, edges = planted(300, signal=0, alike=0)
    noise = edges.assign(size=np.random.default_rng(0).random(len(edges)), id=np.arange(len(edges)))
    assert prepared(nodes=nodes, edges=noise).encoding == read(nodes=nodes, edges=edges).encoding
    assert read(nodes=nodes, edges=noise.drop(columns="size")).pending is None


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (EDGES.assign(amount=EDGES["amount"] * 100), "'amount' lies far outside"),
        (EDGES[:0], "names next to none of the examples"),
    ],
)
def test_edges_unlike_those_in_training_are_a_fault(timed, edges, message):
    assert message in " ".join(
        timed.encoding.encode(None, DataOptions(nodes=NODES, edges=edges))[1].drift
    )


@pytest.mark.parametrize(
    ("table", "column"), [("edges", "amount"), ("edges", "timestamp"), ("nodes", "reviewed_at")]
)
def test_a_missing_column_is_named_when_predicting(timed, table, column):
    given = {"nodes": NODES, "edges": EDGES}
    with pytest.raises(InputError, match=f"{table} table has no column '{column}'"):
        timed.encoding.encode(
            None, DataOptions(**{**given, table: given[table].drop(columns=column)})
        )


def test_steps_count_as_times():
    nodes = UNDATED["nodes"].assign(as_of=NODES["reviewed_at"].dt.day_of_year)
    edges = EDGES.assign(timestamp=EDGES["timestamp"].dt.day_of_year)
    for as_of, limits in ((None, nodes["as_of"]), (50, np.full(600, 50))):
        database = read(nodes=nodes, edges=edges, label="is_fraud", as_of=as_of).pending.database
        is_seen = edges["timestamp"] < edges["payer"].map(
            dict(zip(nodes["account"], limits, strict=True))
        )
        assert next(database.own_counts(np.s_[:]))[1].sum() == is_seen.sum()


@pytest.mark.parametrize("dates", ["01/02/2020", ["2020-01-31"] * 9 + ["0000-00-00 00:00:00"]])
def test_dates_that_nobody_asked_for_stop_no_search(dates):
    nodes = UNDATED["nodes"].assign(first_review=NODES["reviewed_at"])
    edges = EDGES.assign(timestamp=np.resize(dates, len(EDGES)))
    dataset = read(nodes=nodes, edges=edges, label="is_fraud")
    assert roles(dataset, "edges")["timestamp"] == "unused"
    with pytest.raises(InputError, match="column 'timestamp'"):
        read(nodes=nodes, edges=edges, label="is_fraud", event_time="timestamp")


@pytest.mark.parametrize("stray", ["about 12", float("inf")])
def test_a_stray_cell_among_numbers_costs_only_itself(timed, stray):
    edges, blank = (EDGES.assign(amount=[each, *EDGES["amount"][1:]]) for each in (stray, None))
    dataset = read(**{**LEDGER, "edges": edges})
    assert (
        roles(dataset, "edges")["amount"] == "feature" and "1 value(s)" in dataset.summary.notes[0]
    )
    graphs = (
        timed.encoding.encode(None, DataOptions(nodes=NODES, edges=e))[0] for e in (edges, blank)
    )
    np.testing.assert_array_equal(*(each.features for each in graphs))


def test_a_feature_that_only_tells_the_time_is_left_out():
    edges = EDGES.assign(serial=EDGES["timestamp"].dt.day_of_year + 0.5)
    nodes = NODES.assign(is_fraud=(NODES["reviewed_at"].dt.day_of_year // 60 % 2))
    relations = prepared(nodes=nodes, edges=edges, label="is_fraud").encoding.relations
    found = [each.words for each in relations.features]
    assert found and not {"edges in, highest serial", "edges out, highest serial"} & {*found}


def test_a_later_value_stays_within_the_range_in_training(timed):
    edges = pd.concat([EDGES] * 20, ignore_index=True)
    graph, _ = timed.encoding.encode(None, DataOptions(nodes=NODES, edges=edges))
    assert (graph.features.max(axis=0) <= timed.problem.graph.features.max(axis=0)).all()
