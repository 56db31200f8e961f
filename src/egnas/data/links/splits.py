"""Which edges are held out, and which are hidden together."""

from typing import NamedTuple

import numpy as np

from egnas.core.errors import InputError
from egnas.core.graph import Graph
from egnas.core.pairs import GROUPS, pair_keys
from egnas.core.structure import hashed
from egnas.data.names import folded
from egnas.data.options import ORDERS, RANDOM, TIME
from egnas.data.raw import TEST, TRAIN, UNLABELLED, VALIDATION, RawGraph

# Until the test edges are taken away, they have a group of their own.
VALIDATION_GROUP, TEST_GROUP = 1, GROUPS
# So many edges of a group are examples, and of a part that the user gave.
MOST_IN_A_GROUP, MOST_GIVEN = 3000, 30_000
FEWEST_EDGES = 2 * GROUPS
# The edges that are always known, and those to train on, validate on and test on.
FEWEST_TIMES = 4


class EdgeSplit(NamedTuple):
    # Per edge, its group and whether it is an example.
    groups: np.ndarray
    is_example: np.ndarray
    # See `KnownEdges`.
    hidden: np.ndarray
    # Whether the hidden groups are not there yet for the others, as opposed to only out of sight.
    is_ordered: bool

    def unseen(self, group: int) -> np.ndarray:
        """The groups whose edges may be drawn as this one's non-edges, as it cannot know them."""
        is_later = self.hidden[group] & ~self.hidden[:, group] & self.is_ordered
        return is_later & bool(group)


def goes_by_time(raw: RawGraph, rows: np.ndarray, split_by: object) -> bool:
    kind = None if split_by is None else folded(split_by)
    if kind not in (None, *ORDERS):
        raise InputError(f"for links, --split-by takes {RANDOM} or {TIME}")
    if raw.edge_times is None and kind == TIME:
        raise InputError("--split-by time needs the edges' times; name them with --event-time")
    if raw.edge_times is None or kind == RANDOM or raw.edge_parts is not None:
        return False
    if len(np.unique(_periods(raw.edge_times[rows]))) >= FEWEST_TIMES:
        return True
    if kind == TIME:
        raise InputError(f"{raw.name}: the edges have too few times; pass --split-by {RANDOM}")
    raw.notes.append("The edges have too few times to be split by them.")
    return False


def split_edges(
    raw: RawGraph, graph: Graph, rows: np.ndarray, by_time: bool, seed: int
) -> EdgeSplit:
    """An edge and its reverse are one link. No order of the rows changes which are held out."""
    ends = np.column_stack([raw.senders[rows], raw.receivers[rows]])
    keys, first, link_of = np.unique(pair_keys(ends), return_index=True, return_inverse=True)
    if len(keys) < FEWEST_EDGES:
        raise InputError(
            f"{raw.name}: {len(keys)} distinct edge(s) are too few to learn links from; it takes "
            f"{FEWEST_EDGES}"
        )
    draws = edge_draws(graph, ends, seed)
    if by_time:
        assert raw.edge_times is not None
        return _by_time(raw.edge_times[rows], first[link_of], draws)
    if raw.edge_parts is None:
        return dealt(draws, np.arange(1, TEST_GROUP + 1))
    return _as_given(_parts_of_links(raw, keys)[link_of], draws, raw.name)


def edge_draws(graph: Graph, ends: np.ndarray, seed: int) -> np.ndarray:
    """A random number for each edge, which its reverse has too."""
    return hashed(np.bitwise_xor(*graph.keys[ends.T]) + hashed(np.array([seed])))


def dealt(
    draws: np.ndarray, turns: np.ndarray, is_free: np.ndarray | slice = np.s_[:]
) -> EdgeSplit:
    """The free edges go to these groups in turn, until those are full."""
    ranks = np.unique(draws[is_free], return_inverse=True)[1]
    groups, hidden = np.zeros(len(draws), np.int8), np.zeros((GROUPS, GROUPS), bool)
    groups[is_free] = turns[ranks % len(turns)] * (ranks < len(turns) * MOST_IN_A_GROUP)
    # Where the groups are small beside the graph, several are hidden at once, to save time.
    views = np.ceil((GROUPS - 1) * np.mean(groups[is_free] > 0))
    hidden[1:, 1:] = np.equal.outer(*[np.arange(1, GROUPS) % views] * 2)
    return EdgeSplit(groups, groups > 0, hidden, is_ordered=False)


def _as_given(parts: np.ndarray, draws: np.ndarray, name: str) -> EdgeSplit:
    if (parts == TRAIN).sum() < FEWEST_EDGES:
        raise InputError(f"{name}: it takes {FEWEST_EDGES} edges in 'train' to learn links")
    validates = bool((parts == VALIDATION).any())
    groups, _, hidden, _ = dealt(draws, np.arange(1 + validates, GROUPS), parts == TRAIN)
    groups[parts == VALIDATION], groups[parts == TEST] = VALIDATION_GROUP, TEST_GROUP
    if validates:
        hidden[VALIDATION_GROUP], hidden[1:, VALIDATION_GROUP] = False, True
    return EdgeSplit(groups, _first_of_each(groups, draws, MOST_GIVEN), hidden, validates)


def _by_time(times: np.ndarray, earliest: np.ndarray, draws: np.ndarray) -> EdgeSplit:
    """The later a group, the lower its number. `earliest` is the first edge of each one's link."""
    periods = np.unique(_periods(times), return_inverse=True)[1]
    groups = np.where(periods == periods.max(), TEST_GROUP, periods.max() - periods) * (periods > 0)
    hidden = np.tri(GROUPS, dtype=bool) & (np.arange(GROUPS) > 0)
    # The answer to an earlier edge is no example, as that edge is there to be seen.
    is_example = _first_of_each(groups * (groups == groups[earliest]), draws, MOST_IN_A_GROUP)
    return EdgeSplit(groups.astype(np.int8), is_example, hidden, is_ordered=True)


def _first_of_each(groups: np.ndarray, draws: np.ndarray, most: int) -> np.ndarray:
    is_example = np.zeros(len(groups), bool)
    for group in range(1, TEST_GROUP + 1):
        own = np.flatnonzero(groups == group)
        is_example[own[np.argsort(draws[own], kind="stable")[:most]]] = True
    return is_example


def _periods(times: np.ndarray) -> np.ndarray:
    """Tenths of the edges, of which the first three are one. Equal times stay together."""
    times = np.nan_to_num(times, nan=-np.inf)
    tenths = GROUPS * np.sort(times).searchsorted(times) // len(times)
    return tenths.clip(2) if len(np.unique(tenths.clip(2))) >= FEWEST_TIMES else tenths


def _parts_of_links(raw: RawGraph, keys: np.ndarray) -> np.ndarray:
    """A link that is listed in several parts is in the most held out of them."""
    assert raw.edge_parts is not None
    listed = pair_keys(np.column_stack([raw.senders, raw.receivers]))
    rows = np.flatnonzero(np.isin(listed, keys) & (raw.edge_parts != UNLABELLED))
    np.maximum.at(
        parts := np.full(len(keys), -1), keys.searchsorted(listed[rows]), raw.edge_parts[rows]
    )
    return parts
