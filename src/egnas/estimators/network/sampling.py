"""Sampled neighbourhoods, for a receptive field that does not fit in memory."""

import numpy as np
from scipy import sparse

from egnas.backends.cpu.inputs import ReceptiveField
from egnas.core.graph import Graph
from egnas.core.memory import FAN_OUT
from egnas.estimators.network.fields import field_of

# A deep network's far hops get fewer edges, so that a target never costs more nodes than this.
NODES_PER_TARGET = 256


class Sampler:
    def __init__(self, graph: Graph, depth: int, most_nodes: int) -> None:
        self._graph, self._depth, self._most_nodes = graph, depth, most_nodes
        self._loop_weights = graph.adjacency.diagonal()
        growth = min(graph.adjacency.nnz / graph.nodes, FAN_OUT) ** min(depth, 64)
        self.targets_per_batch = max(int(most_nodes / min(growth, NODES_PER_TARGET)), 1)

    def field(self, targets: np.ndarray, random: np.random.Generator) -> ReceptiveField:
        """A node's edges are drawn once, and serve every layer."""
        rings, parts, inflations = [targets], [self._graph.adjacency[:0]], [np.zeros(0)]
        reached = np.zeros(self._graph.nodes, bool)
        room = self._most_nodes - len(targets)
        for hops_left in range(self._depth, 0, -1):
            reached[rings[-1]] = True
            draws = min(room // max(len(rings[-1]) * hops_left, 1), FAN_OUT - 1)
            received, inflation = self._draw(rings[-1], draws, random)
            rings.append(np.unique(received.indices[~reached[received.indices]]))
            parts.append(received)
            inflations.append(inflation)
            room -= len(rings[-1])
        inflation = np.concatenate(inflations).astype(np.float32)[:, None]
        return field_of(self._graph, rings, sparse.vstack(parts, format="csr"), inflation)

    def _draw(
        self, nodes: np.ndarray, draws: int, random: np.random.Generator
    ) -> tuple[sparse.csr_array, np.ndarray]:
        """Each node's self-loop and evenly spaced other edges, and how many each stands for.

        The work does not grow with a node's degree, so hubs cost no more than others.
        """
        adjacency = self._graph.adjacency
        first = adjacency.indptr[nodes]
        degrees = adjacency.indptr[nodes + 1] - first
        spacing = np.maximum(degrees / max(draws, 1), 1)[:, None]
        offsets = ((np.arange(draws) + random.random((len(nodes), 1))) * spacing).astype(np.int64)
        is_kept = offsets < degrees[:, None]
        edges = first[:, None] + offsets * is_kept
        senders = adjacency.indices[edges]
        is_kept = np.column_stack(
            [np.ones(len(nodes), bool), is_kept & (senders != nodes[:, None])]
        )

        def with_loops(loops: np.ndarray, others: np.ndarray) -> np.ndarray:
            return np.column_stack([loops, np.broadcast_to(others, edges.shape)])[is_kept]

        rows = (
            with_loops(self._loop_weights[nodes], adjacency.data[edges]),
            with_loops(nodes, senders),
            np.append(0, is_kept.sum(axis=1).cumsum()),
        )
        received = sparse.csr_array(rows, shape=(len(nodes), self._graph.nodes))
        return received, with_loops(np.ones(len(nodes)), spacing)
