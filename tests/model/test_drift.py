"""A broken export stops a prediction, and ordinary drift does not."""

import numpy as np
import pandas as pd
import pytest
from search_cases import planted

import egnas

QUICK = {"trials": 1, "epochs": 3, "workers": 1, "quiet": True}


def export(seed=0, size=900):
    (nodes, edges), random = planted(size, seed=seed), np.random.default_rng(seed)
    return edges, nodes.assign(
        amount=random.lognormal(4, 1.5, size).round(2),
        age=random.integers(18, 80, size),
        city=random.choice(["Rome", "Oslo", "Lima", "Pune"], size),
        joined=pd.Timestamp("2023-01-01") + pd.to_timedelta(random.integers(90, size=size), "D"),
        vip=random.random(size) < 0.3,
        rare=np.where(random.random(size) < 0.03, 2.5, np.nan),
    )


EDGES, NODES = export()


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return egnas.search(nodes=NODES, edges=EDGES, out=tmp_path_factory.mktemp("run"), **QUICK).model


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("a", np.nan),
        ("a", NODES["a"].where(NODES.index < 20)),
        ("a", NODES["a"] + 100),
        ("a", NODES["a"] / 1000),
        ("amount", NODES["amount"] * 100),
        ("amount", NODES["amount"] / 100),
        ("amount", 0),
        ("age", NODES["age"] * 12),
        ("age", NODES["age"] / 100),
        ("city", None),
        ("city", NODES["city"].str[:2].where(NODES.index > 20, NODES["city"])),
        ("joined", pd.Timestamp("1970-01-01")),
        ("joined", pd.NaT),
    ],
)
def test_a_broken_column_is_named(model, column, values, capsys):
    graph = {"nodes": NODES.assign(**{column: values}), "edges": EDGES}
    with pytest.raises(egnas.InputError, match=f"column '{column}'.*anyway=True"):
        model.predict(**graph)
    assert len(model.predict(**graph, anyway=True)) == len(NODES)
    assert f"column '{column}'" in capsys.readouterr().err


@pytest.mark.parametrize(
    "changes",
    [
        {"a": NODES["a"] + 1, "amount": NODES["amount"] * 2, "age": NODES["age"] + 5},
        {"joined": NODES["joined"] + pd.Timedelta(days=400)},
        {"a": NODES["a"].where(NODES.index % 3 > 0)},
        {"city": NODES["city"].where(NODES.index % 2 > 0, "Kyiv")},
        {"city": "Rome", "vip": False},
        {"amount": NODES["amount"].where(NODES.index % 20 > 0, 1e9)},
        {"amount": NODES["amount"].nlargest(90).tolist() * 10},
    ],
)
def test_ordinary_drift_passes(model, changes):
    assert len(model.predict(nodes=NODES.assign(**changes), edges=EDGES)) == len(NODES)


@pytest.mark.parametrize("size", [6, 30, 3000])
def test_new_graphs_of_any_size_pass(model, size):
    for seed in range(1, 6):
        edges, nodes = export(seed, size)
        assert len(model.predict(nodes=nodes, edges=edges)) == size


@pytest.mark.parametrize("edges", [None, EDGES[:0], EDGES[:10], EDGES + 10_000])
def test_a_graph_that_has_lost_its_edges_stops(model, edges):
    with pytest.raises(egnas.InputError, match="none of its nodes is on an edge"):
        model.predict(nodes=NODES, edges=edges)


def test_a_model_of_ids_alone_knows_its_graph(tmp_path):
    nodes = NODES[["id", "label"]]
    model = egnas.search(nodes=nodes, edges=EDGES, out=tmp_path, **QUICK).model
    grown = pd.concat([EDGES[::2], EDGES.assign(source=EDGES["source"] + 900)])
    assert len(model.predict(nodes=nodes, edges=grown)) > 1700
    assert len(model.predict(nodes=nodes.astype(str), edges=EDGES.astype(str))) == 900
    for other in ((nodes.assign(id=nodes["id"] + 5000), EDGES + 5000), (nodes, export(1)[0])):
        with pytest.raises(egnas.InputError, match="knows nodes by id"):
            model.predict(nodes=other[0], edges=other[1])


@pytest.mark.parametrize("columns", [["id", "label"], ["id", "a", "label"]])
def test_ids_that_lost_their_leading_zeros_get_the_same_answers(tmp_path, columns):
    nodes, genes = NODES[columns], {"estimator": ["network"], "positional": [True]}
    padded = {"nodes": nodes.assign(id=nodes["id"].map("{:05}".format))}
    padded["edges"] = EDGES.map("{:05}".format)
    model = egnas.search(**padded, genes=genes, out=tmp_path, **QUICK).model
    lost = model.predict(nodes=nodes, edges=EDGES)
    pd.testing.assert_frame_equal(lost.iloc[:, 1:], model.predict(**padded).iloc[:, 1:])
    with pytest.raises(egnas.InputError, match="'7' is no id"):
        model.predict(**padded, only=[7])


def test_arrays_are_checked_too(tmp_path):
    def saved(x):
        np.savez(tmp_path / "g.npz", x=x, y=NODES["label"].to_numpy(str), edges=EDGES - 1)
        return tmp_path / "g.npz"

    x = NODES[["a", "amount"]].to_numpy()
    model = egnas.search(saved(x), out=tmp_path / "run", **QUICK).model
    assert len(model.predict(saved(x * 1.2))) == 900
    for broken in (x * [1, 1000], x * [1, np.nan]):
        with pytest.raises(egnas.InputError, match="feature column 1"):
            model.predict(saved(broken))
