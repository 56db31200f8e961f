"""New nodes and edges, joined to the part of a known graph that their answers depend on."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from egnas.core.graph import Features, Graph
from egnas.core.neighbourhood import hops_read, overwritten, part_of, within
from egnas.data.features.structure import id_hashes
from egnas.data.labels import known_labels
from egnas.data.raw import Keys, RawGraph
from egnas.estimators.known_labels import KnownLabels, label_scale
from egnas.model.reading import LARGEST_PART, Reading


class Growth:
    """The nodes of `new` that the graph lacks are numbered after its last."""

    def __init__(self, reading: Reading, new: Graph, raw: RawGraph) -> None:
        self._reading, self._graph, self._new, self._raw = reading, reading.graph, new, raw
        self.places = places = reading.index.first(raw.ids)
        self._added = np.flatnonzero(places < 0)
        places[self._added] = self._graph.nodes + np.arange(len(self._added))
        self.listed, self.added_ids = places[: raw.listed], raw.ids[self._added]
        self._clean = reading.model.encoding.leaks.removed_from(raw)
        self._ends = places[np.array([self._clean.senders, self._clean.receivers])]

    def keys(self, nodes: np.ndarray) -> Keys:
        known, count = self._reading.raw.ids, self._graph.nodes
        ids = [known[at] if at < count else self.added_ids[at - count] for at in nodes]
        return Keys(
            np.fromiter((e.item() if isinstance(e, np.generic) else e for e in ids), object)
        )

    def around(self, asked: np.ndarray) -> tuple[Reading, np.ndarray]:
        """Enough of the grown graph to score the `asked` nodes, and their rows in it."""
        reading, graph, new = self._reading, self._graph, self._new
        genomes = [each.genome for each in reading.members]
        hops, most = max(hops_read(e, graph.directed) for e in genomes), LARGEST_PART * graph.nodes
        nodes = np.union1d(within(graph, asked, hops, most, self._ends), self.places)
        nodes, is_whole = nodes[nodes < graph.nodes], any(each.positional for each in genomes)
        if is_whole or graph.is_featureless or len(nodes) > most or self._repeats_a_weight():
            nodes, is_whole = np.arange(graph.nodes), True
        # Without a known node, any one stands in, as no array may be empty.
        nodes = nodes if len(nodes) else np.zeros(1, int)
        every = np.append(nodes, self.places[self._added])
        part, rows = graph if is_whole else part_of(graph, nodes), every.searchsorted(self.places)
        adjacency = self._whole_adjacency() if is_whole else self._adjacency(part, rows, len(every))
        if structure := reading.model.encoding.structure:
            ids = np.append(reading.raw.ids.astype(object), self.added_ids)
            features: Features = structure.encode(adjacency, ids)
        else:
            listed, columns = self._raw.listed, np.arange(graph.width)
            padded = _padded(part.features, len(every))
            features = overwritten(padded, rows[:listed], columns, new.features[:listed])
        keys = np.append(part.keys, id_hashes(self.added_ids))
        grown = Graph(features, adjacency, graph.directed, keys, graph.is_featureless)
        known = self._known(nodes, rows, len(every))
        if reading.known and not known:
            # The members that do without labels may reach further.
            self._reading = replace(reading, known=None)
            return self.around(asked)
        return replace(reading, graph=grown, known=known), every.searchsorted(asked)

    def _repeats_a_weight(self) -> bool:
        """Then the weights add up by direction, which the adjacency no longer tells apart."""
        if self._reading.model.encoding.mean_weight is None:
            return False
        senders, receivers = self._ends[:, (self._ends < self._graph.nodes).all(axis=0)]
        has_loop = (self._ends[0] == self._ends[1]).any()
        return bool(has_loop or (len(senders) and self._graph.adjacency[receivers, senders].any()))

    def _whole_adjacency(self) -> sparse.csr_array:
        encoding, new = self._reading.model.encoding, self._clean
        old = encoding.leaks.removed_from(self._reading.raw)
        weights = None
        if encoding.mean_weight is not None:
            own = [
                np.full(len(e.senders), encoding.mean_weight) if e.weights is None else e.weights
                for e in (old, new)
            ]
            weights = np.concatenate(own)
        ends = np.append(old.senders, self._ends[0]), np.append(old.receivers, self._ends[1])
        nodes = np.arange(self._graph.nodes + len(self.added_ids))
        return encoding.adjacency(RawGraph(old.name, nodes, *ends, weights))

    def _adjacency(self, part: Graph, rows: np.ndarray, count: int) -> sparse.csr_array:
        old, new = sparse.csr_array(part.adjacency, copy=True), self._new.adjacency.tocoo()
        old.resize(count, count)
        added = sparse.csr_array((new.data, (rows[new.row], rows[new.col])), old.shape)
        # A known node keeps its own loop.
        loops = sparse.diags_array(added.diagonal() * (np.arange(count) < part.nodes))
        return sparse.csr_array(old.maximum(added - loops), dtype=np.float32)

    def _known(self, nodes: np.ndarray, rows: np.ndarray, count: int) -> KnownLabels | None:
        reading, model = self._reading, self._reading.model
        if not reading.known:
            return None
        columns, groups = (_padded(each, count) for each in reading.known.part(nodes))
        if reading.scale:
            raw = replace(self._raw, parts=None) if model.refit else self._raw
            given = known_labels(raw, model.classes, model.task, is_whole=False)
            new, at = KnownLabels.of(self._new, model.task, given), rows[given.nodes]
            labelled = reading.labelled + np.count_nonzero(groups[at] == 0)
            share = labelled / (self._graph.nodes + len(self._added))
            if not (scale := label_scale(share, model.label_share or share)):
                return None
            columns *= np.float32(scale / reading.scale)
            columns[at], groups[at] = (
                new.columns[given.nodes] * np.float32(scale),
                new.groups[given.nodes],
            )
        return KnownLabels(columns, groups)


def _padded(rows: Features, count: int) -> Features:
    """A copy, with rows of zeros after it."""
    if isinstance(rows, np.ndarray):
        return np.concatenate([rows, np.zeros((count - len(rows), *rows.shape[1:]), rows.dtype)])
    padded = sparse.csr_array(rows, copy=True)
    padded.resize(count, rows.shape[1])
    return padded
