"""Importance, explanations, embeddings and attached scorers, on planted problems of every task."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graph_cases import as_tables, molecules, networks
from sklearn.neighbors import KNeighborsClassifier
from typer.testing import CliRunner

import egnas
from egnas.cli.commands import app
from egnas.data.sample import sample_tables

QUICK = {"trials": 3, "epochs": 40, "folds": 1, "workers": 1, "quiet": True}
TREES = {"genes": {"estimator": ["trees"]}}
SHALLOW = {"strategy": "gcn", "trials": 1}
SIZE = 600


def random_graph():
    """Its edges are short, so that a neighbourhood is a small part of it."""
    random = np.random.default_rng(0)
    nodes = pd.DataFrame(random.normal(size=(SIZE, 3)).round(2), columns=["a", "b", "c"])
    nodes.insert(0, "id", [f"n{at}" for at in range(SIZE)])
    nodes["colour"] = random.choice(["red", "green", "blue"], SIZE)
    sources = random.integers(SIZE, size=3 * SIZE)
    ends = nodes["id"].to_numpy()[[sources, (sources + random.integers(1, 20, 3 * SIZE)) % SIZE]]
    return nodes, pd.DataFrame({"source": ends[0], "target": ends[1]}).drop_duplicates()


def by_column(**more):
    nodes, edges = random_graph()
    nodes["label"] = np.where(nodes["b"] > 0, "high", "low")
    return {"nodes": nodes, "edges": edges.assign(**more)}


def by_amount():
    nodes, edges = random_graph()
    nodes["price"] = 5000 + 900 * (nodes["colour"] == "red") + 10 * nodes["a"]
    return {"nodes": nodes, "edges": edges}


def by_edge_type():
    nodes, edges = random_graph()
    kinds = np.random.default_rng(1).choice(
        ["call", "mail", "loan"], len(edges), p=[0.45, 0.45, 0.1]
    )
    owes = nodes["id"].isin(edges[kinds == "loan"].to_numpy().ravel())
    return {
        "nodes": nodes.assign(label=np.where(owes, "yes", "no")),
        "edges": edges.assign(kind=kinds),
    }


def ledger():
    accounts, payments = sample_tables()
    accounts = accounts[::4]
    return {"nodes": accounts, "edges": payments[payments["payee"].isin(accounts["account"])]}


def database():
    accounts, payments = ledger().values()
    payments = payments.drop(columns="payer").rename(columns={"payee": "account"})
    return {"tables": {"accounts": accounts, "payments": payments}}


def clubs():
    """Without times, members are joined through the clubs that they share."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"member_id": np.arange(600) // 2, "club_id": random.integers(40, size=600)}
    )
    rows = rows.drop_duplicates()
    members = pd.DataFrame({"member_id": range(300), "age": random.integers(18, 80, 300)})
    is_sporty = rows.groupby("member_id")["club_id"].min() < 10
    return {
        "tables": {
            "members": members.assign(label=is_sporty.map({True: "yes", False: "no"})),
            "memberships": rows,
        }
    }


def rated_edges():
    nodes, edges = random_graph()
    is_bad = edges["target"].map(nodes.set_index("id")["b"]) > 0
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(len(edges)), "h")
    return {"nodes": nodes, "edges": edges.assign(date=days, bad=is_bad.astype(int))}


def friends():
    graph = nx.connected_caveman_graph(20, 7)
    edges = pd.DataFrame(graph.edges, columns=["source", "target"]).sample(frac=0.8, random_state=0)
    noise = np.random.default_rng(0).normal(size=len(graph)).round(2)
    return {"nodes": pd.DataFrame({"id": [*graph], "noise": noise}), "edges": edges}


# By name: the data, and the search's options.
JOBS = {
    "column": (by_column, {"trials": 6}),
    "shallow": (by_column, SHALLOW),
    "weighted": (lambda: by_column(weight=lambda e: 1 + e.index % 3), SHALLOW),
    "featureless": (
        lambda: by_column() | {"nodes": by_column()["nodes"][["id", "label"]]},
        SHALLOW,
    ),
    "amount": (by_amount, {"label": "price", **TREES}),
    "edge type": (by_edge_type, {}),
    "ledger": (ledger, {"label": "is_fraud", "trials": 6}),
    "database": (database, {"label": "is_fraud", "entity": "accounts", **TREES}),
    "clubs": (clubs, {"label": "label", "entity": "members"}),
    "edge labels": (rated_edges, {"edge_label": "bad", "event_time": "date", "directed": True}),
    "links": (friends, {"task": "links", "epochs": 10}),
    "molecules": (lambda: {"molecules": molecules()}, {"label": "polar", "epochs": 10}),
    "graphs": (lambda: as_tables(networks(150)), {"label": "label", "epochs": 10}),
}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    @cache
    def searched(name):
        make, options = JOBS[name]
        data = make()
        return egnas.search(**data, **QUICK | options, out=tmp_path_factory.mktemp("run")), data

    return searched


def firsts(explained):
    return explained.groupby("id", sort=False).first()


def assert_alike(table, expected):
    pd.testing.assert_frame_equal(table, expected.reset_index(drop=True), atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "kind", "planted"),
    [
        ("column", "column", "b"),
        ("amount", "column", "colour"),
        ("edge type", "edge type", "kind = loan"),
        ("database", "table", "payments"),
        ("edge labels", "column", "b of the target"),
        ("links", "edges", "edges"),
        ("graphs", "edges", "edges"),
    ],
)
def test_what_was_planted_is_worth_most(job, name, kind, planted):
    table = job(name)[0].importance
    assert table["worth"].is_monotonic_decreasing
    best = table[table["kind"] == kind].iloc[0]
    assert (best["name"], best["low"] > 0) == (planted, True)
    noise = table[table["name"].isin(["a", "c", "region", "noise", "mass", "kind = call"])]
    assert (noise["worth"] < best["worth"] / 4).all()


def test_a_molecules_planted_group_is_worth_most(job):
    assert job("molecules")[0].importance["name"][0] in ("hydroxyl", "carboxylic acid")


def test_a_planted_column_is_found_among_hundreds(tmp_path):
    x = np.random.default_rng(0).normal(size=(SIZE, 200))
    np.savez(tmp_path / "g.npz", x=x, y=(x[:, 77] > 0).astype(int), edge_index=[[0, 1], [1, 2]])
    run = egnas.search(tmp_path / "g.npz", **QUICK | TREES, out=tmp_path / "run")
    assert run.importance["name"][0] == "feature 77"
    assert "columns" in {*run.importance["kind"]}


@pytest.mark.parametrize(("name", "planted"), [("column", "b"), ("amount", "colour")])
def test_the_planted_column_leads_the_explanations(job, name, planted):
    run, data = job(name)
    ids = data["nodes"]["id"][(data["nodes"]["colour"] == "red")][:20]
    assert (firsts(run.model.explain(**data, ids=ids))["name"] == planted).mean() >= 0.9


def test_the_planted_edge_type_leads_the_explanations(job):
    run, data = job("edge type")
    best = firsts(run.model.explain(**data, ids=data["nodes"].query("label == 'yes'")["id"][:10]))
    assert (best["name"].str.contains("loan") | (best["kind"] == "neighbour")).all()
    assert (best["effect"] > 0.2).all()


@pytest.mark.parametrize(
    "name", ["column", "shallow", "weighted", "featureless", "amount", "edge type"]
)
def test_an_effect_is_what_predict_gives_after_that_change(job, name):
    (run, data), node = job(name), "n5"
    explained = run.model.explain(**data, ids=[node], quiet=True)
    checked = explained[explained["kind"].isin(["column", "neighbour", "neighbours' column"])]
    assert len(checked)
    for cause in checked.itertuples():
        nodes, edges = data["nodes"].astype(object), data["edges"]
        ends = edges[["source", "target"]]
        if cause.kind == "neighbour":
            edges = edges[~ends.isin([node, cause.name]).all(axis=1)]
        else:
            near = {*ends[ends.eq(node).any(axis=1)].to_numpy().ravel()} - {node}
            rows = nodes["id"].isin([node] if cause.kind == "column" else near)
            nodes.loc[rows, cause.name] = cause.instead
        changed = run.model.predict(nodes=nodes, edges=edges, quiet=True)[cause.about][5]
        assert cause.answer - cause.effect == pytest.approx(changed, rel=1e-5, abs=1e-4)


@pytest.mark.parametrize("name", ["ledger", "database"])
def test_a_flagged_account_is_explained_by_its_payments(job, name):
    run, data = job(name)
    flagged = run.model.predict(**data, quiet=True).nlargest(1, "p_yes").iloc[0]
    explained = run.model.explain(**data, ids=flagged["id"], quiet=True)
    assert explained["answer"][0] == pytest.approx(flagged["p_yes"], abs=1e-5)
    assert [*explained.loc[0, ["name", "about"]]] == ["channel = cash", "p_yes"]
    assert "aggregate" in {*explained["kind"]}


def test_removing_a_shared_row_has_the_effect_that_predict_gives(job):
    run, data = job("clubs")
    rows, explained = (
        data["tables"]["memberships"],
        run.model.explain(**data, ids=range(4), quiet=True),
    )
    neighbours = explained[explained["kind"] == "neighbour"]
    assert len(neighbours) > 3
    for cause in neighbours.itertuples():
        kept = (rows["member_id"] != cause.id) | (rows["club_id"] != int(cause.name.split(":")[1]))
        changed = run.model.predict(
            tables=data["tables"] | {"memberships": rows[kept]}, only=[cause.id], quiet=True
        )
        assert cause.answer - cause.effect == pytest.approx(changed[cause.about][0], abs=1e-4)


def test_a_scorer_heeds_another_time_and_names_unknown_endpoints(job, capsys):
    run, data = job("ledger")
    asked = {"only": ["A2956"], "as_of": "2026-06-01", "quiet": True}
    assert_alike(run.model.attach(**data).predict(**asked), run.model.predict(**data, **asked))
    run, data = job("shallow")
    edges = pd.DataFrame({"source": ["new", "new"], "target": ["n1", "N2"]})
    run.model.attach(**data).predict(nodes=data["nodes"][:1].assign(id="new"), edges=edges)
    assert "became nodes without features: 'N2'." in capsys.readouterr().err


def test_a_molecule_is_explained_by_its_atoms_as_they_were_written(job):
    new = pd.DataFrame({"smiles": ["CC", "OCCC1CCCCC1", "no molecule", "C"]})
    model = job("molecules")[0].model
    explained = model.explain(molecules=new, ids=[1, 3], about="p_1")
    assert [*explained.loc[0, ["id", "kind", "name"]]] == [1, "atom", "O1"]
    both = model.predict(molecules=pd.DataFrame({"smiles": ["OCCC1CCCCC1", "CCC1CCCCC1"]}))["p_1"]
    assert explained["effect"][0] == pytest.approx(both[0] - both[1], abs=1e-5)
    with pytest.raises(egnas.InputError, match="has no answer"):
        model.explain(molecules=new, ids=[2], quiet=True)


def test_the_nodes_of_a_motif_lead_the_explanations(job):
    run, data = job("graphs")
    best = firsts(run.model.explain(**data, ids=range(1, 21, 2)))
    assert best["name"].isin(["0", "1", "2"]).mean() >= 0.9


def test_a_link_is_explained_by_its_neighbours(job):
    run, data = job("links")
    explained = run.model.explain(**data, pairs=[(2, 4)], quiet=True)
    assert explained["answer"][0] == pytest.approx(
        run.model.predict(**data, pairs=[(2, 4)])["score"][0]
    )
    assert [*explained.loc[0, ["source", "target", "kind"]]] == [2, 4, "neighbour"]


def test_a_labelled_edge_is_named_by_its_ends(job):
    run, data = job("edge labels")
    pair = [*data["edges"].iloc[-1, :2]]
    assert run.model.explain(**data, ids=[pair], quiet=True)["name"][0] == "b of the target"


@pytest.mark.parametrize(
    "name", ["column", "shallow", "edge type", "ledger", "molecules", "graphs"]
)
def test_the_nearest_vectors_vote_as_well_as_the_model(job, name):
    run, data = job(name)
    vectors, said = run.model.embed(**data, quiet=True), run.model.predict(**data, quiet=True)
    assert [*vectors.index.get_level_values("id")] == [*said["id"]]
    assert vectors.iloc[:, 2:].std().min() > 0.005
    table = data.get("graphs", data.get("molecules", data.get("nodes")))
    labels = table[JOBS[name][1].get("label", "label")].to_numpy()
    half = np.arange(len(labels)) % 4 < 2
    voter = KNeighborsClassifier(15).fit(vectors[half], labels[half])
    assert (
        voter.score(vectors[~half], labels[~half])
        > (said["prediction"] == labels)[~half].mean() - 0.05
    )


def test_a_model_for_links_puts_a_community_together(job):
    run, data = job("links")
    vectors = run.model.embed(**data, quiet=True)
    caves = vectors.index // 7
    assert (
        KNeighborsClassifier(1).fit(vectors[::2], caves[::2]).score(vectors[1::2], caves[1::2])
        > 0.9
    )


@pytest.mark.parametrize("name", [each for each in JOBS if each != "links"])
def test_chosen_examples_get_the_answers_that_all_would(job, name):
    run, data = job(name)
    chosen = run.model.predict(**data, quiet=True).iloc[[40, 3]]
    keys = chosen[[each for each in ("id", "source", "target") if each in chosen]]
    assert_alike(run.model.predict(**data, only=keys, quiet=True), chosen)
    assert_alike(run.model.attach(**data, quiet=True).predict(only=keys), chosen)


@pytest.mark.parametrize(
    "name", ["column", "shallow", "weighted", "featureless", "amount", "edge type", "ledger"]
)
def test_new_nodes_get_the_answers_of_the_whole_graph(job, name):
    (run, data), new = job(name), np.s_[-2:]
    nodes, edges = data["nodes"], data["edges"]
    is_new = edges.iloc[:, :2].isin([*nodes.iloc[new, 0]]).any(axis=1)
    scorer = run.model.attach(nodes=nodes[:-2], edges=edges[~is_new], quiet=True)
    whole = run.model.predict(
        nodes=nodes, edges=pd.concat([edges[~is_new], edges[is_new]]), quiet=True
    )
    found = scorer.predict(nodes=nodes[new], edges=edges[is_new])
    assert_alike(found, whole[len(nodes) - 2 : len(nodes)])
    old = scorer.predict(
        nodes=nodes[new], edges=edges[is_new], only=whole["id"][[len(nodes) - 1, 0]]
    )
    assert_alike(old, whole.iloc[[len(nodes) - 1, 0]])


@pytest.mark.parametrize("name", ["column", "shallow", "weighted", "edge type"])
def test_a_known_node_may_change_and_edges_may_repeat(job, name):
    run, data = job(name)
    scorer, nodes, edges = run.model.attach(**data, quiet=True), data["nodes"].copy(), data["edges"]
    nodes.loc[5, "b"] = 2.5
    more = edges[edges["source"] == "n5"]
    whole = run.model.predict(nodes=nodes, edges=pd.concat([edges, more]), quiet=True)
    assert_alike(scorer.predict(nodes=nodes[5:6].drop(columns="label"), edges=more), whole[5:6])
    with pytest.raises(egnas.InputError, match="no column 'b'"):
        scorer.predict(nodes=nodes[5:6].drop(columns="b"))


def test_many_unlabelled_new_nodes_are_scored_by_the_members_without_labels(tmp_path):
    data, genes = by_column(), {"estimator": ["trees"], "positional": [False]}
    data["nodes"]["label"] = np.where(np.arange(SIZE) // 60 % 2, "high", "low")
    model = egnas.search(**data, **QUICK | {"trials": 12}, genes=genes, out=tmp_path).model
    assert "labels" in model.needs
    new = pd.concat([data["nodes"].drop(columns="label")] * 4, ignore_index=True)
    new["id"] = "new" + new.index.astype(str)
    edges = pd.DataFrame({"source": new["id"], "target": [*data["nodes"]["id"]] * 4})
    whole = {"nodes": pd.concat([data["nodes"], new]), "edges": pd.concat([data["edges"], edges])}
    scored = model.attach(**data).predict(nodes=new, edges=edges)
    assert_alike(scored, model.predict(**whole, quiet=True)[SIZE:])


def test_new_rows_of_tables_edges_and_pairs_are_scored_as_with_all(job):
    run, data = job("database")
    accounts, payments = data["tables"].values()
    is_new = payments["account"] == accounts["account"].iloc[-1]
    scorer = run.model.attach(tables={"accounts": accounts[:-1], "payments": payments[~is_new]})
    found = scorer.predict(tables={"accounts": accounts[-1:], "payments": payments[is_new]})
    assert_alike(found, run.model.predict(**data)[-1:])
    run, data = job("edge labels")
    scorer = run.model.attach(**data | {"edges": data["edges"][:-3]})
    assert_alike(scorer.predict(edges=data["edges"][-3:]), run.model.predict(**data)[-3:])
    run, data = job("links")
    scorer, whole = (
        run.model.attach(**data | {"edges": data["edges"][:-3]}),
        run.model.predict(**data, top=2),
    )
    assert_alike(
        scorer.predict(edges=data["edges"][-3:], top=2, only=[9]), whole[whole["source"] == 9]
    )


def test_a_node_without_its_neighbours_rows_is_refused(job):
    run, data = job("shallow")
    edges = data["edges"][data["edges"].eq("n5").any(axis=1)]
    with pytest.raises(egnas.InputError, match="most neighbours of its nodes have no row"):
        run.model.predict(nodes=data["nodes"][5:6], edges=edges)


def test_threads_share_a_scorer_and_leave_it_as_it_was(job):
    run, data = job("column")
    scorer, nodes = run.model.attach(**data, quiet=True), data["nodes"]

    def score(at):
        edge = pd.DataFrame({"source": ["new"], "target": [f"n{at % 4}"]})
        return scorer.predict(nodes=nodes[at % 4 :][:1].assign(id="new"), edges=edge)

    with ThreadPoolExecutor(4) as pool:
        found = [*pool.map(score, range(12))]
    assert all(each.equals(score(at)) for at, each in enumerate(found[4:8]))
    assert found[0].equals(found[8]) and not found[0].equals(found[1])


@pytest.mark.parametrize(
    ("call", "options", "words"),
    [
        ("predict", {"only": ["n1", "N2", "x"]}, "'N2' is no id of the data, nor are 1 more"),
        ("predict", {"only": []}, "empty"),
        ("predict", {"only": pd.DataFrame({"a": [1], "b": [2]})}, "unclear which columns"),
        ("explain", {}, "with `ids`"),
        ("explain", {"ids": "n1", "about": "p_no"}, "`about` takes 'p_high', 'p_low'"),
        ("explain", {"ids": ["n1"] * 1001}, "at most 1,000"),
    ],
)
def test_a_wrong_question_gets_a_clear_error(job, call, options, words):
    run, data = job("shallow")
    with pytest.raises(egnas.InputError, match=words):
        getattr(run.model, call)(**data, **options)


def test_the_commands_write_their_files_and_replace_no_other(job, tmp_path, monkeypatch):
    run, data = job("shallow")
    monkeypatch.chdir(tmp_path)
    for name, table in data.items():
        table.to_csv(f"{name}.csv", index=False)

    def command(name, *options):
        files = ["--nodes", "nodes.csv", "--edges", "edges.csv"]
        CliRunner().invoke(app, [name, str(run.folder), *files, *options], catch_exceptions=False)

    for text in ("n7\nn3\n", "ID\nn7\n\n n3\n", "note;id\nx;n7\ny;n3\n"):
        (tmp_path / "ids.csv").write_text(text)
        command("predict", "--only", "ids.csv", "--out", "scored.csv")
        assert [*pd.read_csv("scored.csv")["id"]] == ["n7", "n3"]
    (tmp_path / "typo.txt").write_text("N7\nn3\n")
    with pytest.raises(egnas.InputError, match="'N7' is no id"):
        command("predict", "--only", "typo.txt")
    for _ in range(2):
        command("embed", "--out", "vectors.parquet")
        command("explain", "--for", "n7", "--out", "why.csv")
        command("explain", "--only", "ids.csv", "--out", "why.html")
    assert pd.read_parquet("vectors.parquet").set_index("id").equals(run.model.embed(**data))
    assert pd.read_csv("why.csv")["name"][0] in (tmp_path / "why.html").read_text()
    for name, *options in (["embed"], ["explain", "--for", "n7"]):
        with pytest.raises(egnas.InputError, match="exists and is not"):
            command(name, *options, "--out", "scored.csv")
