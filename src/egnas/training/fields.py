"""Receptive fields: the loss reads few nodes, so a layer needs only their neighbours.

This is exact, because degrees and dropout masks come from the whole graph.
"""

import numpy as np
from scipy import sparse

from egnas.core.graph import Graph
from egnas.core.noise import edge_ids
from egnas.nn.fast.inputs import Block, Field, SparseFeatures


def receptive_field(graph: Graph, targets: np.ndarray, depth: int) -> Field:
    """What `depth` hops read to give outputs for `targets`, in that order."""
    rings = [targets]
    reached = np.zeros(graph.nodes, bool)
    for _ in range(depth):
        reached[rings[-1]] = True
        senders = np.zeros(graph.nodes, bool)
        senders[graph.adjacency[rings[-1]].indices] = True
        rings.append(_by_degree(graph, np.flatnonzero(senders & ~reached)))
    # Nearer nodes come first, so that every hop's block is the start of the first hop's.
    nodes, sizes = np.concatenate(rings), np.cumsum([len(ring) for ring in rings])
    outermost = _block(graph.adjacency, nodes, sizes[-2] if depth else 0)
    blocks = tuple(outermost.first(sizes[hop], sizes[hop + 1]) for hop in reversed(range(depth)))
    features = graph.features[nodes]
    if sparse.issparse(features):
        features = SparseFeatures(features, outermost.node_ids)
    return Field(outermost.node_ids, features, blocks)


def starting_with(graph: Graph, first: np.ndarray) -> np.ndarray:
    """Every node of the graph."""
    return np.append(first, _by_degree(graph, np.setdiff1d(np.arange(graph.nodes), first)))


def _by_degree(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    """Loops over edges then keep their length, which the processor learns to predict."""
    return nodes[np.argsort(np.diff(graph.adjacency.indptr)[nodes], kind="stable")]


def _block(adjacency: sparse.csr_array, nodes: np.ndarray, outputs: int) -> Block:
    rows = adjacency[nodes[:outputs]]
    receivers = np.repeat(np.arange(outputs, dtype=np.uint32), np.diff(rows.indptr))
    receiver_ids = nodes[receivers].astype(np.int64)
    positions = np.empty(adjacency.shape[0], np.uint32)
    positions[nodes] = np.arange(len(nodes))
    degrees = adjacency @ np.ones(adjacency.shape[0])
    gcn = rows.data / np.sqrt(degrees[receiver_ids] * degrees[rows.indices])
    relative = rows.data / (degrees / np.diff(adjacency.indptr))[receiver_ids]
    return Block(
        node_ids=nodes.astype(np.uint32),
        starts=rows.indptr.astype(np.uint32),
        senders=positions[rows.indices],
        receivers=receivers,
        edge_ids=edge_ids(rows.indices, receiver_ids).astype(np.uint32),
        gcn_weights=gcn.astype(np.float32).reshape(-1, 1),
        relative_weights=relative.astype(np.float32).reshape(-1, 1),
    )
