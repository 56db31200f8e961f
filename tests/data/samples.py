"""Small graphs for the tests of loading, and ways to compare the results."""

import numpy as np
import pandas as pd

from egnas.data import DataOptions, load

NODES = 40


def node_frame(**columns):
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "id": np.arange(100, 100 + NODES),
            "score": random.normal(0, 900, NODES).round(2),
            "town": random.choice(["Zürich", "São Paulo", "Rye, East"], NODES),
            "label": ["café", "sport"] * (NODES // 2),
            **columns,
        }
    )


def edge_frame(**columns):
    ends = np.random.default_rng(1).integers(100, 100 + NODES, (2, 2 * NODES))
    return pd.DataFrame({"source": ends[0], "target": ends[1], **columns})


def tables(nodes=None, edges=None, seed=0, **options):
    nodes = node_frame() if nodes is None else nodes
    edges = edge_frame() if edges is None else edges
    return load(None, DataOptions(nodes=nodes, edges=edges, **options), seed)


def links(dataset):
    """The messages between distinct nodes, as pairs of the user's ids."""
    ids = dataset.ids.tolist()
    return {(ids[a], ids[b]) for a, b in dataset.problem.graph.edge_list()[0].T if a != b}


def both_ways(*pairs):
    return {*pairs, *((b, a) for a, b in pairs)}


def roles(dataset, table="nodes"):
    return {
        c.name: f"{c.role} {c.detail}".strip() for c in dataset.summary.columns if c.table == table
    }


def printed(dataset):
    return "\n".join(dataset.summary.lines())


def assert_same_graph(graph, other):
    np.testing.assert_array_equal(graph.dense_features(), other.dense_features())
    np.testing.assert_array_equal(graph.adjacency.toarray(), other.adjacency.toarray())


def assert_same_problem(dataset, other):
    assert_same_graph(dataset.problem.graph, other.problem.graph)
    assert dataset.ids.tolist() == other.ids.tolist()
    assert dataset.classes == other.classes
    assert dataset.problem.task == other.problem.task
    for part in ("train", "validation"):
        mine, theirs = getattr(dataset.problem, part), getattr(other.problem, part)
        np.testing.assert_array_equal(mine.nodes, theirs.nodes)
        np.testing.assert_array_equal(mine.labels, theirs.labels)
