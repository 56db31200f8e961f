"""A graph as models see it: numbered nodes, numeric features and weighted edges."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from egnas.core.errors import InputError
from egnas.core.genome import NO_TYPES, Genome, TypedNetwork
from egnas.core.incidence import Incidence
from egnas.core.structure import hashed, structure_features

type Floats = NDArray[np.float32]
type Features = Floats | sparse.csr_array

# Up to this share of non-zero values, the sparse kernels beat a dense matrix product.
SPARSE_DENSITY = 0.2


@dataclass(frozen=True)
class Graph:
    """Row `v` of `adjacency` holds the edges that `v` receives, with exactly one self-loop."""

    features: Features
    adjacency: sparse.csr_array
    directed: bool = False
    # Per node, a hash of the user's id. None: the ids are the row numbers.
    id_hashes: NDArray[np.uint64] | None = None
    # Whether `features` came from the structure, for lack of any others.
    is_featureless: bool = False
    # Where nodes have times, they have no edge. This takes the mean over earlier labelled nodes.
    earlier: sparse.csr_array | None = None
    # This graph, followed by a node for each row of another table that a node hears.
    typed: "Graph | None" = None
    # Where the first nodes stand for the edges of another graph.
    incidence: Incidence | None = None

    @classmethod
    def from_edges(
        cls,
        features: np.ndarray | sparse.sparray,
        senders: ArrayLike,
        receivers: ArrayLike,
        weights: ArrayLike | None = None,
        *,
        directed: bool = False,
    ) -> Self:
        """Build a graph from edges as users list them.

        Without weights, a repeated edge counts once. With weights, repeats add up, an undirected
        edge listed both ways takes the larger of its two weights, and weight 0 means no edge.
        A node without a self-loop gets one of weight 1.
        """
        adjacency = adjacency_of(features.shape[0], senders, receivers, weights, directed)
        return cls(stored_by_density(features), adjacency, directed)

    def with_senders(self, features: Features, receivers: np.ndarray) -> "Graph":
        """With further nodes, each of which sends to one of these. `features` are those of all."""
        (senders, own), weights = self.edge_list()
        added = self.nodes + np.arange(len(receivers))
        edges = np.append(senders, added), np.append(own, receivers)
        weights = np.append(weights, np.ones(len(added), np.float32))
        return Graph(features, adjacency_of(features.shape[0], *edges, weights, True), True)

    def seen_by(self, genome: Genome) -> "Graph":
        if not isinstance(genome, TypedNetwork):
            return self
        if self.typed is None:
            raise InputError(NO_TYPES)
        return self.typed

    @property
    def nodes(self) -> int:
        return int(self.features.shape[0])

    @property
    def width(self) -> int:
        """The number of feature columns."""
        return int(self.features.shape[1])

    @property
    def edges(self) -> int:
        """The number of edges without self-loops; an undirected edge counts once."""
        return int(self.adjacency.nnz - self.nodes) // (1 if self.directed else 2)

    @property
    def nbytes(self) -> int:
        """Near enough: a sparse value counts with an index of four bytes."""
        per_value = 4 if isinstance(self.features, np.ndarray) else 8
        return int(per_value * self.features.size + 8 * self.adjacency.nnz)

    @cached_property
    def is_weighted(self) -> bool:
        return bool((self.adjacency.data != 1).any())

    @cached_property
    def weighted_degrees(self) -> NDArray[np.float64]:
        starts = self.adjacency.indptr
        if not self.is_weighted:
            return np.diff(starts).astype(np.float64)
        return np.add.reduceat(self.adjacency.data, starts[:-1], dtype=np.float64)

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        """A random number for each node, which it keeps in any graph where it keeps its id."""
        return hashed(np.arange(self.nodes)) if self.id_hashes is None else self.id_hashes

    @cached_property
    def positional_features(self) -> Floats:
        """What the gene `positional` adds. A measure is a logarithm, mostly from 0 to 4."""
        hashes = self.keys, hashed(self.keys)
        return structure_features(self.adjacency, hashes, lambda _, values: values / 2 - 1)

    def placed_at(self, positions: Floats | None) -> Self:
        """A graph made from another takes its positional features, and does not make its own."""
        if positions is not None:
            vars(self)["positional_features"] = positions
        return self

    def positions(self, rows: np.ndarray | slice = np.s_[:]) -> Floats | None:
        """Of the positional features, if something has asked for them."""
        return self.positional_features[rows] if "positional_features" in vars(self) else None

    @cached_property
    def memo(self) -> dict[object, Any]:
        """For what one member of a model derives from the graph, and the next can use again."""
        return {}

    def is_linked(self) -> NDArray[np.bool_]:
        """Per node, whether it is on any edge but its self-loop."""
        receives = np.diff(self.adjacency.indptr) > 1
        return receives | (np.bincount(self.adjacency.indices) > 1) if self.directed else receives

    def edge_list(self) -> tuple[NDArray[np.int64], Floats]:
        """Every message as PyG writes it, senders above receivers, and its weight."""
        edges = self.adjacency.tocoo()
        return np.stack([edges.col, edges.row]).astype(np.int64), edges.data

    def dense_features(self) -> Floats:
        features = self.features
        return features if isinstance(features, np.ndarray) else features.toarray()


def adjacency_of(
    nodes: int, senders: ArrayLike, receivers: ArrayLike, weights: ArrayLike | None, directed: bool
) -> sparse.csr_array:
    """See `Graph.from_edges`."""
    ends = (np.asarray(receivers, np.int32), np.asarray(senders, np.int32))
    if weights is None:
        return _unweighted(nodes, [ends] if directed else [ends, ends[::-1]])
    adjacency = sparse.csr_array((np.asarray(weights, np.float32), ends), shape=(nodes, nodes))
    if not directed:
        adjacency = adjacency.maximum(adjacency.T)
    missing_loops = (adjacency.diagonal() == 0).astype(np.float32)
    return _canonical(sparse.csr_array(adjacency + sparse.diags_array(missing_loops)))


def _unweighted(nodes: int, edges: list[tuple[np.ndarray, np.ndarray]]) -> sparse.csr_array:
    """One sort of 64-bit keys, a row in the upper half, takes a fraction of SciPy's time."""
    edges = [*edges, (np.arange(nodes), np.arange(nodes))]
    halves = np.empty((sum(len(rows) for rows, _ in edges), 2), "<i4")
    for half, parts in zip((1, 0), zip(*edges, strict=True), strict=True):
        np.concatenate(parts, out=halves[:, half], casting="unsafe")
    keys = halves.view("<i8").ravel()
    keys.sort()
    repeats = np.flatnonzero(keys[1:] == keys[:-1])
    starts = keys.searchsorted(np.arange(nodes + 1) << 32)
    starts = (starts - repeats.searchsorted(starts)).astype(np.int32)
    columns = np.delete(halves[:, 0], repeats)
    del keys, halves
    stored = np.ones(len(columns), np.float32), columns, starts
    return sparse.csr_array(stored, shape=(nodes, nodes))


def stored_by_density(features: np.ndarray | sparse.sparray) -> Features:
    if isinstance(features, np.ndarray):
        if np.count_nonzero(features) > SPARSE_DENSITY * features.size:
            return np.ascontiguousarray(features, np.float32)
    elif features.count_nonzero() > SPARSE_DENSITY * math.prod(features.shape):
        return features.astype(np.float32).toarray(order="C")
    return _canonical(sparse.csr_array(features, dtype=np.float32, copy=True))


def _canonical(matrix: sparse.csr_array) -> sparse.csr_array:
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix
