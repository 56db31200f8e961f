"""Made-up molecules and small graphs, with labels that follow from their structure."""

from dataclasses import replace
from functools import cache
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd

from egnas.core.genome import Layer
from egnas.core.pooled_genome import PooledNetwork
from egnas.data import DataOptions, load

RINGS = ["c1ccccc1", "C1CCCCC1", "c1ccncc1", "C1CCOC1", "c1ccsc1", "C1CC1", "C1CCNCC1"]
RINGS += ["c1ccoc1", "C1CCCC1", "c1cncnc1", "C1CCC1", "c1ccc2ccccc2c1"]
TAILS = ["O", "N", "Cl", "C(=O)O", "C#N"]


def molecules():
    """180 of them. `size` counts the chain and some ends, and `polar` is an end with an oxygen."""
    rows = [
        (ring + "C" * length + tail, length + 2 * ("N" in tail) + len(ring) / 10, int("O" in tail))
        for ring, length, tail in product(RINGS, (1, 2, 3), TAILS)
    ]
    return pd.DataFrame(rows, columns=["smiles", "size", "polar"])


def networks(count=90, seed=0):
    """Trees, of which every other one gets a triangle. `heavy` is whether an edge is "double"."""
    random, graphs = np.random.default_rng(seed), []
    for at in range(count):
        size = int(random.integers(4, 10))
        graph = nx.Graph([(node, int(random.integers(node))) for node in range(1, size)])
        graph.add_edges_from([(0, 1), (1, 2), (0, 2)] * (at % 2))
        for node in graph:
            graph.nodes[node].update(
                colour=str(random.choice(["red", "blue"])), mass=random.random()
            )
        nx.set_edge_attributes(graph, "single", "bond")
        graph.edges[0, 1]["bond"] = "double" if at % 3 == 0 else "single"
        graph.graph.update(label=["tree", "loop"][at % 2])
        graphs.append(graph)
    return graphs


def as_tables(graphs):
    """The nodes' ids count within each graph."""
    each = [*enumerate(graphs)]
    nodes = [{"graph": at, "id": n, **own} for at, g in each for n, own in g.nodes(data=True)]
    edges = [
        {"graph": at, "source": a, "target": b, **own}
        for at, g in each
        for a, b, own in g.edges(data=True)
    ]
    rows = [{"graph": at, **g.graph} for at, g in each]
    return dict(
        zip(("graphs", "nodes", "edges"), map(pd.DataFrame, (rows, nodes, edges)), strict=True)
    )


def pooled(units=8, norm="none", residual="previous", **genes):
    dense = Layer("none", "sum", "relu", 1, units, 0.1, norm)
    middle = replace(dense, attention="const", residual=residual)
    return PooledNetwork((dense, middle, middle, dense), 0.01, 1e-4, **{"embedding": 8, **genes})


@cache
def graph_dataset(directed=False):
    return load(networks(), DataOptions(directed=directed))
