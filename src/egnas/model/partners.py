"""Each node's likeliest new partners, without scoring every pair.

Cheap guides name candidates, and the model scores them. Then it scores the nodes that lie next to
the best so far, for as long as that finds better ones.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from egnas.core.graph import Floats
from egnas.core.pairs import NO_KIND
from egnas.model.pair_scores import CHUNK, PairScorer, on_threads

MOST_TOP = 1000
# A guide names so many candidates, or as many as are asked for.
GUIDED, ROUNDS = 20, 3
# Nearest vectors are looked for in parts of the graph, of at most so many nodes.
PART = 2500
# So many scores against random nodes tell which nodes are likely partners of anyone.
PROBES = 3


class Scored(NamedTuple):
    ends: np.ndarray
    scores: Floats

    @classmethod
    def joined(cls, *parts: "Scored") -> "Scored":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def best(self, count: int) -> "Scored":
        """For each source, best first."""
        order = np.lexsort((-self.scores, self.ends[:, 0]))
        order = order[ranks_within(self.ends[order, 0]) < count]
        return Scored(self.ends[order], self.scores[order])


def ranks_within(sources: np.ndarray) -> np.ndarray:
    """From 0, in a sorted array."""
    return np.arange(len(sources)) - sources.searchsorted(sources)


def likeliest_partners(
    scorer: PairScorer, sources: np.ndarray, count: int, tell: Callable[[int, int], None]
) -> Scored:
    """It calls `tell` with the sources that are done, and all."""
    known, search = scorer.known, _Search(scorer, count)
    # The answer to an edge is a link that is not there yet too, but it needs that edge hidden.
    back = known.ends[:, ::-1] if known.nodes.directed else known.ends[:0]
    back = back[~np.isin(_keys(back), _keys(known.ends)) & known.can_link(back)]
    found = [Scored(back, scorer.scores(back))]
    chunks = np.array_split(sources, -(-len(sources) * 4 * search.width // CHUNK))
    for done, best in enumerate(on_threads(search.best, filter(len, chunks)), start=1):
        found.append(best)
        tell(len(sources) * done // len(chunks), len(sources))
    return Scored.joined(*found).best(count)


class _Search:
    def __init__(self, scorer: PairScorer, count: int) -> None:
        self._known = known = scorer.known
        self._count, self.width = count, max(count, GUIDED)
        describer, self._score = scorer.view(0, everyone := np.arange(known.nodes.nodes))
        paths, self._none = describer.paths, np.zeros(len(known.hidden), bool)
        self._edges = paths.walked.matrix
        self._step = sparse.csr_array(self._edges / paths.degrees.clip(1)[:, None])
        self._alike = [_nearest(*paths.factors, 2 * self.width)]
        for vectors in describer.likeness.smoothed[:3] if describer.likeness else ():
            unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
            self._alike.append(_nearest(unit, unit, 2 * self.width))
        self._page_ranks = paths.page_ranks.matrix
        self._popular = self._likely_for_anyone(everyone)

    def best(self, sources: np.ndarray) -> Scored:
        tried, best = np.zeros(0, np.int64), Scored(np.zeros((0, 2), np.int32), np.zeros(0, "f4"))
        guides, fresh = self._guides(sources), best
        for _ in range(1 + ROUNDS):
            named = [self._new(sources, each, tried) for each in guides]
            keys = np.unique(np.concatenate(named))
            if not len(keys):
                break
            ends, tried = _ends(keys), np.sort(np.append(tried, keys))
            best = Scored.joined(best, Scored(ends, self._score(ends))).best(self._count)
            fresh = best.ends[_are_in(_keys(best.ends), keys)]
            leads = _rows(sources.searchsorted(fresh[:, 0]), fresh[:, 1], len(sources), self._edges)
            guides = (leads @ each for each in (self._page_ranks, *self._alike[1:2]))
        return best

    def _guides(self, sources: np.ndarray) -> Iterator[sparse.csr_array]:
        two_steps = self._edges[sources] @ self._step
        yield from (two_steps, _largest(two_steps, 4 * self.width) @ self._step)
        yield from (each[sources] for each in (self._page_ranks, *self._alike))
        yield self._popular[self._known.kinds[sources]]

    def _new(self, sources: np.ndarray, guide: sparse.csr_array, tried: np.ndarray) -> np.ndarray:
        """The keys of each source's best candidates by the guide, among those left."""
        listed = guide.tocoo()
        ends = np.column_stack([sources[listed.row], listed.col])
        is_new = self._known.is_new(ends, self._none) & ~_are_in(_keys(ends), tried)
        is_new &= self._known.kinds[listed.col] != NO_KIND
        return _keys(Scored(ends[is_new], listed.data[is_new]).best(self.width).ends)

    def _likely_for_anyone(self, everyone: np.ndarray) -> sparse.csr_array:
        """A row for each kind of source. It holds enough nodes to fill any source's places."""
        known, random, rows = self._known, np.random.default_rng(0), []
        for kind, allowed in enumerate(known.allowed):
            targets = everyone[allowed[known.kinds] & (known.kinds != NO_KIND)]
            own, means = everyone[known.kinds == kind], np.zeros(len(targets))
            own = own[np.argsort(known.nodes.keys[own])]
            for probe in random.choice(own, PROBES) if len(targets) and len(own) else ():
                ends = np.column_stack([np.full(len(targets), probe), targets])
                chunks = np.array_split(ends, -(-len(ends) // CHUNK))
                scores = np.concatenate([*on_threads(self._score, chunks)])
                means = scores if not means.any() else np.minimum(means, scores)
            best = targets[np.argsort(-means, kind="stable")[: 10 * self.width]]
            row = 1 / np.arange(1.0, len(best) + 1), best, [0, len(best)]
            rows.append(sparse.csr_array(row, (1, len(everyone))))
        return sparse.vstack(rows, format="csr")


def _keys(ends: np.ndarray) -> np.ndarray:
    return ends[:, 0].astype(np.int64) << 32 | ends[:, 1]


def _ends(keys: np.ndarray) -> np.ndarray:
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32)


def _are_in(keys: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return np.append(ordered, -1)[ordered.searchsorted(keys)] == keys


def _rows(
    rows: np.ndarray, columns: np.ndarray, count: int, like: sparse.csr_array
) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), "f4"), (rows, columns)), (count, like.shape[1]))


def _largest(matrix: sparse.csr_array, count: int) -> sparse.csr_array:
    listed = matrix.tocoo()
    ends, values = Scored(np.column_stack(listed.coords), listed.data).best(count)
    return sparse.csr_array((values, tuple(ends.T)), matrix.shape)


def _nearest(queries: Floats, items: Floats, count: int) -> sparse.csr_array:
    """For each query, the items with the largest products, among those of its part."""
    random, nodes = np.random.default_rng(0), len(queries)
    parts, rows, columns, values = [(np.arange(nodes), np.arange(nodes))], [], [], []
    while parts:
        own, theirs = parts.pop()
        if len(theirs) > 2 * PART:
            # A plane through the origin, so that it parts directions and not lengths.
            axis = np.subtract(*items[random.choice(theirs, 2, replace=False)])
            sides = [_angles(vectors, axis) for vectors in (queries[own], items[theirs])]
            order = np.argsort(sides[1], kind="stable")
            is_low = sides[0] < sides[1][order[half := len(order) // 2]]
            parts += [(own[is_low], theirs[order[:half]]), (own[~is_low], theirs[order[half:]])]
            continue
        for some in np.array_split(own, len(own) // 500 + 1):
            products, kept = queries[some] @ items[theirs].T, min(count, len(theirs))
            best = np.argpartition(products, -kept, axis=1)[:, -kept:]
            rows.append(some.repeat(kept))
            columns.append(theirs[best].ravel())
            values.append(np.take_along_axis(products, best, 1).ravel())
    entries = np.concatenate(values), (np.concatenate(rows), np.concatenate(columns))
    return sparse.csr_array(entries, (nodes, nodes))


def _angles(vectors: Floats, axis: Floats) -> Floats:
    return vectors @ axis / np.linalg.norm(vectors, axis=1).clip(1e-12)
