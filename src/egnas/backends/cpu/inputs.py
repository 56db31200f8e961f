"""The part of a graph that a pass reads, in the form that the kernels take."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from egnas.core.noise import counter, edge_ids


class Compressed(NamedTuple):
    """A sparse matrix by rows or by columns."""

    starts: np.ndarray
    indices: np.ndarray
    values: np.ndarray


class Entries(NamedTuple):
    """A sparse matrix, and each entry's counters for dropping values and for dropping nodes."""

    matrix: Compressed
    value_counters: np.ndarray
    node_counters: np.ndarray


@dataclass(frozen=True)
class SparseFeatures:
    matrix: sparse.csr_array
    node_ids: np.ndarray

    @cached_property
    def by_rows(self) -> Entries:
        return self._entries(self.matrix)

    @cached_property
    def by_columns(self) -> Entries:
        return self._entries(self.matrix.tocsc())

    def _entries(self, matrix: sparse.sparray) -> Entries:
        listed = matrix.tocoo(copy=False)
        nodes = counter(self.node_ids.astype(np.int64), 0).astype(np.uint32)[listed.row]
        starts, indices = matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32)
        values = nodes + listed.col.astype(np.uint32)
        return Entries(Compressed(starts, indices, matrix.data), values, nodes)


@dataclass(frozen=True)
class EdgeTable:
    """A field's edges, by receiver. What only some genomes read is made when they do."""

    # Ids in the whole graph; `senders` and `receivers` are positions in it.
    node_ids: np.ndarray
    starts: np.ndarray
    senders: np.ndarray
    # The user's, or None if all are 1.
    weights: np.ndarray | None
    # Per node, the sum of its weights and its number of edges in the whole graph.
    degrees: np.ndarray
    edge_counts: np.ndarray
    # If the edges are a sample: a column of how many edges each stands for.
    inflation: np.ndarray | None

    @cached_property
    def receivers(self) -> np.ndarray:
        return self._of_receivers(np.arange(len(self.node_ids), dtype=np.uint32))

    @cached_property
    def edge_ids(self) -> np.ndarray:
        return edge_ids(self.node_ids[self.senders], self._of_receivers(self.node_ids))

    @cached_property
    def gcn_weights(self) -> np.ndarray:
        scales = (self.degrees**-0.5).astype(np.float32)
        weights = scales[self.senders]
        weights *= self._of_receivers(scales)
        return (weights if self.weights is None else weights * self.weights)[:, None]

    @cached_property
    def relative_weights(self) -> np.ndarray:
        """The user's weights over the receiver's mean."""
        means = (self.degrees / self.edge_counts).astype(np.float32)
        return (self.weights / self._of_receivers(means))[:, None]

    @cached_property
    def mean_weights(self) -> np.ndarray:
        """The column that turns a sum into a mean."""
        return self._of_receivers((1 / self.edge_counts).astype(np.float32))[:, None]

    def _of_receivers(self, by_node: np.ndarray) -> np.ndarray:
        return np.repeat(by_node[: len(self.starts) - 1], np.diff(self.starts))


def _first_edges(name: str) -> Any:
    return cached_property(lambda block: getattr(block.table, name)[: block.starts[-1]])


class Block:
    """One hop: the edges of a table's first `outputs` nodes, from its first `inputs`."""

    def __init__(self, table: EdgeTable, outputs: int, inputs: int) -> None:
        self.table, self.outputs = table, outputs
        self.node_ids, self.starts = table.node_ids[:inputs], table.starts[: outputs + 1]
        self.is_weighted, self.is_sample = table.weights is not None, table.inflation is not None

    senders = _first_edges("senders")
    receivers = _first_edges("receivers")
    edge_ids = _first_edges("edge_ids")
    gcn_weights = _first_edges("gcn_weights")
    relative_weights = _first_edges("relative_weights")
    mean_weights = _first_edges("mean_weights")
    inflation = _first_edges("inflation")

    @cached_property
    def hop_weights(self) -> np.ndarray:
        return self.gcn_weights * self.inflation if self.is_sample else self.gcn_weights


@dataclass(frozen=True)
class ReceptiveField:
    """All that some nodes' outputs depend on: the input features, and a block per hop."""

    node_ids: np.ndarray
    features: np.ndarray | SparseFeatures
    blocks: tuple[Block, ...]
