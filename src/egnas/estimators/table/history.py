"""For the labels of edges: the known labels of the other edges at each end."""

from collections.abc import Iterator

import numpy as np

from egnas.core.graph import Floats
from egnas.core.incidence import WAYS, Incidence, Way
from egnas.estimators.table.columns import on_grid

# The gene `edge_history` takes the first so many. Each is a number of latest labels.
WINDOWS = (2**31, 4, 1, 16)


# Training rows that stand for stale ones see no label from their own part of so many.
STALE_PARTS = 4


def width(windows: int, learnt: int) -> int:
    return WAYS * (2 + windows * learnt) * bool(windows)


def history(
    edges: Incidence,
    marks: Floats,
    centred: Floats,
    groups: np.ndarray,
    windows: int,
    rows: np.ndarray,
) -> Floats:
    """Per way: how many labels are known, the age of the latest, and each window's shrunk mean.

    `marks` has what each edge's label counts, or 0. With times, only earlier labels are seen.
    Without, those of the edge's own group are not.
    """
    count = len(edges.ends)
    # On a grid the sums are exact, so that later rows cannot change how earlier ones round.
    values = on_grid(np.hstack([marks, centred])[:count]).astype(np.float64)
    own, columns = rows.clip(max=count - 1), list[np.ndarray]()
    for way in edges.ways:
        if edges.as_of is None:
            ages, sums = (
                np.zeros(len(own)),
                [_other_groups(way, values, groups[:count], own)] * windows,
            )
        else:
            ages, *sums = _earlier(edges, way, values, windows, own)
        columns += [np.log1p(sums[0][:, :1]), ages[:, None]]
        columns += [each[:, 1:] / (each[:, :1] + 1) for each in sums]
    # Further nodes stand for the edges' ends, and are no examples.
    return np.hstack(columns, dtype=np.float32) * (rows < count)[:, None]


def stale_rows(
    edges: Incidence, marks: Floats, groups: np.ndarray, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some of the labelled `rows`, and for them which labels are old enough to be seen.

    The latest edges often have no labels yet. A model that had only ever seen fresh ones would
    trust the old ones too much.
    """
    if edges.as_of is None or edges.known_at is None:
        return
    is_stale, times = (marks[rows, 0] > 0) & (groups[rows] % 2 == 0), edges.as_of[rows]
    cuts = np.quantile(edges.as_of[marks[:, 0] > 0], np.arange(STALE_PARTS) / STALE_PARTS)
    for part, cut in enumerate(cuts, start=1):
        yield is_stale & (cuts.searchsorted(times, "right") == part), edges.known_at[:, None] < cut


def _earlier(
    edges: Incidence, way: Way, values: np.ndarray, windows: int, rows: np.ndarray
) -> Iterator[np.ndarray]:
    assert edges.as_of is not None and edges.known_at is not None
    is_known = (values[:, 0] > 0)[way.order]
    known, before = way.order[is_known], np.append(0, is_known.cumsum())
    starts, ends, totals = (
        before[way.starts[rows]],
        before[way.ends[rows]],
        _totals(values.take(known, axis=0)),
    )
    ages = edges.as_of[rows] - np.append(0, edges.known_at[known])[ends]
    yield np.where(ends > starts, np.log1p(24 * ages.clip(0)), -1)
    latest = totals.take(ends, axis=0)
    for window in WINDOWS[:windows]:
        yield latest - totals.take(np.maximum(starts, ends - window), axis=0)


def _other_groups(way: Way, values: np.ndarray, groups: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Leaving out only an edge's own label would let trees read it from the others' mean."""
    sums, ordered = np.empty((len(rows), values.shape[1])), values[way.order]
    for group in np.unique(groups[rows]):
        totals, own = _totals(ordered * (groups[way.order, None] != group)), groups[rows] == group
        sums[own] = totals[way.ends[rows[own]]] - totals[way.starts[rows[own]]]
    return sums


def _totals(values: np.ndarray) -> np.ndarray:
    return np.vstack([np.zeros(values.shape[1]), values.cumsum(axis=0)])
