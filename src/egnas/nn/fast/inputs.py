"""The part of a graph that a pass reads, in the form that the kernels take."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from egnas.core.noise import counter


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
class Block:
    """The edges of one hop, by receiver. The receivers are the first of the senders."""

    # Ids in the whole graph; `senders` and `receivers` are positions in it.
    node_ids: np.ndarray
    starts: np.ndarray
    senders: np.ndarray
    receivers: np.ndarray
    edge_ids: np.ndarray
    # Columns with a row per edge: the weight of `gcn`, and the user's over the receiver's mean.
    gcn_weights: np.ndarray
    relative_weights: np.ndarray

    @property
    def outputs(self) -> int:
        return len(self.starts) - 1

    @cached_property
    def is_weighted(self) -> bool:
        return bool((self.relative_weights != 1).any())

    @cached_property
    def mean_weights(self) -> np.ndarray:
        """The column that turns a sum into a mean."""
        return (1 / np.diff(self.starts)).astype(np.float32)[self.receivers, None]

    def first(self, outputs: int, inputs: int) -> Self:
        """The block of the first `outputs` receivers, whose senders are the first `inputs`."""
        per_edge = (self.senders, self.receivers, self.edge_ids)
        weights = (self.gcn_weights, self.relative_weights)
        edges = (array[: self.starts[outputs]] for array in (*per_edge, *weights))
        return type(self)(self.node_ids[:inputs], self.starts[: outputs + 1], *edges)


@dataclass(frozen=True)
class Field:
    """All that some nodes' outputs depend on: the input features, and a block per hop."""

    node_ids: np.ndarray
    features: np.ndarray | SparseFeatures
    blocks: tuple[Block, ...]
