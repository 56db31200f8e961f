"""The part of a graph that some nodes' answers depend on."""

import math
from dataclasses import replace

import numpy as np
from scipy import sparse

from egnas.core.genome import Genome
from egnas.core.graph import Features, Graph
from egnas.core.table_genome import TableGenome

NO_EDGES = np.zeros((2, 0), int)


def hops_read(genome: Genome, directed: bool) -> int:
    """The `part_of` a graph within so many hops of a node gives it the whole graph's answer."""
    if isinstance(genome, TableGenome):
        columns = max(genome.hops, 3 * genome.structural, 1)
        labels = genome.label_hops * genome.label_input
        return columns + labels if genome.residuals else max(columns, labels)
    # The outermost nodes need their degrees, and for a structural feature their neighbours'.
    return genome.reach + (2 if genome.structural else directed)


def within(
    graph: Graph,
    nodes: np.ndarray,
    hops: int,
    most: float = math.inf,
    added: np.ndarray = NO_EDGES,
) -> np.ndarray:
    """The nodes within so many hops, nearest first. It stops at the ring that passes `most`.

    The `added` edges, senders above receivers, may lead to nodes after the graph's last.
    """
    if (links := graph.memo.get(within)) is None:
        links = graph.adjacency if graph.earlier is None else graph.earlier
        links = graph.memo[within] = links + links.T if graph.directed else links
    rings = [np.unique(nodes)]
    is_reached = np.zeros(max(graph.nodes, nodes.max() + 1, added.max(initial=0) + 1), bool)
    while len(rings) <= hops and len(rings[-1]) and sum(map(len, rings)) <= most:
        is_reached[ring := rings[-1]] = True
        found = np.append(links[ring[ring < graph.nodes]].indices, added[::-1][is_reached[added]])
        rings.append(np.unique(found[~is_reached[found]]))
    return np.concatenate(rings)


def part_of(graph: Graph, nodes: np.ndarray, positional: bool = False) -> Graph:
    """Of rising `nodes`. Without directions, a loop stands in for the edges that lead outside."""
    adjacency = graph.adjacency[nodes][:, nodes]
    if not graph.directed:
        is_cut = np.diff(adjacency.indptr) < np.diff(graph.adjacency.indptr)[nodes]
        outside = (graph.weighted_degrees[nodes] - adjacency.sum(axis=1, dtype=float)) * is_cut
        adjacency = sparse.csr_array(adjacency + sparse.diags_array(outside.astype(np.float32)))
    earlier = None if graph.earlier is None else graph.earlier[nodes][:, nodes]
    part = Graph(
        graph.features[nodes], adjacency, graph.directed, graph.keys[nodes], earlier=earlier
    )
    return part.placed_at(graph.positional_features[nodes] if positional else None)


def repeated(graph: Graph, copies: int) -> Graph:
    """So many copies side by side, which one pass scores together."""

    def beside(edges: sparse.csr_array) -> sparse.csr_array:
        shifts = np.arange(copies, dtype=np.int32)[:, None]
        starts = np.append(np.int32(0), edges.indptr[1:] + shifts * np.int32(edges.nnz))
        stored = np.tile(edges.data, copies), (edges.indices + shifts * graph.nodes).ravel(), starts
        return sparse.csr_array(stored, shape=(len(rows), len(rows)))

    rows = np.tile(np.arange(graph.nodes), copies)
    earlier = None if graph.earlier is None else beside(graph.earlier)
    many = Graph(graph.features[rows], beside(graph.adjacency), graph.directed, earlier=earlier)
    return many.placed_at(graph.positions(rows))


def overwritten(
    features: Features, rows: np.ndarray, columns: np.ndarray, values: Features
) -> Features:
    """A copy, with `values` where these distinct rows and columns cross."""
    if isinstance(features, np.ndarray):
        features = features.copy()
        features[np.ix_(rows, columns)] = (
            values if isinstance(values, np.ndarray) else values.toarray()
        )
        return features

    def placed(block: Features) -> sparse.csr_array:
        own = sparse.coo_array(block)
        return sparse.csr_array((own.data, (rows[own.row], columns[own.col])), features.shape)

    return sparse.csr_array(features - placed(features[rows][:, columns]) + placed(values))


def with_values(graph: Graph, rows: np.ndarray, columns: np.ndarray, values: Features) -> Graph:
    """The graph with some of its features `overwritten`."""
    return replace(
        graph,
        features=overwritten(graph.features, rows, columns, values),
        typed=graph.typed and with_values(graph.typed, rows, columns, values),
    ).placed_at(graph.positions())


def without_edges(graph: Graph, ends: np.ndarray) -> Graph:
    """Without the edges between these pairs of nodes, a column each, in either direction."""
    ends = ends[:, ends[0] != ends[1]]
    places = np.ones(2 * ends.shape[1], bool), (ends.ravel(), ends[::-1].ravel())
    gone = graph.adjacency * sparse.csr_array(places, graph.adjacency.shape)
    return replace(
        graph,
        adjacency=sparse.csr_array(graph.adjacency - gone),
        typed=graph.typed and without_edges(graph.typed, ends),
    )
