"""The features of pairs that come from the nodes' own: how alike they are, and their neighbours."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from egnas.core.graph import Features, Floats
from egnas.data.links.vectors import Rows, low_rank, products

HOPS, LEADING = (0, 1, 2, 4, 8), 16


class Content(NamedTuple):
    """What is the same whichever edges are hidden."""

    # The principal components, or the features themselves if they are few.
    vectors: Floats
    # Sparse features, weighted by their rarity, if they are compared exactly too.
    words: Rows | None
    own: Floats

    @classmethod
    def of(cls, x: Features, dimensions: int, is_exact: bool, own: tuple[int, ...]) -> Self:
        """Only distances and angles are taken of the components, so each graph has its own."""
        picked = sparse.csr_array(x[:, [*own]]).toarray()
        if x.shape[1] <= dimensions:
            vectors: Any = x if isinstance(x, np.ndarray) else x.toarray()
            return cls(vectors - vectors.mean(axis=0), None, picked)
        if is_exact:
            x = sparse.csr_array(x)
            x = x * np.log((1 + x.shape[0]) / (0.5 + (x != 0).sum(axis=0)), dtype=np.float32)
            x = sparse.csr_array(x * (1 / Rows(x).lengths[:, None]))
        start = np.random.default_rng(0).standard_normal((x.shape[1], dimensions), np.float32)
        _, sizes, vectors = low_rank(x.T, start)
        return cls((vectors - vectors.mean(axis=0)) * sizes, Rows(x) if is_exact else None, picked)


class Likeness:
    def __init__(self, content: Content, walked: sparse.csr_array) -> None:
        scales = sparse.diags_array((np.diff(walked.indptr) + 1).astype(np.float32) ** -0.5)
        step = scales @ (walked + sparse.eye_array(walked.shape[0], dtype=np.float32)) @ scales
        self._content, self.smoothed, vectors = content, [], content.vectors
        for hop in range(HOPS[-1] + 1):
            vectors = step @ vectors if hop else np.ascontiguousarray(vectors)
            self.smoothed += [vectors] * (hop in HOPS)
        self._around = content.words and Rows(step @ content.words.matrix)
        self._own_around = walked @ content.own / np.diff(walked.indptr).clip(1)[:, None]

    def columns(self, first: np.ndarray, second: np.ndarray) -> Iterator[np.ndarray]:
        plain, (_, words, own) = self.smoothed[0], self._content
        for hop, vectors in zip(HOPS, self.smoothed, strict=True):
            _, cosines, distances = products(vectors, vectors, first, second, (LEADING,))
            yield from cosines if hop in (0, 2) else cosines[1:]
            yield from np.log(distances[1:] + 1e-6) if hop < 2 else ()
            if hop in (1, 4):
                yield from (products(vectors, plain, *e)[1][0] for e in _both_ways(first, second))
        yield from (products(self.smoothed[1], plain, end, end)[1][0] for end in (first, second))
        if words and self._around:
            rows = words, self._around
            yield from (x.cosines(y, first, second) for x in rows for y in rows)
        yield from (*own[first].T, *own[second].T, *abs(own[first] - own[second]).T)
        # What a node's partners are like says more of its taste than its own columns do.
        around = self._own_around
        yield from (abs(own[first] - around[second]) + abs(own[second] - around[first])).T


def _both_ways(first: np.ndarray, second: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    return [(first, second), (second, first)]
