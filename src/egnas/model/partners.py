"""Each node's likeliest new partners, without scoring every pair.

Cheap guides name candidates, and the model scores them. A guide that finds good ones names more,
and the nodes that lie next to the best so far are candidates too.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from egnas.core.graph import Floats
from egnas.core.pairs import NO_KIND
from egnas.data.links.paths import LARGE_COMPONENT
from egnas.model.pair_scores import CHUNK, PairScorer, on_threads

MOST_TOP = 1000
# A guide names so many candidates, or as many as are asked for.
GUIDED, ROUNDS = 20, 6
# Nearest vectors are looked for in parts of the graph, of at most so many nodes.
PART = 5000
# The degrees at which another sort of node begins, and how many nodes stand for a sort.
DEGREES, PROBES = (1, 2, 4, 16), 3


class Scored(NamedTuple):
    ends: np.ndarray
    scores: Floats

    @classmethod
    def joined(cls, *parts: "Scored") -> "Scored":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def best(self, count: int) -> "Scored":
        """For each source, best first."""
        # One sort of 64-bit keys. A float's bits rise with it, if a negative one's are flipped.
        bits = (-self.scores).astype(np.float32).view(np.int32).astype(np.int64)
        order = np.argsort(
            (self.ends[:, 0].astype(np.int64) << 32) + (bits ^ (bits >> 31 & 0x7FFFFFFF))
        )
        order = order[ranks_within(self.ends[order, 0]) < count]
        return Scored(self.ends[order], self.scores[order])


def ranks_within(sources: np.ndarray) -> np.ndarray:
    """From 0, in a sorted array."""
    places = np.arange(len(sources))
    return places - np.maximum.accumulate(places * (np.diff(sources, prepend=-1) > 0))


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
        describer, self._score = scorer.view(0, np.arange(known.nodes.nodes))
        paths, self._whole = describer.paths, describer.paths.whole
        self._edges, self._page_ranks = paths.walked.matrix, paths.page_ranks.matrix
        self._step = sparse.csr_array(self._edges / paths.degrees.clip(1)[:, None])
        factors = paths.factors
        if known.is_ordered and not known.nodes.directed:
            factors = np.hstack(factors), np.hstack(factors[::-1])
        self._alike = [_nearest(*factors, 2 * self.width)]
        for vectors in describer.likeness.smoothed[:3] if describer.likeness else ():
            unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
            self._alike.append(_nearest(unit, unit, self.width))
        self._targets = [
            np.flatnonzero(np.isin(known.kinds, np.flatnonzero(e))) for e in known.allowed
        ]
        # Where nothing is near, nodes of one sort have the same partners.
        is_small = np.bincount(paths.components)[paths.components] < LARGE_COMPONENT
        sorts = np.digitize(paths.degrees, DEGREES) + (len(DEGREES) + 1) * (
            2 * known.kinds + is_small
        )
        self._sorts = np.unique(sorts, return_inverse=True)[1]
        rows = [self._likely_for(self._sorts == sort) for sort in range(self._sorts.max() + 1)]
        self._popular = sparse.vstack(rows, format="csr")

    def best(self, sources: np.ndarray) -> Scored:
        linked = self._whole[sources].tocoo()
        tried = np.sort(_keys(np.column_stack([sources[linked.row], linked.col])))
        best = Scored(np.zeros((0, 2), np.int32), np.zeros(0, "f4"))
        offers = [self._offers(sources, guide) for guide in self._guides(sources)]
        for _ in range(ROUNDS):
            offers = [each[~_are_in(each, tried)] for each in offers]
            named = [each[ranks_within(each >> 32) < self.width] for each in offers]
            keys = np.sort(np.concatenate(named))
            if not len(keys := keys[np.diff(keys, prepend=-1) > 0]):
                break
            ends, tried = _ends(keys), np.sort(np.append(tried, keys))
            best = Scored.joined(best, Scored(ends, self._score(ends))).best(self._count)
            fresh = np.sort((own := _keys(best.ends))[_are_in(own, keys)])
            # A guide goes on for the sources that it has just found a partner for.
            served = (np.unique(each[_are_in(each, fresh)] >> 32) for each in named)
            offers = [e[_are_in(e >> 32, theirs)] for e, theirs in zip(offers, served, strict=True)]
            rows, leads = sources.searchsorted(fresh >> 32), _ends(fresh)[:, 1]
            shape = len(sources), self._edges.shape[1]
            leading = sparse.csr_array((np.ones(len(rows), "f4"), (rows, leads)), shape)
            offers += [
                self._offers(sources, leading @ e) for e in (self._page_ranks, *self._alike[1:2])
            ]
        short = sources[
            np.bincount(sources.searchsorted(best.ends[:, 0]), minlength=len(sources)) < self._count
        ]
        return Scored.joined(best, *(self._all_others(each, tried) for each in short))

    def _all_others(self, source: int, tried: np.ndarray) -> Scored:
        """For a node that is linked to nearly all that the guides name."""
        targets = self._targets[self._known.kinds[source]]
        ends = np.column_stack([np.full(len(targets), source), targets]).astype(np.int32)
        ends = ends[self._known.can_link(ends) & ~_are_in(_keys(ends), tried)]
        return Scored(ends, self._score(ends) if len(ends) else np.zeros(0, "f4")).best(self._count)

    def _guides(self, sources: np.ndarray) -> Iterator[sparse.csr_array]:
        """A row for each source, with higher values for its likelier partners."""
        two_steps = self._edges[sources] @ self._step
        yield from (two_steps, _largest(two_steps, 4 * self.width) @ self._step)
        yield from (each[sources] for each in (self._page_ranks, *self._alike))
        yield self._popular[self._sorts[sources]]

    def _offers(self, sources: np.ndarray, guide: sparse.csr_array) -> np.ndarray:
        """The keys of each source's pairs, the guide's likeliest first."""
        listed = guide.tocoo()
        ends = np.column_stack([sources[listed.row], listed.col])
        fits = self._known.can_link(ends) & (self._known.kinds[listed.col] != NO_KIND)
        return _keys(Scored(ends[fits], listed.data[fits]).best(len(ends)).ends)

    def _likely_for(self, is_alike: np.ndarray) -> sparse.csr_array:
        """The partners that suit some of these nodes, wherever those lie."""
        known, own = self._known, np.flatnonzero(is_alike)
        kind, probes = known.kinds[own[0]], own[np.argsort(known.nodes.keys[own])[:PROBES]]
        targets = self._targets[kind]
        lowest = np.full(len(targets), np.inf)
        for probe in probes if len(targets) and kind != NO_KIND else ():
            ends = np.column_stack([np.full(len(targets), probe), targets])
            chunks = np.array_split(ends, -(-len(ends) // CHUNK))
            lowest = np.minimum(lowest, np.concatenate([*on_threads(self._score, chunks)]))
            kept = np.argsort(-lowest, kind="stable")[: 100 * self.width]
            targets, lowest = targets[kept], lowest[kept]
        best = targets[: ROUNDS * self.width]
        return sparse.csr_array(
            (1 / np.arange(1, len(best) + 1), best, [0, len(best)]), (1, len(is_alike))
        )


def _keys(ends: np.ndarray) -> np.ndarray:
    return ends[:, 0].astype(np.int64) << 32 | ends[:, 1]


def _ends(keys: np.ndarray) -> np.ndarray:
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF]).astype(np.int32)


def _are_in(keys: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return np.append(ordered, -1)[ordered.searchsorted(keys)] == keys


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
        if len(theirs) > PART:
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
