"""Whole graphs as a problem about nodes: each example is a graph, and a node of `WholeGraphs`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from egnas.core.graph import Features, Floats, Graph, adjacency_of

# A group with more than this share of the examples is dealt before the others.
LARGE_SHARE = 0.02


class Sizes(NamedTuple):
    """What a cost is estimated from. The first two are means over the graphs."""

    nodes: float
    messages: float
    features: int
    edge_features: int
    # The share of the nodes that a row of features is needed for.
    distinct: float = 1.0


@dataclass(frozen=True)
class Collection:
    """Graphs side by side. An edge is two messages, one each way, and they go by receiver."""

    # The distinct rows, and that of each node. Most atoms are like many others.
    features: Features
    node_kinds: np.ndarray
    # Where each graph's nodes start, and each node's messages.
    node_starts: np.ndarray
    starts: np.ndarray
    # Per message: its sender, the one that goes the other way, and its row of `edge_features`.
    senders: np.ndarray
    opposites: np.ndarray
    kinds: np.ndarray
    edge_features: Floats
    # The mean number of nodes in training. A sum over a graph is divided by it.
    usual_size: float = 1.0

    def __len__(self) -> int:
        return len(self.node_starts) - 1

    @property
    def sizes(self) -> Sizes:
        widths = self.features.shape[1], self.edge_features.shape[1]
        nodes, distinct = (
            len(self.node_kinds),
            self.features.shape[0] / max(len(self.node_kinds), 1),
        )
        return Sizes(nodes / len(self), len(self.senders) / len(self), *widths, distinct)

    @cached_property
    def owners(self) -> np.ndarray:
        """Each node's graph."""
        return _numbered(self.node_starts)

    @cached_property
    def receivers(self) -> np.ndarray:
        return _numbered(self.starts)

    @cached_property
    def message_owners(self) -> np.ndarray:
        return self.owners[self.receivers]

    @property
    def sources(self) -> np.ndarray:
        """Per message, its source: a distinct pair of a sender's kind and an edge's."""
        return self._sources[0]

    @property
    def source_nodes(self) -> np.ndarray:
        return self._sources[1]

    @property
    def source_edges(self) -> np.ndarray:
        return self._sources[2]

    @cached_property
    def _sources(self) -> list[np.ndarray]:
        edges = max(len(self.edge_features), 1)
        pairs = self.node_kinds[self.senders].astype(np.int64) * edges + self.kinds
        used, sources = _renumbered(pairs, self.features.shape[0] * edges)
        return [each.astype(np.uint32) for each in (sources, *divmod(used, edges))]

    def take(self, graphs: np.ndarray) -> Self:
        """A batch, with dense features, in the types that the kernels take."""
        first, end = self.node_starts[graphs], self.node_starts[graphs + 1]
        nodes, node_starts = _ranges(first, end)
        messages, bounds = _ranges(self.starts[first], self.starts[end])
        rows, node_kinds = _renumbered(self.node_kinds[nodes], self.features.shape[0])
        used, kinds = _renumbered(self.kinds[messages], len(self.edge_features))
        counts, features = np.diff(bounds), self.features[rows]
        indices = {
            "node_kinds": node_kinds,
            "node_starts": node_starts,
            "starts": np.append(0, np.cumsum(self.starts[nodes + 1] - self.starts[nodes])),
            "senders": self.senders[messages] + (node_starts[:-1] - first).repeat(counts),
            "opposites": self.opposites[messages] + np.arange(len(messages)) - messages,
            "kinds": kinds,
        }
        return replace(
            self,
            features=features if isinstance(features, np.ndarray) else features.toarray(),
            edge_features=self.edge_features[used],
            **{name: each.astype(np.uint32) for name, each in indices.items()},
        )

    def as_graph(self) -> Graph:
        """Without the edges' features."""
        adjacency = adjacency_of(len(self.owners), self.senders, self.receivers, None, True)
        return Graph(self.features[self.node_kinds], adjacency)


@dataclass(frozen=True, kw_only=True)
class WholeGraphs(Graph):
    """It has no edges. Its features are the graphs' own columns and their descriptors."""

    collection: Collection
    # Per graph, how often it holds each common substructure, the commonest first.
    substructures: sparse.csr_array
    # Per graph, the group that a fold keeps whole.
    groups: np.ndarray


def dealt(groups: np.ndarray, strata: np.ndarray, hands: int, seed: int = 0) -> np.ndarray:
    """Per example, its hand. Groups stay whole, and each stratum is spread as evenly as they let.

    The largest groups go to the first hands. A group counts in the rarest stratum that it has.
    """
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    _, strata, members = np.unique(strata, return_inverse=True, return_counts=True)
    counts = sparse.csr_array((np.ones(len(groups), int), (groups, strata)))
    rarest = np.minimum.reduceat(members.argsort().argsort()[counts.indices], counts.indptr[:-1])
    large = sizes * (sizes > max(LARGE_SHARE * len(groups), 1))
    order = np.lexsort((np.random.default_rng(seed).random(len(sizes)), rarest, -large))
    by_rarity, bounds = members.argsort().tolist(), counts.indptr.tolist()
    entries = [*zip(counts.indices.tolist(), counts.data.tolist(), strict=True)]
    held, totals, hand_of = [[0] * hands for _ in members], [0] * hands, np.empty(len(sizes), int)
    for group, rarity, size in np.column_stack([order, rarest[order], sizes[order]]).tolist():
        own = held[by_rarity[rarity]]
        hand = min(range(hands), key=lambda at: (totals[at] > 0, own[at], totals[at]))
        hand_of[group], totals[hand] = hand, totals[hand] + size
        for stratum, count in entries[bounds[group] : bounds[group + 1]]:
            held[stratum][hand] += count
    return hand_of[groups]


def _renumbered(codes: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct codes, and the position of each among them. Counting is quicker than sorting."""
    if limit > 8 * len(codes):
        return np.unique(codes, return_inverse=True)
    is_used = np.bincount(codes, minlength=limit) > 0
    return np.flatnonzero(is_used), (is_used.cumsum() - 1)[codes]


def _numbered(starts: np.ndarray) -> np.ndarray:
    return np.arange(len(starts) - 1, dtype=np.uint32).repeat(np.diff(starts))


def _ranges(first: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of all the ranges, and where each range starts among them."""
    starts = np.append(0, np.cumsum(end - first))
    return np.arange(starts[-1]) + (first - starts[:-1]).repeat(end - first), starts
