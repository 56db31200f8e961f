"""The graph as a genome sees it: edge direction, feature scaling and structural features."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from egnas.core.genome import Genome
from egnas.core.graph import Features, Floats, Graph
from egnas.core.job import Weights

COLUMN_SCALES = "layers.0.column_scales"
# The logarithm of a node's degree, and the mean of that over its senders.
STRUCTURAL_FEATURES = 2
# Brings those logarithms to the size of other features.
STRUCTURAL_SCALE = 0.25
SMALLEST_NORM = 1e-12


def column_scales(features: Features) -> Floats:
    """Even out the columns, short of blowing up rare ones, so that rows have a length near 1."""
    squares = np.asarray((features * features).mean(axis=0, dtype=np.float64))
    scales = 1 / (squares + 0.1 * squares.mean() + SMALLEST_NORM)
    return np.sqrt(scales / np.maximum(scales @ squares, 1)).astype(np.float32)


class View(NamedTuple):
    """All that decides how a network sees a graph. It can be a key."""

    direction: str
    scaling: str
    structural: bool
    positional: bool
    column_scales: bytes

    @classmethod
    def for_genome(cls, genome: Genome, weights: Weights) -> Self:
        scales = weights[COLUMN_SCALES].tobytes() if genome.scaling == "columns" else b""
        return cls(genome.direction, genome.scaling, genome.structural, genome.positional, scales)

    def of(self, graph: Graph) -> Graph:
        if self[:4] == ("given", "none", False, False):
            return graph
        features, adjacency = graph.features, graph.adjacency
        if graph.directed and self.direction != "given":
            turned = adjacency.T.tocsr()
            adjacency = turned if self.direction == "reversed" else adjacency.maximum(turned)
        if self.scaling == "rows":
            lengths = np.sqrt((features * features).sum(axis=1))
            features = features * (1 / lengths.clip(SMALLEST_NORM))[:, None]
        elif self.scaling == "columns":
            features = features * np.frombuffer(self.column_scales, np.float32)
        added = [_structural_features(adjacency)] if self.structural else []
        added += [graph.positional_features] if self.positional else []
        if added:
            stack = sparse.hstack if sparse.issparse(features) else np.hstack
            features = stack([features, *added])
        if sparse.issparse(features):
            features = sparse.csr_array(features)
        return Graph(features, adjacency, graph.directed)


def _structural_features(adjacency: sparse.csr_array) -> Floats:
    degrees = np.diff(adjacency.indptr)
    own = np.log(degrees) * STRUCTURAL_SCALE
    around = np.add.reduceat(own[adjacency.indices], adjacency.indptr[:-1]) / degrees
    return np.column_stack([own, around]).astype(np.float32)
