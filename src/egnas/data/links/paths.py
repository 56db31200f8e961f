"""The features of pairs that come from the edges alone."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from egnas.backends.cpu.kernels import pairs as kernels
from egnas.core import structure
from egnas.core.graph import Floats
from egnas.core.pairs import RANDOM_DRAWS, WALKED_DRAWS, KnownEdges
from egnas.data.links.vectors import Rows, low_rank, products, signs

# Walks follow a sample of a hub's edges, about so many, which bounds the work for a pair.
MOST_EDGES = 512
# Personalised PageRank: how often a walk restarts.
TELEPORT = 0.15
# A larger component is as good as the whole graph, whose size would only drift.
LARGE_COMPONENT = 100
SEARCHED_EDGES = 2000
RANKS = (4, 12, 32)
# The latest shares of the edges that count as recent.
RECENT = (0.25, 0.05)
# Where `Paths.columns` has the score of the baseline.
BASELINE = 1


class Detail(NamedTuple):
    # For graphs of up to so many nodes.
    nodes: float
    # The length of a node's low-rank factors, and of its features' principal components.
    rank: int
    dimensions: int
    # Where personalised PageRank stops, and the nodes that it keeps.
    least_mass: float
    ranked_nodes: int


# A model names one by its position.
DETAILS = (
    Detail(6000, 64, 128, 1e-4, 160),
    Detail(100_000, 64, 128, 1e-3, 64),
    Detail(math.inf, 32, 32, 2e-3, 32),
)


def joined(nodes: int, edges: np.ndarray, both_ways: bool = True) -> sparse.csr_array:
    ends = np.vstack([edges, edges[:, ::-1]]) if both_ways else edges
    matrix = sparse.csr_array((np.ones(len(ends), np.float32), tuple(ends.T)), (nodes, nodes))
    matrix.data[:] = 1
    return matrix


def thinned(known: KnownEdges, edges: np.ndarray) -> np.ndarray:
    """Whether an edge stays depends on its ids and their degrees, not on the order of the rows."""
    degrees = np.bincount(edges.ravel(), minlength=known.nodes.nodes)
    draws = structure.hashed(np.bitwise_xor(*known.nodes.keys[edges.T])) / 2.0**64
    return edges[draws * np.maximum(*degrees[edges.T]) < MOST_EDGES]


class Paths:
    """What all pairs on one graph have in common."""

    def __init__(
        self,
        known: KnownEdges,
        edges: np.ndarray,
        detail: Detail,
        is_timed: bool,
        asked: np.ndarray,
    ) -> None:
        """Only pairs of the `asked` nodes can be described."""
        self._known, nodes = known, known.nodes.nodes
        self.whole, walked = joined(nodes, edges), thinned(known, edges)
        self.degrees = np.diff(self.whole.indptr).astype(np.float32)
        self.walked = Rows(self.whole if len(walked) == len(edges) else joined(nodes, walked))
        own = np.diff(self.walked.starts).clip(1).astype(np.float32)
        self._scales = np.column_stack([own, 1 / own, 1 / np.log(own.clip(2)), own**-0.5])
        self.components = sparse.csgraph.connected_components(self.whole, directed=False)[1]
        self.page_ranks = self._page_ranks(asked, detail)
        self.factors = self._factors(edges, detail.rank)
        measures, self._steps = [*self._measures()], list[tuple[Rows, Rows]]()
        if known.nodes.directed:
            measures += [np.log1p(np.bincount(end, minlength=nodes)) for end in edges.T]
            out = joined(nodes, walked, both_ways=False)
            ways = [(Rows(each * self._scales[:, 1]), Rows(each)) for each in (out, out.T)]
            self._steps += [(one, other) for one, _ in ways for _, other in ways]
        if is_timed:
            measures += _ages(nodes, edges)
            recent = joined(nodes, walked[int((1 - RECENT[0]) * len(walked)) :])
            shares = Rows(recent * self._scales[:, 1])
            self._steps += [(shares, Rows(recent)), (shares, self.walked), (self.walked, shares)]
        self._by_node = np.column_stack(measures).astype(np.float32)

    def columns(self, first: np.ndarray, second: np.ndarray) -> Iterator[np.ndarray]:
        """`first` is sorted. The nearness comes first, then the baseline."""
        turn = np.argsort(second, kind="stable")
        there, back = self._walks(first, second), np.empty((kernels.WALK_COLUMNS, len(first)), "f4")
        back[:, turn] = self._walks(second[turn], first[turn])
        common, resources, adamic_adar, three, three_resources = there[: kernels.THREE_ROOTED]
        one, other = self._scales[first, 0], self._scales[second, 0]
        density = self._known.room.sum() / max(len(self.walked.columns), 1)
        yield np.log1p((resources + three_resources) * (density * WALKED_DRAWS / RANDOM_DRAWS))
        # Nodes of two sides have no common neighbour.
        has_sides = not (self._known.allowed.diagonal().any() or len(self._known.allowed) > 2)
        yield _log(three_resources, 1e-4) if has_sides else np.log1p(adamic_adar)
        root = np.sqrt(one * other)
        yield from (np.log1p(common), np.log1p(three), np.log(root), common / root, common / one)
        yield from (_log(each, 1e-3) for each in (resources, three_resources, three / root**2))
        yield from (_log(each / root, 1e-5) for each in (resources, three_resources))
        for sums, degree, theirs in ((there, one, other), (back, other, one)):
            yield from (_log(each, 0.01) for each in sums[kernels.THREE_ROOTED : kernels.TRIANGLES])
            yield from sums[[kernels.LIKENESS, kernels.REACHED]] / theirs
            yield 2 * sums[kernels.TRIANGLES] / (degree * (degree - 1)).clip(1)
            yield from np.log1p([sums[kernels.SQUARES] / degree, sums[kernels.TWO_HOPS]])
        yield from (*self._by_node[first].T, *self._by_node[second].T)
        yield self.components[first] == self.components[second]
        yield np.log(self._distances(first, second, common, three))
        yield _log(self.page_ranks.dots(self.page_ranks, first, second), 1e-6)
        yield _log(self.page_ranks.cosines(self.page_ranks, first, second), 1e-4)
        yield from np.log(self.page_ranks.lengths[[first, second]])
        dots, cosines, _ = products(*self.factors, first, second, RANKS)
        yield from (*np.arcsinh(dots * 1000), *cosines)
        yield from products(self.factors[0], self.factors[0], first, second, RANKS[1:2])[1]
        yield from (_log(x.dots(y, first, second), 1e-3) for x, y in self._steps)

    def _walks(self, first: np.ndarray, second: np.ndarray) -> Floats:
        nodes, out = len(self.degrees), np.zeros((len(first), kernels.WALK_COLUMNS), np.float32)
        scratch = np.zeros((nodes, 4), np.float32), np.empty(nodes + 1, np.uint32)
        graph = self.walked.starts, self.walked.columns
        kernels.walks(*graph, self._scales, first, second, *scratch, out)
        return out.T

    def _distances(
        self, first: np.ndarray, second: np.ndarray, two: Floats, three: Floats
    ) -> Floats:
        steps = np.select([two > 0, three > 0], [2, 3], kernels.APART).astype(np.float32)
        rest = (steps > 3) & (self.components[first] == self.components[second])
        scratch = np.zeros(len(self.degrees), np.uint32), np.empty(2 * SEARCHED_EDGES + 2, "u4")
        graph, found = (self.walked.starts, self.walked.columns), steps[rest]
        kernels.distances(
            *graph,
            first[rest],
            second[rest],
            SEARCHED_EDGES,
            *scratch,
            np.empty(6, np.int64),
            found,
        )
        steps[rest] = found
        return steps

    def _page_ranks(self, sources: np.ndarray, detail: Detail) -> Rows:
        nodes, room = len(self.degrees), len(sources) * detail.ranked_nodes
        scratch = np.zeros((nodes, 3), np.float32), np.empty(nodes + 1, np.uint32)
        ends, found = np.zeros(len(sources) + 1, np.uint32), np.empty(room, np.uint32)
        graph, values = (self.walked.starts, self.walked.columns), np.empty(room, np.float32)
        kernels.page_ranks(
            *graph, sources, TELEPORT, detail.least_mass, *scratch, ends, found, values
        )
        starts = ends[np.searchsorted(sources, np.arange(nodes + 1))]
        rows = values[: ends[-1]], found[: ends[-1]].view(np.int32), starts.view(np.int32)
        return Rows(sparse.csr_array(rows, (nodes, nodes)))

    def _factors(self, edges: np.ndarray, rank: int) -> tuple[Floats, Floats]:
        """Their products are the low-rank adjacency, with the hubs toned down."""
        known, matrix = self._known, self.whole
        if known.is_ordered:
            is_mutual = np.equal(*known.kinds[edges.T]) & (not known.nodes.directed)
            arrows = np.vstack([known.oriented(edges), edges[is_mutual, ::-1]])
            matrix = joined(len(self.degrees), arrows, both_ways=False)
        scales = (self.degrees + self.degrees.mean() + 1e-9) ** -0.5
        matrix = sparse.csr_array(matrix * scales * scales[:, None])
        left, sizes, right = low_rank(matrix, signs(known.nodes.keys)[:, :rank])
        return left * np.sqrt(sizes), right * np.sqrt(sizes)

    def _measures(self) -> Iterator[np.ndarray]:
        graph, degrees = self.whole, self.degrees
        around = graph @ np.log1p(degrees) / degrees.clip(1)
        looped = graph + sparse.eye_array(len(degrees), dtype=np.float32, format="csr")
        own, *_, lowest, highest, pull = structure.measures(looped)
        yield from (own, around, graph @ around / degrees.clip(1), lowest, highest, pull)
        yield from (np.log1p(graph @ (degrees == each).astype(np.float32)) for each in (1, 2))
        yield np.log(np.bincount(self.components).clip(max=LARGE_COMPONENT))[self.components]


def _ages(nodes: int, edges: np.ndarray) -> Iterator[np.ndarray]:
    """Time is counted in edges, so that it needs no unit."""
    ages = np.linspace(1, 0, len(edges), endpoint=False).repeat(2)
    for pick, never in ((np.minimum, 2.0), (np.maximum, 0.0)):
        pick.at(own := np.full(nodes, never), edges.ravel(), ages)
        yield _log(own, 1e-3)
    yield from (np.log1p(np.bincount(edges.ravel(), ages <= each, nodes)) for each in RECENT)


def _log(values: np.ndarray, least: float) -> np.ndarray:
    return np.log1p(values / np.float32(least))
