"""What the edges alone say of each node and of each graph, and sums over a graph's rows."""

import numpy as np
from scipy import sparse

from egnas.core.collection import Collection

NODE_MEASURES, GRAPH_MEASURES = 4, 5


def node_measures(collection: Collection) -> np.ndarray:
    """Logarithms of its degree and its neighbours' mean one, its triangles, and their density."""
    edges = _adjacency(collection)
    degrees = edges.sum(axis=1)
    # With every edge led towards the higher degree, no hub makes the products large.
    ranks, listed = degrees.argsort().argsort(), edges.tocoo()
    rises = ranks[listed.row] < ranks[listed.col]
    up = sparse.csr_array((listed.data[rises], (listed.row[rises], listed.col[rises])), edges.shape)
    outer, inner = (up @ up) * up, (up.T @ up) * up
    triangles = outer.sum(axis=0) + outer.sum(axis=1) + inner.sum(axis=1)
    around, pairs = edges @ degrees / degrees.clip(1), degrees * (degrees - 1) / 2
    return np.column_stack([*np.log1p([degrees, around, triangles / 2]), triangles / pairs.clip(1)])


def graph_measures(collection: Collection) -> np.ndarray:
    """Its nodes, edges, density, components and independent cycles."""
    nodes, edges = (
        np.diff(collection.node_starts),
        np.diff(collection.starts[collection.node_starts]) / 2,
    )
    first = np.unique(
        sparse.csgraph.connected_components(_adjacency(collection))[1], return_index=True
    )[1]
    parts = np.bincount(collection.owners[first], minlength=len(collection))
    return np.column_stack([nodes, edges, edges / (nodes**2).clip(1), parts, edges - nodes + parts])


def statistics(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each graph's sums, means, deviations and maxima. `starts` are those of its rows."""
    sizes, found = np.diff(starts), np.zeros((4, len(starts) - 1, values.shape[1]))
    first, values = starts[:-1][sizes > 0], values.astype(np.float64)
    if len(first):
        sums, counts = np.add.reduceat(values, first), sizes[sizes > 0, None]
        variances = np.add.reduceat(values**2, first) / counts - (sums / counts) ** 2
        deviations = np.sqrt(variances.round(9).clip(0))
        found[:, sizes > 0] = sums, sums / counts, deviations, np.maximum.reduceat(values, first)
    return np.hstack([*found])


def _adjacency(collection: Collection) -> sparse.csr_array:
    """Without self-loops."""
    kept, nodes = collection.senders != collection.receivers, len(collection.owners)
    ends = collection.receivers[kept], collection.senders[kept]
    return sparse.csr_array((np.ones(kept.sum()), ends), shape=(nodes, nodes))
