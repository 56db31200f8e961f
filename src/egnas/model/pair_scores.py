"""Scoring any pairs of a graph with a model for links."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from egnas.core.graph import Floats
from egnas.core.pairs import GROUPS, KnownEdges
from egnas.data.links.pairing import Describer, distinct_edges, pair_graph
from egnas.data.links.splits import edge_draws
from egnas.estimators import predict
from egnas.executors.machine import default_threads
from egnas.model.reading import Reading

# The score of a node with itself, and of two kinds of node that no edge joins.
NEVER = -100
CHUNK = 20_000


def on_threads[T](work: Callable[[np.ndarray], T], parts: Iterable[np.ndarray]) -> Iterable[T]:
    """The first part goes alone, as it makes what the others share."""
    parts = [*parts]
    yield from map(work, parts[:1])
    pool = ThreadPoolExecutor(default_threads())
    try:
        yield from pool.map(work, parts[1:])
    finally:
        pool.shutdown(cancel_futures=True)


class PairScorer:
    """A score depends on the graph and the pair, and not on which other pairs are asked about."""

    def __init__(self, reading: Reading, known: KnownEdges) -> None:
        model = reading.model
        assert model.encoding.pairing
        self._reading, self.known, self._pairing = reading, known, model.encoding.pairing
        self._members, self._ensemble, self._task = model.members, reading.ensemble, model.task
        self._content = self._pairing.content(known)

    @classmethod
    def of(cls, reading: Reading) -> Self:
        raw, graph, pairing = reading.raw, reading.graph, reading.model.encoding.pairing
        assert pairing
        rows, hidden = distinct_edges(raw, graph), np.diag(np.arange(GROUPS) > 0)
        draws = edge_draws(graph, np.column_stack([raw.senders[rows], raw.receivers[rows]]), 0)
        groups = (1 + draws % (GROUPS - 1)).astype("i1")
        return cls(reading, pairing.known(raw, graph, rows, groups, hidden))

    def on(self, known: KnownEdges) -> Self:
        """For a changed graph."""
        if known.nodes is not self.known.nodes:
            return type(self)(self._reading, known)
        changed = copy(self)
        changed.known = known
        return changed

    def scores(self, ends: np.ndarray) -> Floats:
        """A pair that is an edge already is scored with its group of edges hidden."""
        scores = np.full(len(ends), NEVER, np.float32)
        groups = np.where(self.known.can_link(ends), self.known.group_of(ends).clip(0), -1)
        for group in np.unique(groups[groups >= 0]).tolist():
            rows = np.flatnonzero(groups == group)
            rows = rows[np.argsort(ends[rows, 0], kind="stable")]
            _, score = self.view(group, np.unique(ends[rows]))
            chunks = np.array_split(ends[rows], -(-len(rows) // CHUNK))
            scores[rows] = np.concatenate([*on_threads(score, chunks)])
        return scores

    def view(self, group: int, asked: np.ndarray) -> tuple[Describer, Callable[..., Floats]]:
        """The graph without a group, and what scores pairs of the `asked` nodes on it."""
        known = replace(self.known, embeddings={})
        describer = Describer(self._pairing, known, self._content, known.hidden[group], asked)

        def score(ends: np.ndarray) -> Floats:
            pairs = pair_graph(known, ends, np.full(len(ends), group), describer.features(ends))
            logits = self._ensemble.logits(
                lambda at: predict(
                    self._members[at].genome, self._members[at].weights, pairs, self._task
                )
            )
            return logits[:, 0] + pairs.nearness

        return describer, score
