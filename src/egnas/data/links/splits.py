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
# So many edges of a group are examples.
MOST_IN_A_GROUP = 3000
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
    draws = hashed(np.bitwise_xor(*graph.keys[ends[first].T]) + hashed(np.array([seed])))
    each, hidden = np.arange(GROUPS), np.zeros((GROUPS, GROUPS), bool)
    if by_time:
        assert raw.edge_times is not None
        periods = np.unique(_periods(raw.edge_times[rows]), return_inverse=True)[1]
        groups = np.where(periods == periods.max(), TEST_GROUP, periods.max() - periods)
        groups[periods == 0] = 0
        hidden[1:, 1:] = each[1:, None] >= each[1:]
        may_be_asked = groups == groups[first][link_of]
    else:
        parts = _parts_of_links(raw, keys)
        groups, may_be_asked = _dealt(draws, parts, raw.name)[link_of], np.ones(len(rows), bool)
        # Where the groups are small beside the graph, several are hidden at once, to save time.
        views = np.ceil(GROUPS * np.mean((groups > 0) & (groups < TEST_GROUP)) - 1e-9)
        hidden[1:, 1:] = each[1:, None] % views == each[1:] % views
        if parts is not None and (parts == VALIDATION).any():
            hidden[VALIDATION_GROUP], hidden[1:, VALIDATION_GROUP] = False, True
    is_example = np.zeros(len(rows), bool)
    for group in range(1, TEST_GROUP + 1):
        own = np.flatnonzero((groups == group) & may_be_asked)
        most = MOST_IN_A_GROUP * (GROUPS if raw.edge_parts is not None and group in _HELD else 1)
        is_example[own[np.argsort(draws[link_of[own]], kind="stable")[:most]]] = True
    is_ordered = by_time or bool(hidden[1:, VALIDATION_GROUP].all() and not hidden[1, 2:].any())
    return EdgeSplit(groups.astype(np.int8), is_example, hidden, is_ordered)


_HELD = (VALIDATION_GROUP, TEST_GROUP)


def _periods(times: np.ndarray) -> np.ndarray:
    """Tenths of the edges, of which the first three are one. Equal times stay together."""
    times = np.nan_to_num(times, nan=-np.inf)
    tenths = GROUPS * np.sort(times).searchsorted(times) // len(times)
    return tenths.clip(2) if len(np.unique(tenths.clip(2))) >= FEWEST_TIMES else tenths


def _parts_of_links(raw: RawGraph, keys: np.ndarray) -> np.ndarray | None:
    """A link that is listed in several parts is in the most held out of them."""
    if raw.edge_parts is None:
        return None
    listed = pair_keys(np.column_stack([raw.senders, raw.receivers]))
    rows = np.flatnonzero(np.isin(listed, keys) & (raw.edge_parts != UNLABELLED))
    np.maximum.at(
        parts := np.full(len(keys), -1), keys.searchsorted(listed[rows]), raw.edge_parts[rows]
    )
    return parts


def _dealt(draws: np.ndarray, parts: np.ndarray | None, name: str) -> np.ndarray:
    groups, turns = np.zeros(len(draws), int), np.arange(1, TEST_GROUP + 1)
    free = np.argsort(draws, kind="stable")
    if parts is not None:
        groups[parts == VALIDATION], groups[parts == TEST] = _HELD
        free, turns = free[parts[free] == TRAIN], turns[int((parts == VALIDATION).any()) : -1]
        if len(free) < FEWEST_EDGES:
            raise InputError(f"{name}: it takes {FEWEST_EDGES} edges in 'train' to learn links")
    free = free[: len(turns) * MOST_IN_A_GROUP]
    groups[free] = np.resize(turns, len(free))
    return groups
