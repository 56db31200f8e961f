"""Links as a problem about nodes: each example is a pair, and a node of a `PairGraph`.

The edges are dealt into groups. A pair belongs to a group too, and is predicted from the graph
without that group's edges. So a pair's own edge is missing, and nothing else tells it from a
non-edge of the same group.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from egnas.core.errors import InputError
from egnas.core.genome import Genome
from egnas.core.graph import Graph, adjacency_of
from egnas.core.pair_genome import PairNetwork

# Group 0 hides nothing and is never hidden. In a search, its pairs are those of the test.
GROUPS = 10
# The non-edges that are drawn for each edge: anywhere, and by a walk of two or of three steps.
RANDOM_DRAWS, WALKED_DRAWS = 2, 0.5
NO_KIND = -1
# The group of a pair whose features come from another deal of the edges. Networks pass it over.
OTHER_DEAL = -1
MOST_ROUNDS = 30


def pair_keys(ends: np.ndarray) -> NDArray[np.int64]:
    """Equal for two pairs of the same nodes, in whichever order."""
    low, high = np.minimum(*ends.T), np.maximum(*ends.T)
    return low.astype(np.int64) << 32 | high


@dataclass(frozen=True)
class KnownEdges:
    # The nodes' features and keys. Its edges are not read.
    nodes: Graph
    # A row for each distinct edge, the earliest first if they have times, and its group.
    ends: NDArray[np.int32]
    groups: NDArray[np.int8]
    # Per group, which groups are missing from the graph that predicts it.
    hidden: NDArray[np.bool_]
    # Per node its kind, and for two kinds whether an edge may lead from one to the other.
    kinds: NDArray[np.int32]
    allowed: NDArray[np.bool_]
    # Whether a pair's first end plays another part than its second: by direction, or by kind.
    is_ordered: bool = False
    # If it is a dict, networks keep their embeddings there, for the next pairs.
    embeddings: dict[object, Any] | None = field(default=None, compare=False)

    def visible(self, hidden: np.ndarray) -> np.ndarray:
        return self.ends[~hidden[self.groups]]

    def graph_without(self, hidden: np.ndarray) -> Graph:
        nodes, (senders, receivers) = self.nodes, self.visible(hidden).T
        return replace(
            nodes, adjacency=adjacency_of(nodes.nodes, senders, receivers, None, nodes.directed)
        )

    def group_of(self, pairs: np.ndarray) -> np.ndarray:
        """That of the first edge between the two nodes, in either direction, or else -1."""
        (keys, groups), wanted = self._by_key, pair_keys(pairs)
        found = keys.searchsorted(wanted)
        return np.where(keys[found] == wanted, groups[found], -1)

    def can_link(self, pairs: np.ndarray) -> np.ndarray:
        """A node without a kind is given the benefit of the doubt."""
        first, second = self.kinds[pairs.T]
        is_open = self.allowed[first, second] | (first == NO_KIND) | (second == NO_KIND)
        return is_open & (pairs[:, 0] != pairs[:, 1])

    @cached_property
    def room(self) -> np.ndarray:
        """For two kinds, how many pairs an edge could join."""
        sizes = np.diff(self._by_kind[1]).astype(np.float64)
        return np.outer(sizes, sizes) * self.allowed

    def oriented(self, pairs: np.ndarray) -> np.ndarray:
        """Without directions, the end of the lower kind comes first."""
        if self.nodes.directed or not self.is_ordered:
            return pairs
        return np.where(np.greater(*self.kinds[pairs.T])[:, None], pairs[:, ::-1], pairs)

    def non_edges(self, count: int, unseen: np.ndarray, random: np.random.Generator) -> np.ndarray:
        """Every pair of fitting kinds is as likely. Edges of the `unseen` groups count as none."""
        (members, starts), found = self._by_kind, np.zeros((0, 2), np.int32)
        shares, sizes = np.cumsum(self.room / self.room.sum()), np.diff(starts)
        for turn in range(MOST_ROUNDS):
            draws = random.random(((count - len(found) + 8) * (turn**3 + 11) // 10, 3))
            kinds = np.column_stack(
                divmod(shares[:-1].searchsorted(draws[:, 0], "right"), len(sizes))
            )
            drawn = members[starts[kinds] + (draws[:, 1:] * sizes[kinds]).astype(int)]
            found = np.vstack([found, drawn[self.is_new(drawn, unseen)]])
            if len(found) >= count:
                return self.oriented(found[:count])
        raise InputError(
            "nearly all pairs of nodes, of the kinds that edges join, are linked already"
        )

    def is_new(self, pairs: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        return self.can_link(pairs) & np.append(unseen, True)[self.group_of(pairs)]

    @cached_property
    def _by_key(self) -> tuple[np.ndarray, np.ndarray]:
        keys, first = np.unique(pair_keys(self.ends), return_index=True)
        return np.append(keys, np.iinfo(np.int64).max), np.append(self.groups[first], -1)

    @cached_property
    def _by_kind(self) -> tuple[np.ndarray, np.ndarray]:
        members = np.argsort(self.kinds, kind="stable").astype(np.int32)
        return members, self.kinds[members].searchsorted(np.arange(len(self.allowed) + 1))


@dataclass(frozen=True, kw_only=True)
class PairGraph(Graph):
    """It has no edges. Its features are the pairs' own, of which the first is their `nearness`."""

    known: KnownEdges
    # Per pair, its two nodes and its group.
    ends: NDArray[np.int32]
    groups: NDArray[np.int8]

    @property
    def nearness(self) -> np.ndarray:
        """The logarithm of how much likelier a pair is drawn as a non-edge than a distant one.

        Near non-edges teach a model to rank a node's candidates, but it takes them for the rule.
        Adding this to its logit undoes that.
        """
        return self.features[:, 0]

    def seen_by(self, genome: Genome) -> Graph:
        return self.known.nodes if isinstance(genome, PairNetwork) else super().seen_by(genome)
