"""What the training data was like, and whether new data is too unlike it to be scored.

Each check looks for a broken export, such as a lost column or another unit. Values that have
merely moved on, and a subset of the nodes, pass.
"""

from typing import Any, Self

import numpy as np
from scipy import sparse

from egnas.core.graph import Graph
from egnas.data.raw import RawGraph, Stored

# Fewer values than this can be unusual by chance.
ENOUGH = 5
# Something is all but gone when it is this much rarer than it was.
GONE = 0.1
# Values are far off when most lie so many typical distances beyond the usual range,
FAR = 3
# or when they are so many times too large or too small, as in another unit.
OTHER_UNIT = 5
SAMPLE = 2000
LANDMARKS = 512
FEWEST_KNOWN_IDS, FEWEST_KNOWN_EDGES = 0.25, 0.03
OTHER_GRAPH = "most of this graph's ids or edges are not those of the training graph"


class Usual(Stored):
    """A column of numbers. The ranges leave out the outermost hundredths."""

    filled: float
    low: float
    high: float
    # The share of the values that are not 0, and their smallest, median and largest size.
    nonzero: float = 0
    sizes: tuple[float, float, float] | None = None

    @classmethod
    def of_rows(cls, values: np.ndarray) -> list[Self]:
        filled = 1 - np.array([*map(np.count_nonzero, np.isnan(values))]) / max(values.shape[1], 1)
        shown = values if values.shape[1] <= SAMPLE else _samples(values)
        counts, marks = _marks(shown)
        nonzero, sizes = _marks(np.where(shown != 0, np.abs(shown), np.nan))
        return [
            cls(
                filled=share,
                low=low,
                high=high,
                nonzero=count / max(total, 1),
                sizes=own if count else None,
            )
            for share, total, (low, _, high), count, own in zip(
                filled.tolist(), counts, marks, nonzero, sizes, strict=True
            )
        ]

    def distance(self, values: np.ndarray) -> float:
        """By what factor the values' median size lies outside the usual sizes."""
        sizes = np.abs(_sample(values[np.abs(values) > 0]))
        if not self.sizes or not len(sizes):
            return 1
        return max(self.sizes[0] / np.median(sizes), np.median(sizes) / self.sizes[2], 1)

    @classmethod
    def around(cls, centre: float, scale: float, is_full: bool) -> Self:
        """For a model of format 1, which knows no more."""
        return cls(filled=float(is_full), low=centre - FAR * scale, high=centre + FAR * scale)

    def fault(self, values: np.ndarray, margin: float) -> str | None:
        """`margin` is how far beyond the range values may move."""
        present = values[~np.isnan(values)]
        is_empty = not len(present) and not self.filled and self.low < self.high
        if is_gone(len(present), len(values) * (self.filled or is_empty)):
            return "is blank" + " in nearly every row" * bool(len(present)) + ", unlike in training"
        present = _sample(present)
        is_far = (present < self.low - margin) | (present > self.high + margin)
        if len(present) >= ENOUGH and is_far.mean() > 0.5:
            return "lies far outside its range in training"
        if not self.sizes:
            return None
        (smallest, median, largest), sizes = self.sizes, np.abs(present[present != 0])
        # A flag may well be off throughout a subset.
        if not len(sizes) and self.nonzero > 0.8 and smallest < largest and len(present) >= ENOUGH:
            return "holds only zeros, unlike in training"
        low, high = min(smallest, median / OTHER_UNIT), max(largest, median * OTHER_UNIT)
        if len(sizes) >= ENOUGH and not low <= (size := float(np.median(sizes))) <= high:
            return f"lies far outside its range in training, at about {size:.3g} for {median:.3g}"
        return None


def is_gone(count: float, expected: float) -> bool:
    return expected >= ENOUGH and count < GONE * expected


def linked_share(graph: Graph, rows: int) -> float:
    """The share of the first so many nodes that are on an edge."""
    return float(graph.is_linked()[:rows].mean())


def unlisted_share(graph: Graph, raw: RawGraph) -> float:
    """The share of the listed nodes' neighbours that the node table lacks."""
    if raw.database and raw.database.as_of is not None and not raw.layout.has_tables:
        nodes = raw.database.tables[raw.database.entity]
        return 1 - len(nodes.columns) / max(len(nodes), 1)
    if (rows := raw.listed) == graph.nodes:
        return 0.0
    edges = graph.adjacency
    across = edges[:rows, rows:].nnz + edges[rows:, :rows].nnz
    return across / max(across + 2 * (edges[:rows, :rows].nnz - rows), 1)


class Landmarks(Stored):
    """The nodes with the lowest keys and a neighbour of each: a fair sample that names no id."""

    nodes: tuple[int, ...]
    neighbours: tuple[int, ...]

    @classmethod
    def of(cls, graph: Graph) -> Self:
        keys, count = graph.keys, min(LANDMARKS, graph.nodes)
        nodes = np.argpartition(keys, count - 1)[:count]
        nodes = nodes[np.argsort(keys[nodes])]
        neighbours = (
            max(keys[_senders(graph.adjacency, node)].tolist(), default=0) for node in nodes
        )
        return cls(nodes=tuple(keys[nodes].tolist()), neighbours=tuple(neighbours))

    def are_in(self, graph: Graph) -> bool:
        """Row numbers recur in any graph, so some of the edges must be there too."""
        keys, neighbour_of = graph.keys, dict(zip(self.nodes, self.neighbours, strict=True))
        is_whole = len(self.nodes) < LANDMARKS
        sampled = np.arange(graph.nodes) if is_whole else np.flatnonzero(keys <= self.nodes[-1])
        found = sampled[np.isin(keys[sampled], np.array(self.nodes, np.uint64))]
        if len(sampled) >= ENOUGH and len(found) < FEWEST_KNOWN_IDS * len(sampled):
            return False
        wanted = np.array([neighbour_of[key] for key in keys[found].tolist()], np.uint64)
        both = np.isin(wanted, keys)
        joined = sum(
            key in keys[_senders(graph.adjacency, node)]
            for node, key in zip(found[both], wanted[both], strict=True)
        )
        # So many are there by chance.
        count = int(both.sum())
        chance = count * 2 * graph.adjacency.nnz / graph.nodes**2
        return count < 8 * ENOUGH or joined > min(FEWEST_KNOWN_EDGES * count + chance, count / 2)


def _senders(adjacency: sparse.csr_array, node: int) -> np.ndarray:
    senders = adjacency.indices[adjacency.indptr[node] : adjacency.indptr[node + 1]]
    return senders[senders != node]


def _sample(values: np.ndarray) -> np.ndarray:
    if len(values) <= SAMPLE:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=SAMPLE)]


def _samples(rows: np.ndarray) -> np.ndarray:
    shown = np.full((len(rows), SAMPLE), np.nan)
    for own, row in zip(shown, rows, strict=True):
        is_missing = np.isnan(row)
        drawn = _sample(row[~is_missing] if is_missing.any() else row)
        own[: len(drawn)] = drawn
    return shown


def _marks(rows: np.ndarray) -> tuple[list[int], list[Any]]:
    """Per row, how many values it has, and their first percentile, median and last percentile."""
    ordered = np.sort(np.column_stack([rows, np.full(len(rows), np.nan)]))
    counts = np.count_nonzero(~np.isnan(ordered), axis=1)
    ranks = np.column_stack([counts // 100, counts // 2, counts - 1 - counts // 100])
    return counts.tolist(), np.nan_to_num(np.take_along_axis(ordered, ranks, 1)).tolist()
