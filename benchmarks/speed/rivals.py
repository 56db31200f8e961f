"""What a user would run instead, or the least that the work takes. Each takes egnas's options."""

import json
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy import io

READERS = {
    ".csv": pd.read_csv,
    ".parquet": pd.read_parquet,
    ".xlsx": lambda path: pd.read_excel(path, engine="calamine"),
    ".npz": lambda path: dict(np.load(path)),
    ".graphml": nx.read_graphml,
    ".gml": nx.read_gml,
    ".gexf": nx.read_gexf,
    ".net": nx.read_pajek,
    ".json": lambda path: nx.node_link_graph(json.loads(path.read_text()), edges="edges"),
    ".mtx": io.mmread,
    ".sif": lambda path: pd.read_csv(path, sep="\t", header=None),
    "": lambda path: [pd.read_csv(each, header=None) for each in path.glob("*.txt")],
}


def reading(options, _peer=None):
    """Only the files, by pandas, NumPy, SciPy or NetworkX."""
    paths = [Path(options[name]) for name in ("graph", "nodes", "edges") if name in options]
    return [READERS[path.suffix](path) for path in paths]


def trees_on_nodes(options, peer):
    """With several labels, only one of them is learnt."""
    nodes, edges = reading(options)
    labels, hidden = nodes["label"], nodes["label"].isna().to_numpy()
    is_number = labels.nunique() > 100
    y = labels if is_number else labels.astype(str).str.contains("1.0|high").fillna(0).astype(int)
    x = nodes.filter(like="f").to_numpy()
    runpy.run_path(peer)["for_nodes"](x, edges.to_numpy(), y.to_numpy(), hidden)


def trees_on_events(options, peer):
    if "tables" in options:
        with closing(sqlite3.connect(options["tables"])) as database:
            nodes, edges = (
                pd.read_sql(f"select * from {e}", database) for e in ("accounts", "payments")
            )
    else:
        nodes, edges = reading(options)
    edges = edges.rename(columns={"payer": "account_id"})
    edges["date"], nodes["date"] = map(pd.to_datetime, (edges["timestamp"], nodes["reviewed_at"]))
    functions = runpy.run_path(peer)
    x = functions["history"](edges, "account_id", ["amount"], nodes)
    functions["bagged"](x, nodes["is_fraud"].to_numpy(), x)


def trees_on_pairs(options, peer):
    """The peer's matrices are dense, so a large graph has only its files read."""
    edges = reading(options)[0].to_numpy()
    if (nodes := edges.max() + 1) <= 3000:
        runpy.run_path(peer)["for_pairs"](edges, nodes, edges[:100])


def trees_on_molecules(options, peer):
    table, functions = pd.read_csv(options["molecules"]), runpy.run_path(peer)
    x, known = functions["molecule_features"](table["smiles"]), table["label"].notna().to_numpy()
    functions["bagged"](x[known], table["label"].to_numpy()[known], x[~known])
