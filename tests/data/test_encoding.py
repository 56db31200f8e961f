import json

import numpy as np
import pandas as pd
import pytest
from data.samples import (
    NODES,
    assert_same_graph,
    edge_frame,
    node_frame,
    printed,
    roles,
    tables,
)

from egnas.core.errors import InputError
from egnas.data import DataOptions, Encoding

DATES = pd.date_range("2024-01-13", periods=NODES, freq="5D").strftime("%d/%m/%Y")
TEXTS = [f"shop {n} sells {'tea' if n % 3 else 'jam'}" for n in range(NODES)]
NODE_TABLE = node_frame(joined=DATES, about=TEXTS, age=[31, None, 40, 58, 22] * 8)
EDGE_TABLE = edge_frame(km=np.arange(1, 81), kind=["rail", "rail", "rail", "bus"] * 20)


@pytest.fixture(scope="module")
def trained():
    return tables(NODE_TABLE, EDGE_TABLE, weight="km", edge_filter="kind=rail", directed=True)


def encode(dataset, nodes=None, edges=None, **options):
    stored = json.loads(json.dumps(dataset.encoding.to_dict(), allow_nan=False))
    graph, raw = Encoding.from_dict(stored).encode(None, DataOptions(nodes, edges, **options))
    return graph, raw.ids


def test_the_training_data_gives_the_training_graph(trained):
    graph, ids = encode(trained, NODE_TABLE, EDGE_TABLE)
    assert_same_graph(graph, trained.problem.graph)
    assert graph.directed
    assert ids.tolist() == trained.ids.tolist()


def test_columns_may_be_reordered_recased_added_and_lack_the_label(trained, write):
    nodes = (
        NODE_TABLE.drop(columns="label").assign(extra="x").iloc[:, ::-1].rename(columns=str.upper)
    )
    files = (
        write("n", nodes.to_csv(index=False)),
        write("e", EDGE_TABLE.iloc[:, ::-1].to_csv(index=False)),
    )
    assert_same_graph(encode(trained, *files)[0], trained.problem.graph)


@pytest.mark.parametrize("edges", [None, "source,target\n"])
def test_a_single_node_is_read_as_in_training(trained, write, edges):
    # Alone, its date 07/02 would not show that the day comes first.
    nodes = write("n", NODE_TABLE[5:6].to_csv(index=False))
    graph, ids = encode(trained, nodes, edges and write("e", edges))
    assert ids.tolist() == [105]
    assert (graph.dense_features() == trained.problem.graph.dense_features()[5]).all()


def test_new_nodes_may_bring_unseen_and_missing_values(trained):
    new = pd.DataFrame({"id": ["new"], "town": ["Oslo"], "about": ["unheard of"]})
    edges = pd.DataFrame({"source": ["new"], "target": ["newer"], "km": [3], "kind": ["rail"]})
    graph, ids = encode(trained, pd.concat([NODE_TABLE, new], ignore_index=True), edges)
    assert ids[NODES - 1 :].tolist() == [139, "new", "newer"]
    assert (graph.dense_features()[:NODES] == trained.problem.graph.dense_features()).all()
    # Only the mark for a missing age is set.
    assert graph.dense_features()[NODES].sum() == 1


@pytest.mark.parametrize("column", ["id", "town", "joined", "target", "km", "kind"])
def test_a_missing_column_is_named(trained, column):
    nodes, edges = (t.drop(columns=column, errors="ignore") for t in (NODE_TABLE, EDGE_TABLE))
    with pytest.raises(InputError, match=f"has no column '{column}'"):
        encode(trained, nodes, edges)


def test_text_where_training_had_numbers_is_named(trained):
    with pytest.raises(InputError, match="row 0, column 'score': 'high' is not a number"):
        encode(trained, NODE_TABLE.assign(score="high"))


def test_the_decimal_mark_is_remembered(write):
    dataset = tables(write("n", node_frame().to_csv(index=False, sep=";", decimal=",")))
    graph = encode(dataset, write("new", "id;score;town\n1;1.200;x\n2;1200;x\n"))[0]
    assert (graph.dense_features()[0] == graph.dense_features()[1]).all()


def test_without_a_header_the_label_may_be_left_out_of_the_middle(write):
    nodes = node_frame()[["id", "label", "score", "town"]]
    dataset = tables(write("n", nodes.to_csv(index=False, header=False)), label=1)
    for frame in (nodes, nodes.drop(columns="label")):
        graph = encode(
            dataset, write("new", frame.to_csv(index=False, header=False)), edge_frame()
        )[0]
        assert_same_graph(graph, dataset.problem.graph)
    with pytest.raises(InputError, match="no header and 2 column"):
        encode(dataset, write("new", "1,2.5\n"))


def test_a_featureless_model_needs_only_edges():
    dataset = tables(node_frame()[["id", "label"]])
    graph, ids = encode(dataset, edges=edge_frame())
    trained = dataset.problem.graph.dense_features()[ids - 100]
    np.testing.assert_allclose(graph.dense_features(), trained, atol=1e-5)
    with pytest.raises(InputError, match="--nodes"):
        encode(tables(), edges=edge_frame())


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: None,
        lambda stored: {},
        lambda stored: {**stored, "columns": []},
        lambda stored: {**stored, "mean_weight": 0},
        lambda stored: {**stored, "surprise": 1},
        lambda stored: {**stored, "columns": [{**stored["columns"][0], "kind": "image"}]},
        lambda stored: {**stored, "columns": [{**stored["columns"][0], "centre": float("nan")}]},
        lambda stored: {**stored, "matrix": {"width": 2, "scaling": "columns"}},
    ],
)
def test_a_damaged_encoding_is_refused(trained, damage):
    with pytest.raises(InputError, match="encoding is damaged"):
        Encoding.from_dict(damage(trained.encoding.to_dict()))


def test_the_summary_tells_what_was_understood(trained):
    assert trained.summary.lines()[:3] == [
        f"graph: 40 nodes, {trained.problem.graph.edges} directed weighted edges, 17 features",
        "2 classes: café (16), sport (16)",
        "Split: 24 train, 8 validation, 8 test, 0 unlabelled",
    ]
    assert set(roles(trained)) == set(NODE_TABLE)
    assert roles(trained, "edges") == {
        "source": "source",
        "target": "target",
        "km": "weight",
        "kind": "filter",
    }
    assert json.loads(json.dumps(trained.summary.to_dict()))["class_counts"] == [16, 16]


def test_the_summary_passes_no_control_codes_to_the_terminal():
    assert "\x1b" not in printed(tables(node_frame(label=["\x1b[2J", "b"] * 20)))


@pytest.mark.parametrize("column", ["score", "joined", "km"])
def test_no_remedy_is_to_ignore_a_column_that_the_model_needs(trained, column):
    with pytest.raises(InputError, match=f"column '{column}'.*blank it$"):
        encode(trained, *(table.assign(**{column: "x"}) for table in (NODE_TABLE, EDGE_TABLE)))


def test_what_would_spoil_predictions_is_noted(trained):
    def notes(nodes, edges):
        _, raw = trained.encoding.encode(None, DataOptions(nodes=nodes, edges=edges))
        return " ".join(raw.notes + raw.drift)

    assert not notes(NODE_TABLE, EDGE_TABLE)
    assert "none of its nodes is on an edge" in notes(NODE_TABLE, None)
    assert "1 endpoint(s) missing" in notes(NODE_TABLE, EDGE_TABLE.assign(target="stray"))
    assert "'town': the model knows none" in notes(NODE_TABLE[:2].assign(town="ZH"), EDGE_TABLE)
