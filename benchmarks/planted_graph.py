"""A random graph of any size, whose features and edges each tell part of a node's class."""

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

CLASSES = 8
# The share of the edges that are drawn within a class. The others join any two nodes.
WITHIN = 0.3
LOCAL = 0.8


def planted_tables(nodes, edges, features, labelled, community=None):
    """The nodes and the edges. Most edges stay within a `community` of so many nodes.

    Neither ids nor row order reveal anything.
    """
    random = np.random.default_rng(0)
    # Node n has class n % CLASSES, and a shuffled id.
    ids, classes = random.permutation(nodes), np.arange(nodes) % CLASSES
    centres = random.normal(size=(CLASSES, features)) / np.sqrt(features)
    values = centres.astype(np.float32)[classes] + random.standard_normal((nodes, features), "f4")
    names = np.array([f"class {number}" for number in range(CLASSES)])[classes]
    columns = {f"f{column}": values[:, column].round(3) for column in range(features)}
    label = pa.array(names, mask=random.permutation(nodes) >= labelled * nodes)
    node_table = pa.table({"id": ids, **columns, "label": label}).sort_by("id")

    # Squaring gives some nodes many more edges than others.
    sources = (nodes * random.random(edges) ** 2).astype(np.int64)
    targets = random.integers(nodes - nodes % CLASSES, size=edges)
    if community:
        near = sources // community * community + targets % community
        targets = np.where((random.random(edges) < LOCAL) & (near < nodes - CLASSES), near, targets)
    within = random.random(edges) < WITHIN
    targets[within] += classes[sources[within]] - classes[targets[within]]
    return node_table, pa.table({"source": ids[sources], "target": ids[targets]})


def write_graph(folder, suffix, **sizes):
    """Write the two tables, and give the options that read them."""
    node_table, edge_table = planted_tables(**sizes)
    write = {"csv": csv.write_csv, "parquet": parquet.write_table}[suffix]
    write(node_table, folder / f"nodes.{suffix}")
    write(edge_table, folder / f"edges.{suffix}")
    paths = [str(folder / f"{name}.{suffix}") for name in ("nodes", "edges")]
    return ["--nodes", paths[0], "--edges", paths[1], "--label", "label"]
