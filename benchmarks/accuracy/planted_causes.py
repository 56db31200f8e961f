"""Whether importance and explanations find what was planted among noise, after a default search."""

import argparse
import tempfile
import time

import networkx as nx
import numpy as np
import pandas as pd

import egnas

NODES, NOISE, EXPLAINED = 3000, 11, 30


def noise(random, rows):
    return pd.DataFrame(random.normal(size=(rows, NOISE)).round(2)).add_prefix("noise")


def random_tables(random):
    ends = random.integers(NODES, size=(4 * NODES, 2))
    edges = pd.DataFrame(ends[ends[:, 0] != ends[:, 1]], columns=["source", "target"])
    return noise(random, NODES).assign(id=np.arange(NODES)), edges


def labelled(random, is_planted):
    """One label in twenty is turned."""
    return np.where(is_planted ^ (random.random(len(is_planted)) < 0.05), "yes", "no")


def column(random):
    nodes, edges = random_tables(random)
    nodes.insert(5, "income", random.lognormal(10, 1, NODES).round())
    is_planted = (nodes["income"] > 30_000).to_numpy()
    data = {"nodes": nodes.assign(label=labelled(random, is_planted)), "edges": edges}
    return data, is_planted, lambda cause: cause["name"] == "income"


def neighbours_column(random):
    nodes, edges = random_tables(random)
    nodes.insert(5, "risk", risk := random.normal(size=NODES).round(2))
    ends = np.vstack([edges, edges.to_numpy()[:, ::-1]])
    is_planted = np.bincount(ends[:, 0], risk[ends[:, 1]], NODES) > 1
    data = {"nodes": nodes.assign(label=labelled(random, is_planted)), "edges": edges}
    return data, is_planted, lambda cause: cause["name"] == "risk"


def edge_type(random):
    nodes, edges = random_tables(random)
    edges["kind"] = random.choice(["call", "mail", "visit", "chat", "loan"], len(edges))
    loans = edges.query("kind == 'loan'")[["source", "target"]].to_numpy()
    is_planted = np.bincount(loans.ravel(), minlength=NODES) >= 3
    data = {"nodes": nodes.assign(label=labelled(random, is_planted)), "edges": edges}
    return data, is_planted, lambda cause: "loan" in cause["name"]


def motif(random):
    """Trees of twenty nodes. Five more hang on each: as a house, or as a path."""
    is_planted, graphs = random.random(600) < 0.5, []
    for has_house, label in zip(is_planted, labelled(random, is_planted), strict=True):
        graph = nx.house_graph() if has_house else nx.path_graph(5)
        graph.add_edges_from(
            (at, int(random.integers(5, at)) if at > 5 else 0) for at in range(5, 25)
        )
        nx.set_node_attributes(graph, noise(random, 25).iloc[:, :4].to_dict("index"))
        graph.graph = {"label": label, **noise(random, 1).iloc[0, :4]}
        graphs.append(graph)
    return {"graph": graphs}, is_planted, lambda cause: cause["name"] in ("edges", *"01234")


def functional_group(random):
    pieces = ["C", "CC", "C(C)", "N", "CO", "c1ccccc1", "C1CCNCC1", "C(F)", "C(=O)", "S"]
    is_planted = random.random(600) < 0.4
    ends = np.where(is_planted, "N#CC", "CCC")
    smiles = [end + "".join(random.choice(pieces, 6)) for end in ends]
    table = pd.DataFrame({"smiles": smiles, "label": labelled(random, is_planted)})
    return {"molecules": table}, is_planted, lambda cause: cause["name"] in ("nitrile", "N1", "C2")


JOBS = {e.__name__: e for e in (column, neighbours_column, edge_type, motif, functional_group)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", nargs="+", default=JOBS, choices=JOBS)
    parser.add_argument("--time", type=int, default=20, help="in seconds")
    arguments = parser.parse_args()
    for name in arguments.jobs:
        data, is_planted, is_right = JOBS[name](np.random.default_rng(0))
        with tempfile.TemporaryDirectory() as out:
            run = egnas.search(**data, label="label", time=arguments.time, out=out, quiet=True)
        # All the edges together hold whatever a column or a type of theirs does.
        worths = run.importance.query("kind != 'edges'") if "edges" in data else run.importance
        started, ids = time.perf_counter(), np.flatnonzero(is_planted)[:EXPLAINED]
        causes = run.model.explain(**data, ids=ids, about="p_yes", quiet=True)
        seconds, firsts = time.perf_counter() - started, causes.groupby("id").first()
        best = ", then ".join(f"{e.name} ({e.worth:.3f})" for e in worths[:2].itertuples())
        print(
            f"{name}: worth most is {best}; first in {firsts.apply(is_right, axis=1).mean():.0%} "
            f"of {len(ids)} explanations, {seconds / len(ids):.2f} s each "
            f"with {len(run.summary['members'])} members",
            flush=True,
        )


if __name__ == "__main__":
    main()
