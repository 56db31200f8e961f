"""Finds edges that give the label away, from training and validation labels only.

Edges that were made from the labels touch labelled nodes alone. They would earn a score that no
unlabelled node can have.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import scipy
from scipy import sparse

from egnas.core.problem import Labelled
from egnas.data.cells import Cells, as_text, distinct, quoted, sample, spread
from egnas.data.features.encoders import category_keys
from egnas.data.features.leaks import DISAGREEMENT, ENOUGH_EVIDENCE
from egnas.data.features.structure import id_hashes
from egnas.data.raw import RawGraph, Stored
from egnas.data.summary import listed

MOST_TYPES = 50
# A hub has so many times the usual number of edges.
HUB = 5
# A graph may well have so many nodes that are too new for edges and labels alike.
NEWCOMERS = 0.05
# Of a leak's edges, so few may stray to unlabelled nodes.
STRAYS = 0.02
# Edges avoid the unlabelled nodes if chance would do that less often than this.
BY_CHANCE = 0.02
# Edges that do so need not decide the label fully to spoil a score.
LOOSE_DISAGREEMENT = 0.25


class EdgeLeaks(Stored):
    """What is left out, in training and ever after."""

    # Each as a column and its value.
    types: tuple[tuple[str, str], ...] = ()
    # Hashes of ids.
    nodes: tuple[int, ...] = ()
    # Whether that is every endpoint that the node table lacks.
    unlisted: bool = False

    def removed_from(self, raw: RawGraph) -> RawGraph:
        if self == EdgeLeaks():
            return raw
        is_leak = np.isin(id_hashes(raw.ids), np.array(self.nodes, np.uint64))
        is_leak[raw.listed :] |= self.unlisted
        kept = ~(is_leak[raw.senders] | is_leak[raw.receivers])
        for name, value in self.types:
            if raw.edge_table and (column := raw.edge_table.named(name)):
                values, codes = _types(raw.edge_table[column])
                kept &= codes != (values.index(value) if value in values else -2)
        weights = None if raw.weights is None else raw.weights[kept]
        ends = {"senders": raw.senders[kept], "receivers": raw.receivers[kept]}
        database = raw.database and raw.database.with_edges(kept)
        return replace(raw, **ends, weights=weights, edge_table=None, database=database)


def find_edge_leaks(raw: RawGraph, known: Labelled, unlabelled: np.ndarray) -> EdgeLeaks:
    """Says in `raw.notes` what it leaves out."""
    if not len(raw.senders):
        return EdgeLeaks()
    check, types, found = _Check(raw, known, unlabelled), [], []
    for name, values, codes in _typed_columns(raw):
        for code, value in enumerate(values):
            what = f"edges whose {quoted(name)} is {quoted(value)}"
            if check.is_leak(codes == code, codes, what):
                types.append((name, value))
                found.append(what)
    everything = np.zeros(len(raw.senders), np.int8)
    nodes = check.leaking_nodes(everything)
    if len(nodes):
        found.append(f"edges of the node(s) {listed([quoted(name) for name in raw.ids[nodes]])}")
    unlisted = False
    if raw.listed + len(nodes) < len(raw.ids):
        what = "edges of the endpoints that the node table lacks"
        outward = np.maximum(raw.senders, raw.receivers) >= raw.listed
        if unlisted := check.is_leak(outward, everything, what):
            found.append(what)
    raw.notes += [
        f"The {what} touch only labelled nodes and give their label away, so they are left out. "
        "--keep-leaks keeps them."
        for what in found
    ]
    hashes = tuple(id_hashes(raw.ids[nodes]).tolist())
    return EdgeLeaks(types=tuple(types), nodes=hashes, unlisted=unlisted)


def _typed_columns(raw: RawGraph) -> Iterator[tuple[str, list[str], np.ndarray]]:
    for name, cells in raw.edge_table.columns.items() if raw.edge_table else ():
        if name != raw.layout.weight and len(as_text(sample(cells)).unique()) <= MOST_TYPES:
            values, codes = _types(cells)
            if len(values) + (codes < 0).any() > 1 and len(values) <= MOST_TYPES:
                yield name, values, codes


def _types(cells: Cells) -> tuple[list[str], np.ndarray]:
    text, codes = distinct(cells)
    values, merged = distinct(category_keys(text))
    return values.to_pylist(), spread(merged, codes, -1)


class _Check:
    def __init__(self, raw: RawGraph, known: Labelled, unlabelled: np.ndarray) -> None:
        self.raw, self.unlabelled, count = raw, unlabelled, len(unlabelled)
        self.ends = raw.senders, raw.receivers
        self.blank_ends = unlabelled[raw.senders], unlabelled[raw.receivers]
        rows, classes = (
            known.labels.nonzero() if known.labels.ndim == 2 else (slice(None), known.labels)
        )
        places, shape = (known.nodes[rows], classes), (count, classes.max(initial=0) + 1)
        self.labels = sparse.csr_array((np.ones(len(classes)), places), shape)
        self.is_known = np.bincount(known.nodes, minlength=count).astype(float)
        self.sizes, self.known = self.labels.sum(axis=0), len(known.nodes)

    def leaking_nodes(self, types: np.ndarray) -> np.ndarray:
        """Those that stand for a class, or for a part of one and shun the unlabelled."""
        count = len(self.unlabelled)
        if not self.unlabelled.any():
            return np.zeros(0, int)
        degrees = np.add(*(np.bincount(end, minlength=count) for end in self.ends))
        pairs = zip(self.ends, self.blank_ends[::-1], strict=True)
        astray = np.add(*(np.bincount(end[is_blank], minlength=count) for end, is_blank in pairs))
        most_strays = max(STRAYS, self.unlabelled[: self.raw.listed].mean() / 3)
        # A labelled node is a tag only if it stands far out.
        is_hub = self.unlabelled | (degrees >= max(ENOUGH_EVIDENCE, HUB * np.median(degrees)))
        is_suspect = is_hub & (astray <= most_strays * degrees)
        joined = self._joined(is_suspect, slice(None))
        hits = (joined @ self.labels).tocoo()
        nodes, size, reached = hits.row, self.sizes[hits.col], (joined @ self.is_known)[hits.row]
        smaller = np.minimum(size, self.known - size)
        is_copy = reached + size - 2 * hits.data <= DISAGREEMENT * smaller
        # A class of two shows nothing alone, but it does where most classes have such a node.
        copied = self.sizes[np.unique(hits.col[is_copy & (smaller >= ENOUGH_EVIDENCE)])].sum()
        is_leak = is_copy & ((smaller >= ENOUGH_EVIDENCE) | (copied > self.known / 2))
        is_leak &= self.unlabelled[nodes] & (astray[nodes] <= STRAYS * degrees[nodes])

        expected = reached * (1 - size / self.known)
        is_pure = reached - hits.data <= LOOSE_DISAGREEMENT * expected
        # A labelled hub among a part of its own class is what an honest graph is made of.
        is_pure &= is_copy | self.unlabelled[nodes]
        if (doubted := is_pure & (expected >= ENOUGH_EVIDENCE) & ~is_leak).any():
            others = ~(np.isin(self.ends[0], nodes[doubted | is_leak]))
            others &= ~np.isin(self.ends[1], nodes[doubted | is_leak])
            ranked = np.sort(degrees[is_hub])
            rivals = len(ranked) - ranked.searchsorted(degrees[nodes])
            neighbours, blanks = np.diff(joined.indptr), joined @ self.unlabelled.astype(float)
            chance = scipy.special.bdtr(
                blanks[nodes], neighbours[nodes], self._blank_share(others, types)
            )
            is_leak |= doubted & (rivals * chance < BY_CHANCE)
        return np.unique(nodes[is_leak])

    def is_leak(self, chosen: np.ndarray, types: np.ndarray, what: str) -> bool:
        """Whether some edges join labelled nodes alone, directly or through unlabelled hubs."""
        blanks = self.blank_ends[0][chosen].astype(np.int8) + self.blank_ends[1][chosen]
        shares = np.bincount(blanks, minlength=3) / max(len(blanks), 1)
        if shares[0] >= 1 - STRAYS:
            ends = np.concatenate([end[chosen] for end in self.ends])
            places = np.tile(np.arange(len(blanks)), 2), ends
            groups = sparse.csr_array(
                (np.ones(len(ends)), places), (len(blanks), len(self.is_known))
            )
        elif shares[1] >= 1 - STRAYS:
            groups = self._joined(self.unlabelled, chosen)
        else:
            return False
        touched = sparse.csr_array((groups.sum(axis=0) > 0).astype(float)[None])
        disagreement = min(self._disagreement(groups), self._disagreement(touched))
        if disagreement > LOOSE_DISAGREEMENT:
            return False
        blank = self._blank_share(~chosen, types)
        blank *= blank > NEWCOMERS or chosen.mean() < 0.9
        if (1 - blank) ** touched.nnz < BY_CHANCE**2 and shares[2] <= blank / 10:
            return True
        if disagreement <= DISAGREEMENT and not chosen.all():
            self.raw.notes.append(
                f"The {what} all but decide the label. Unless new nodes will have such edges "
                "before their label is known, the scores are too high: remove them."
            )
        return False

    def _joined(self, is_hub: np.ndarray, chosen: np.ndarray | slice) -> sparse.csr_array:
        """Row `v` marks the neighbours of the hub `v`."""
        a, b = (end[chosen] for end in self.ends)
        first, second = is_hub[a], is_hub[b]
        places = np.append(a[first], b[second]), np.append(b[first], a[second])
        joined = sparse.csr_array((np.ones(len(places[0])), places), (len(is_hub),) * 2)
        joined.data[:] = 1
        return joined

    def _disagreement(self, groups: sparse.csr_array) -> float:
        """How often two nodes of a group differ in label, as a share of how often chance would."""
        hits, reached = (groups @ self.labels).tocoo(), groups @ self.is_known
        pairs = hits.data * (reached[hits.row] - hits.data) / (reached[hits.row] - 1).clip(1)
        shares = self.sizes / self.known
        expected = reached[reached > 1].sum() * (shares @ (1 - shares))
        # Nodes of a rare class seldom meet by chance, however seldom any two nodes differ.
        if groups.shape[0] == 1 and hits.nnz and reached[0] > 1:
            expected = max(expected, reached[0] * (1 - shares[hits.col[hits.data.argmax()]]))
        return float(pairs.sum() / expected) if expected >= ENOUGH_EVIDENCE else 1.0

    def _blank_share(self, edges: np.ndarray, types: np.ndarray) -> float:
        """The share that has no label, of the nodes that are like the labelled ones.

        Those stand at the same end of the same type of edge, or on no edge at all. Nodes of
        another kind, such as the items of labelled users, await no label.
        """
        raw, weighted, total = self.raw, 0.0, 0
        is_alone = self.unlabelled[: raw.listed].copy()
        for end in self.ends:
            nodes, kinds = end[edges], types[edges] + 1
            nodes, kinds = nodes[nodes < raw.listed], kinds[nodes < raw.listed]
            ends, blank = np.bincount(kinds), np.bincount(kinds, self.unlabelled[nodes])
            weighted += (ends - blank) @ (blank / ends.clip(1))
            total += int((ends - blank).sum())
            is_alone[end[end < raw.listed]] = False
        alone = is_alone.sum() / (is_alone.sum() + (~self.unlabelled).sum())
        return float(max(weighted / max(total, 1), alone))
