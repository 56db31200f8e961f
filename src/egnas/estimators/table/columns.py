"""The columns of a table that need no label: a node's own, its neighbours', and its structure."""

from collections.abc import Callable, Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from scipy import sparse

from egnas.backends.cpu.kernels.tables import extremes
from egnas.backends.cpu.products import row_by_row
from egnas.backends.operators import Shapes
from egnas.core import structure
from egnas.core.collection import WholeGraphs
from egnas.core.errors import InputError
from egnas.core.graph import Features, Floats, Graph
from egnas.core.job import Weights
from egnas.core.table_genome import TableGenome

# A table takes at most so many of the features, the fullest first.
MOST_OWN = 256
# Past so many features, the neighbours' are those of the principal components.
MOST_AGGREGATED, COMPONENTS = 64, 48
QUANTILES = 65
GRID = np.float32(2**15)
SAMPLED_ROWS = 20_000
KEPT_BYTES = 128 * 10**6
PICKED, AXES, KNOTS = "table.picked", "table.axes", "table.knots"


class Block(NamedTuple):
    name: str
    width: int
    # What a column counts beside the node's own, for learners that shrink all weights alike.
    prior: float
    hops: int = 0


def doublings(hops: int) -> list[int]:
    return [1 << power for power in range(hops.bit_length())]


def blocks_of(genome: TableGenome, features: int) -> Iterator[Block]:
    around = features if features <= MOST_AGGREGATED else COMPONENTS
    yield Block("own", basis_shapes(features)[KNOTS][0], 1.0)
    yield from (Block("mean", around, 0.6 / hops**0.5, hops) for hops in doublings(genome.hops))
    yield from [Block("extremes", 2 * around, 0.3)] * genome.extremes
    yield from [Block("contrasts", around, 0.3)] * genome.contrasts
    yield from [Block("structure", 2 * structure.MEASURES, 0.4)] * genome.structural
    yield from [Block("position", structure.WIDTH, 0.3)] * genome.positional
    yield from [Block("substructures", genome.substructures, 0.3)] * bool(genome.substructures)


def basis_shapes(features: int) -> Shapes:
    own, components = min(features, MOST_OWN), COMPONENTS * (features > MOST_AGGREGATED)
    return {PICKED: (own,), AXES: (features, components), KNOTS: (own + components, QUANTILES)}


def fit_basis(features: Features) -> Weights:
    """Which features a table takes, their principal axes, and the quantiles of both."""
    random, (nodes, width) = np.random.default_rng(0), features.shape
    x = features[np.sort(random.permutation(nodes)[:SAMPLED_ROWS])]
    picked = np.sort(np.argsort(-(x != 0).sum(axis=0), kind="stable")[:MOST_OWN])
    axes = random.standard_normal(basis_shapes(width)[AXES], np.float32)
    if axes.size:
        means = x.mean(axis=0)
        for _ in range(4):
            axes = np.linalg.qr(x.T @ (x @ axes - means @ axes))[0]
        axes = axes @ np.linalg.eigh(np.cov((x @ axes).T))[1]
    basis = {PICKED: picked.astype(np.float32), AXES: axes.astype(np.float32)}
    ranks = np.linspace(0, x.shape[0] - 1, QUANTILES).round().astype(int)
    return {**basis, KNOTS: np.sort(_projected(x, basis).T)[:, ranks]}


def on_grid(table: Floats) -> Floats:
    """Or a rank or a threshold could part two values that differ only by the order of a sum."""
    steps = np.multiply(table, GRID, order="C")
    return np.divide(np.rint(steps, out=steps), GRID, out=steps)


def _projected(features: Features, basis: Weights) -> Floats:
    picked = features[:, basis[PICKED].astype(int)]
    if isinstance(picked, np.ndarray):
        return on_grid(np.hstack([picked, row_by_row(features, basis[AXES])]))
    return on_grid(np.hstack([picked.toarray(), features @ basis[AXES]]))


def normal_scores(values: Floats, knots: Floats) -> Floats:
    """Each column by its ranks, spread as a normal distribution. Ties share their middle rank."""
    scores = [NormalDist().inv_cdf((at + 0.5) / QUANTILES) for at in range(QUANTILES)]
    out = np.empty(values.shape, np.float32)
    for column, own in enumerate(knots):
        distinct, codes, counts = np.unique(own, return_inverse=True, return_counts=True)
        out[:, column] = np.interp(values[:, column], distinct, np.bincount(codes, scores) / counts)
    return out


class GraphColumns:
    """It makes each block of a small graph once, for all candidates."""

    def __init__(self, graph: Graph, basis: Weights) -> None:
        self.graph, self.basis = graph, basis
        self._blocks: dict[object, Floats] = {}
        self._walks: dict[str, sparse.csr_array] = {}

    def table(self, genome: TableGenome, rows: np.ndarray | slice) -> Floats:
        blocks = blocks_of(genome, self.graph.width)
        return np.hstack(
            [
                self._substructures(each.width, rows)
                if each.name == "substructures"
                else self._block(genome, each.name, each.hops)[rows]
                for each in blocks
            ]
        )

    def walk(self, direction: str) -> sparse.csr_array:
        """Takes the mean over a node's senders, without the node itself."""
        direction = direction if self.graph.directed else "given"
        if direction not in self._walks:
            edges = self.graph.adjacency
            if direction != "given":
                edges = edges.T.tocsr() if direction == "reversed" else edges.maximum(edges.T)
            edges = sparse.csr_array(edges - sparse.diags_array(edges.diagonal()))
            edges.data /= edges.sum(axis=1).repeat(np.diff(edges.indptr))
            self._walks[direction] = edges
        return self._walks[direction]

    def release(self) -> None:
        """Between candidates."""
        if sum(each.nbytes for each in self._blocks.values()) > KEPT_BYTES:
            self._blocks.clear()
            self._walks.clear()

    def kept(self, key: object, make: Callable[[], Floats]) -> Floats:
        if key not in self._blocks:
            self._blocks[key] = make()
        return self._blocks[key]

    def _block(self, genome: TableGenome, name: str, hops: int = 0) -> Floats:
        makers: dict[str, Callable[[], Floats]] = {
            "own": lambda: self._own(genome.ranks),
            "mean": lambda: self._mean(genome, hops),
            "extremes": lambda: self._extremes(genome),
            "contrasts": lambda: self._mean(genome, 0) - self._block(genome, "mean", 1),
            "structure": lambda: self._structure(genome),
            "position": lambda: self.graph.positional_features,
        }
        key = name, hops, genome.ranks, self.graph.directed and genome.direction
        return self.kept(key, makers[name])

    def _substructures(self, width: int, rows: np.ndarray | slice) -> Floats:
        if not isinstance(self.graph, WholeGraphs):
            raise InputError("the gene 'substructures' needs whole graphs")
        counts = self.graph.substructures[rows][:, :width]
        counts.resize(counts.shape[0], width)
        return counts.log1p().toarray()

    def _own(self, by_ranks: bool) -> Floats:
        values = _projected(self.graph.features, self.basis)
        return normal_scores(values, self.basis[KNOTS]) if by_ranks else values

    def _mean(self, genome: TableGenome, hops: int) -> Floats:
        if not hops:
            own = self._block(genome, "own")
            return np.ascontiguousarray(own[:, -self.basis[AXES].shape[1] :])
        values = self._block(genome, "mean", hops // 2)
        for _ in range(hops - hops // 2):
            values = self.walk(genome.direction) @ values
        return values

    def _extremes(self, genome: TableGenome) -> Floats:
        values, walk = self._mean(genome, 0), self.walk(genome.direction)
        low, high = values.copy(), values.copy()
        ends = walk.indptr.astype(np.uint32), walk.indices.astype(np.uint32)
        extremes(*ends, values.copy(), low, high)
        return np.hstack([low, high])

    def _structure(self, genome: TableGenome) -> Floats:
        own = np.column_stack(structure.measures(self.graph.adjacency)).astype(np.float32)
        return np.hstack([own, self.walk(genome.direction) @ own])
