"""Receptive fields: the loss reads few nodes, so a layer needs only their neighbours.

This is exact, because degrees and dropout masks come from the whole graph.
"""

import numpy as np
from scipy import sparse

from egnas.backends.cpu.inputs import Block, EdgeTable, ReceptiveField, SparseFeatures
from egnas.core.genome import Genome
from egnas.core.graph import Graph
from egnas.core.problem import Problem


def targets_of(
    problem: Problem, genome: Genome, keys: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes whose outputs a training step needs, and those that validation needs."""
    train = problem.train.nodes
    if genome.trains_on_every_node:
        train = starting_with(problem.graph, train, keys)
    return train, train if genome.consistency else problem.validation.nodes


def rows_of(nodes: np.ndarray, node_ids: np.ndarray, graph: Graph) -> np.ndarray:
    """Where `nodes` lie in a field with these ids."""
    rows = np.empty(graph.nodes, np.int64)
    rows[node_ids] = np.arange(len(node_ids))
    return rows[nodes]


def receptive_field(
    graph: Graph, targets: np.ndarray, depth: int, keys: np.ndarray | None = None
) -> ReceptiveField:
    """What `depth` hops read to give outputs for `targets`, in that order. See `neighbourhoods`."""
    rings = [targets]
    reached = np.zeros(graph.nodes, bool)
    for hops_left in reversed(range(depth)):
        reached[rings[-1]] = True
        senders = np.zeros(graph.nodes, bool)
        if not reached.all():
            senders[graph.adjacency[rings[-1]].indices] = True
        rings.append(_in_order(graph, np.flatnonzero(senders & ~reached), hops_left > 0, keys))
    receivers = np.concatenate([targets[:0], *rings[:-1]])
    return field_of(graph, rings, _rows(graph.adjacency, receivers))


def field_of(
    graph: Graph,
    rings: list[np.ndarray],
    received: sparse.csr_array,
    inflation: np.ndarray | None = None,
) -> ReceptiveField:
    """`received` has a row of edges for each node of every ring but the outermost.

    Nearer nodes come first, so that every hop's block is the start of the first hop's.
    """
    nodes, sizes = np.concatenate(rings), np.cumsum([len(ring) for ring in rings])
    positions = np.empty(graph.nodes, np.uint32)
    positions[nodes] = np.arange(len(nodes))
    starts = graph.adjacency.indptr
    edges = EdgeTable(
        node_ids=nodes.astype(np.uint32),
        starts=received.indptr.astype(np.uint32),
        senders=positions[received.indices],
        weights=received.data if graph.is_weighted else None,
        degrees=graph.weighted_degrees[nodes],
        edge_counts=starts[nodes + 1] - starts[nodes],
        inflation=inflation,
    )
    hops = reversed(range(len(rings) - 1))
    blocks = tuple(Block(edges, int(sizes[hop]), int(sizes[hop + 1])) for hop in hops)
    features = _rows(graph.features, nodes)
    if sparse.issparse(features):
        features = SparseFeatures(features, edges.node_ids)
    return ReceptiveField(edges.node_ids, features, blocks)


def starting_with(graph: Graph, first: np.ndarray, keys: np.ndarray | None = None) -> np.ndarray:
    """Every node of the graph."""
    is_other = np.ones(graph.nodes, bool)
    is_other[first] = False
    return np.append(first, _in_order(graph, np.flatnonzero(is_other), True, keys))


def _in_order(
    graph: Graph, nodes: np.ndarray, receive: bool, keys: np.ndarray | None
) -> np.ndarray:
    """Without `keys`, so that loops keep their length, which the processor can predict."""
    if keys is not None:
        return nodes[np.argsort(keys[nodes], kind="stable")]
    for matrix in [graph.features] + [graph.adjacency] * receive:
        if not isinstance(matrix, np.ndarray):
            nodes = nodes[np.argsort(np.diff(matrix.indptr)[nodes], kind="stable")]
    return nodes


def _rows(matrix: sparse.csr_array | np.ndarray, nodes: np.ndarray) -> sparse.csr_array:
    """A prediction reads every row in order, and needs no copy. Kernels take no read-only ones."""
    values = matrix if isinstance(matrix, np.ndarray) else matrix.data
    is_all = len(nodes) == matrix.shape[0] and (np.diff(nodes) == 1).all()
    if is_all and values.flags.writeable:
        return matrix
    return matrix.take(nodes, axis=0) if isinstance(matrix, np.ndarray) else matrix[nodes]
