"""Made-up inputs for every reader and task. Each function writes files, and gives the options."""

import json
import sqlite3
from contextlib import closing
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from scipy import io, sparse

from benchmarks.planted_graph import planted_tables
from benchmarks.planted_ledger import planted_ledger

FRAGMENTS = ["C", "CC", "C(C)", "C(=O)", "N", "CO", "c1ccccc1", "C1CCNCC1", "C(F)", "c1ccncc1"]


def frames(size):
    return [each.to_pandas() for each in planted_tables(size, 5 * size, 16, 0.5, community=200)]


def saved(folder, suffix="csv", **tables):
    paths = {name: str(folder / f"{name}.{suffix}") for name in tables}
    for name, table in tables.items():
        write = {"csv": table.to_csv, "parquet": table.to_parquet, "xlsx": table.to_excel}[suffix]
        write(paths[name], index=False)
    return paths


def tables(folder, size, suffix="csv"):
    nodes, edges = frames(size)
    return saved(folder, suffix, nodes=nodes, edges=edges) | {"label": "label"}


def arrays(folder, size):
    nodes, edges = frames(size)
    x, y = nodes.filter(like="f").to_numpy(), nodes["label"].factorize()[0]
    np.savez(folder / "graph.npz", x=x, y=y % 8, edge_index=edges.to_numpy().T)
    return {"graph": str(folder / "graph.npz")}


def network(folder, size, suffix):
    """Formats that hold no columns come with a table of nodes."""
    (nodes, edges), path = frames(size), folder / f"graph.{suffix}"
    graph = nx.from_pandas_edgelist(edges.astype(str))
    if suffix == "sif":
        edges.assign(kind="pp")[["source", "kind", "target"]].to_csv(
            path, sep="\t", header=False, index=False
        )
    elif suffix == "mtx":
        io.mmwrite(path, sparse.coo_array((np.ones(len(edges)), edges.to_numpy().T), (size, size)))
        nodes["id"] += 1
    elif suffix == "net":
        nx.write_pajek(graph, path)
    else:
        rows = nodes.rename(columns={"label": "topic"}).fillna("").astype({"id": str})
        graph.add_nodes_from(rows.set_index("id").to_dict("index").items())
        if suffix == "json":
            path.write_text(json.dumps(nx.node_link_data(graph, edges="edges")))
        else:
            getattr(nx, f"write_{suffix}")(graph, path)
        return {"graph": str(path), "label": "topic"}
    return saved(folder, nodes=nodes) | {"edges": str(path), "label": "label"}


def relabelled(folder, size, label, **options):
    nodes, edges = frames(size)
    noisy = nodes["f0"] + nodes["f1"] * nodes["f2"] + np.random.default_rng(0).normal(size=size)
    nodes["label"] = label(noisy, nodes["label"]).where(nodes["label"].notna())
    return saved(folder, nodes=nodes, edges=edges) | {"label": "label", **options}


classes = partial(relabelled, label=lambda noisy, _: (noisy > 0).astype(int))
numbers = partial(relabelled, label=lambda noisy, _: noisy)
several_labels = partial(
    relabelled, label=lambda noisy, own: own + np.where(noisy > 0, "|high", ""), multi_label=True
)


def events(folder, size):
    nodes, edges = planted_ledger(size, "night", seed=5)
    return saved(folder, nodes=nodes, edges=edges) | {"label": "is_fraud"}


def database(folder, size):
    accounts, payments = planted_ledger(size, "round", seed=5)
    payments = payments.drop(columns="payee").rename(columns={"payer": "account_id"})
    with closing(sqlite3.connect(folder / "bank.db")) as connection:
        accounts.to_sql("accounts", connection, index=False)
        payments.to_sql("payments", connection, index=False)
    return {"tables": str(folder / "bank.db"), "entity": "accounts", "label": "is_fraud"}


def links(folder, size):
    return saved(folder, edges=frames(size)[1]) | {"task": "links"}


def molecules(folder, size):
    random = np.random.default_rng(0)
    smiles = pd.Series(["".join(random.choice(FRAGMENTS, 8)) for _ in range(size)])
    label = smiles.str.count("C\\(=O\\)N|ccn") + random.normal(0, 0.3, size)
    table = pd.DataFrame({"smiles": smiles, "label": label.where(random.random(size) < 0.8)})
    return saved(folder, molecules=table) | {"label": "label"}


def tu_graphs(folder, size):
    """Rings of 20 nodes."""
    nodes, random = np.arange(20 * size), np.random.default_rng(0)
    files = {
        "A": 1 + np.column_stack([nodes, nodes // 20 * 20 + (nodes + 1) % 20]),
        "graph_indicator": 1 + nodes // 20,
        "node_labels": random.integers(5, size=len(nodes)),
        "graph_labels": random.integers(2, size=size),
    }
    for name, values in files.items():
        np.savetxt(folder / f"rings_{name}.txt", values, "%d", ", ")
    return {"graph": str(folder)}
