"""How a graph's pairs become a model's inputs, in training and ever after."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field, NonNegativeInt
from scipy import sparse
from threadpoolctl import threadpool_limits

from egnas.core.errors import InputError
from egnas.core.graph import Floats, Graph
from egnas.core.pairs import KnownEdges, PairGraph
from egnas.data.links.content import Content, Likeness
from egnas.data.links.kinds import Kinds
from egnas.data.links.paths import DETAILS, Paths
from egnas.data.raw import RawGraph, Stored

# So many of the nodes' fullest columns are given as they are.
MOST_OWN, FULL = 24, 0.05
# Sparse features are compared exactly if those of all neighbourhoods have no more values.
MOST_VALUES = 30_000_000


def distinct_edges(raw: RawGraph, graph: Graph) -> np.ndarray:
    """The rows of the first of each, the earliest first if they have times. No loop is one."""
    rows = np.flatnonzero((raw.senders != raw.receivers) & raw.counts)
    if raw.edge_times is not None:
        keys = np.bitwise_xor(graph.keys[raw.senders[rows]], graph.keys[raw.receivers[rows]])
        rows = rows[np.lexsort((keys, np.nan_to_num(raw.edge_times[rows], nan=-np.inf)))]
    first, second = raw.senders[rows].astype(np.int64), raw.receivers[rows]
    if not graph.directed:
        first, second = np.minimum(first, second), np.maximum(first, second)
    return rows[np.sort(np.unique(first << 32 | second, return_index=True)[1])]


class Pairing(Stored):
    kinds: Kinds
    is_timed: bool
    detail: int = Field(ge=0, lt=len(DETAILS))
    is_exact: bool
    own: tuple[NonNegativeInt, ...]
    # The number of a pair's features, once they have been made.
    width: NonNegativeInt = 0

    @classmethod
    def fit(cls, graph: Graph, kinds: Kinds, is_timed: bool) -> Self:
        x, detail = graph.features, sum(graph.nodes > each.nodes for each in DETAILS)
        shares = np.asarray((x != 0).mean(axis=0))
        is_wordy = sparse.issparse(x) and graph.width > DETAILS[detail].dimensions
        fullest = np.argsort(-shares, kind="stable")[:MOST_OWN]
        return cls(
            kinds=kinds,
            is_timed=is_timed,
            detail=detail,
            is_exact=is_wordy and x.size * graph.adjacency.nnz / graph.nodes <= MOST_VALUES,
            own=tuple(sorted(fullest[shares[fullest] >= (0.5 if is_wordy else FULL)].tolist())),
        )

    def known(
        self, raw: RawGraph, graph: Graph, rows: np.ndarray, groups: np.ndarray, hidden: np.ndarray
    ) -> KnownEdges:
        """Of these `rows` of the edges."""
        ends = np.column_stack([raw.senders[rows], raw.receivers[rows]]).astype(np.int32)
        loops = sparse.eye_array(graph.nodes, dtype=np.float32, format="csr")
        kinds, is_ordered = self.kinds.of(raw, ends, graph.directed), self.kinds.are_ordered
        nodes = replace(graph, adjacency=loops)
        return KnownEdges(nodes, ends, groups, hidden, *kinds, is_ordered or graph.directed)

    def content(self, known: KnownEdges) -> Content | None:
        if not known.nodes.width:
            return None
        return Content.of(
            known.nodes.features, DETAILS[self.detail].dimensions, self.is_exact, self.own
        )

    def described(
        self, known: KnownEdges, ends: np.ndarray, groups: np.ndarray, threads: int
    ) -> PairGraph:
        """Each pair with its features, from the graph without its group."""
        views, view_of = np.unique(known.hidden, axis=0, return_inverse=True)
        view_of = view_of.ravel()[groups]

        def describe(view: int) -> Floats:
            own = ends[view_of == view]
            return Describer(self, known, content, views[view], np.unique(own)).features(own)

        # With one thread each, products round alike on every machine size.
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
            content, used = self.content(known), np.unique(view_of)
            parts = np.vstack([*pool.map(describe, used)])
        features = np.empty_like(parts)
        features[np.argsort(view_of, kind="stable")] = parts
        return pair_graph(known, ends, groups, features)


class Describer:
    """Gives pairs of the `asked` nodes their features, on the graph without the `hidden` groups."""

    def __init__(
        self,
        pairing: Pairing,
        known: KnownEdges,
        content: Content | None,
        hidden: np.ndarray,
        asked: np.ndarray,
    ) -> None:
        self._known, self._width, edges = known, pairing.width, known.visible(hidden)
        self.paths = Paths(
            known, edges, DETAILS[pairing.detail], pairing.is_timed, asked.astype(np.uint32)
        )
        self.likeness = content and Likeness(content, self.paths.walked.matrix)

    def features(self, ends: np.ndarray) -> Floats:
        ends = self._in_order(ends)
        turn = np.argsort(ends[:, 0], kind="stable")
        first, second = np.array(ends[turn].T, np.uint32, order="C")
        parts = (self.paths, self.likeness) if self.likeness else (self.paths,)
        columns = np.array([e for part in parts for e in part.columns(first, second)], np.float32)
        if self._width not in (0, len(columns)):
            raise InputError("the model does not fit its pairs' features; copy the model again")
        return np.ascontiguousarray(columns.T)[np.argsort(turn)]

    def _in_order(self, ends: np.ndarray) -> np.ndarray:
        """Where the order means nothing, the end with fewer edges comes first."""
        known = self._known
        if known.nodes.directed:
            return ends
        turns = np.greater(*known.nodes.keys[ends.T])
        for by in (self.paths.degrees, *[known.kinds] * known.is_ordered):
            first, second = by[ends.T]
            turns = np.where(first == second, turns, first > second)
        return np.where(turns[:, None], ends[:, ::-1], ends)


def pair_graph(
    known: KnownEdges, ends: np.ndarray, groups: np.ndarray, features: Floats
) -> PairGraph:
    loops = sparse.eye_array(len(ends), dtype=np.float32, format="csr")
    return PairGraph(features, loops, known=known, ends=known.oriented(ends), groups=groups)
