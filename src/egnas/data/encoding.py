"""How a graph's values become a model's inputs, in training and ever after."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from pydantic import PositiveFloat, ValidationError, model_validator
from scipy import sparse

from egnas.core.errors import InputError
from egnas.core.graph import Graph
from egnas.core.problem import Labelled
from egnas.data import limits
from egnas.data.cells import filled, quoted
from egnas.data.drift import GONE, Landmarks, linked_share
from egnas.data.features.assembly import at_nodes, side_by_side
from egnas.data.features.edge_leaks import EdgeLeaks, find_edge_leaks
from egnas.data.features.encoders import Block, Category, Counted, Encoder, Number, Words
from egnas.data.features.fitting import Unusable, fit_column, is_rank, with_vectors_spread
from egnas.data.features.leaks import LeakCheck
from egnas.data.features.matrix import MatrixEncoder
from egnas.data.features.structure import StructureEncoder, id_hashes
from egnas.data.options import DataOptions
from egnas.data.raw import Described, Layout, RawGraph, Stored
from egnas.data.read.sources import read_graph
from egnas.data.summary import ColumnRole

# A weight this many times the mean is held there, so that sums stay finite in 32 bits.
HEAVIEST_WEIGHT = 1e12
LEAK, RANK = "repeats the label", "rank"


class Encoding(Stored):
    layout: Layout
    directed: bool
    # What edge weights are divided by, so that they compare with a self-loop's 1.
    mean_weight: PositiveFloat | None
    columns: tuple[Encoder, ...]
    matrix: MatrixEncoder | None
    structure: StructureEncoder | None
    leaks: EdgeLeaks = EdgeLeaks()
    # The share of the nodes that were on an edge. Format 1 knows neither of these.
    linked: float | None = None
    landmarks: Landmarks | None = None

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        if self.has_own_features == (self.structure is not None):
            raise ValueError("expected either the graph's own features or structural ones")
        return self

    @property
    def width(self) -> int:
        return sum(part.width for part in (*self.columns, self.matrix, self.structure) if part)

    @property
    def has_own_features(self) -> bool:
        return bool(self.columns or self.matrix)

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @classmethod
    def from_dict(cls, stored: object) -> Self:
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "its top"
            raise InputError(
                f"the feature encoding is damaged at {place}: {fault['msg']}"
            ) from None

    def encode(
        self, graph: object = None, options: DataOptions | None = None, wants_labels: bool = False
    ) -> tuple[Graph, RawGraph]:
        """A graph of the kind that the model was trained on, and its ids, notes and drift."""
        options = options or DataOptions()
        if options.directed and not self.directed:
            raise InputError("the model was trained without edge directions; leave out --directed")
        edge_filter = options.edge_filter or self.layout.edge_filter
        options = replace(options, directed=self.directed, edge_filter=edge_filter)
        raw = read_graph(
            graph, options, self.layout.model_copy(update={"wants_labels": wants_labels})
        )
        encoded = self.apply(raw, checks=True)
        linked = linked_share(encoded, raw.listed or len(raw.ids))
        before = self.linked
        if before is None:
            before = bool(self.layout.endpoints and graph is None and options.edges is None)
        if before >= 0.5 and linked < GONE * before:
            raw.drift.append(
                f"{raw.name}: {'nearly ' * bool(linked)}none of its nodes is on an edge, and in "
                "training most were"
            )
        elif not encoded.edges:
            raw.notes.append("The graph has no edges, so each node is scored on its own.")
        return encoded, raw

    def recognises(self, graph: Graph) -> bool:
        """Whether the graph's ids mean the nodes that they meant in training."""
        return not self.landmarks or self.landmarks.are_in(graph)

    def apply(self, raw: RawGraph, checks: bool = False) -> Graph:
        """With `checks`, it fills `raw.drift`."""
        raw, count = self.leaks.removed_from(raw), len(raw.ids)
        if not count:
            raise InputError(f"{raw.name} has no nodes; give them with --nodes")
        if self.structure:
            adjacency = _adjacency(raw, self.mean_weight, self.directed)
            features = self.structure.encode(adjacency, raw.ids)
            return Graph(features, adjacency, self.directed, id_hashes(raw.ids), True)
        tables = {described.origin: described for described in map(_spread, raw.tables)}
        blocks = [block for each in self.columns for block in _blocks(each, tables, raw, checks)]
        if self.matrix:
            blocks.append(self.matrix.encode(raw))
            raw.drift += self.matrix.faults(raw) if checks else ()
        features = side_by_side(blocks, count)
        del blocks
        weights = _scaled_weights(raw, self.mean_weight)
        graph = Graph.from_edges(
            features, raw.senders, raw.receivers, weights, directed=self.directed
        )
        return replace(graph, id_hashes=id_hashes(raw.ids))


def fit_encoding(
    raw: RawGraph, options: DataOptions, known: Labelled, unlabelled: np.ndarray, classes: list[Any]
) -> tuple[Encoding, Graph]:
    """Adds each column's role and any warning to `raw`. The `known` labels only reveal leaks."""
    columns = []
    for described in map(_spread, raw.tables):
        check = LeakCheck(described, known, unlabelled, classes)
        columns += _fit_columns(described, check, raw, options.keep_leaks)
    leaks = EdgeLeaks() if options.keep_leaks else find_edge_leaks(raw, known, unlabelled)
    clean = leaks.removed_from(raw)
    matrix, structure, mean_weight = MatrixEncoder.fit(raw), None, _mean_weight(clean)
    if not columns and not matrix:
        structure = StructureEncoder.fit(_adjacency(clean, mean_weight, options.directed))
        raw.notes.append("The nodes have no features, so theirs come from the graph's structure.")
    encoding = Encoding(
        layout=raw.layout,
        directed=options.directed,
        mean_weight=mean_weight,
        columns=tuple(columns),
        matrix=matrix,
        structure=structure,
        leaks=leaks,
    )
    remedy = "leave out columns with --ignore"
    limits.refuse_past(limits.MAX_FEATURES, encoding.width, "features", raw.name, remedy)
    graph = encoding.apply(raw)
    seen = {"linked": linked_share(graph, raw.listed), "landmarks": Landmarks.of(graph)}
    return encoding.model_copy(update=seen), graph


def _fit_columns(
    described: Described, check: LeakCheck, raw: RawGraph, keeps_leaks: bool
) -> list[Encoder]:
    encoders, table = [], described.table
    for name in table.names:
        try:
            encoder = fit_column(table, name, described.origin)
        except Unusable as reason:
            raw.roles.append(ColumnRole(name, described.origin, "unused", str(reason)))
            continue
        values: Any = encoder.read(table, name)
        ranks = isinstance(encoder, Number) and is_rank(values)
        if check.gives_label_away(encoder):
            # Rows that were sorted by their label and then numbered are no measurement.
            if not keeps_leaks and (ranks or check.is_the_label(encoder)):
                raw.roles.append(ColumnRole(name, described.origin, "unused", LEAK))
                raw.notes.append(f"The column {quoted(name)} gives the label away and is left out.")
                continue
            raw.notes.append(
                f"The column {quoted(name)} gives the label away. Unless it is known before the "
                f"label is, the scores are too high: pass --ignore {quoted(name)}."
            )
        detail = RANK if ranks else str(encoder.kind)
        if isinstance(encoder, Category | Words):
            detail += f", {encoder.width:,} {'words' if isinstance(encoder, Words) else 'values'}"
            covered = float(np.count_nonzero(np.diff(values.indptr)) / len(table))
            encoder = encoder.model_copy(update={"covered": covered})
        raw.roles.append(ColumnRole(name, described.origin, "feature", detail))
        encoders.append(encoder)
    return encoders


def _spread(described: Described) -> Described:
    table = replace(described.table, columns=with_vectors_spread(described.table))
    return replace(described, table=table)


def _blocks(
    encoder: Encoder, tables: dict[Any, Described], raw: RawGraph, checks: bool
) -> list[Block]:
    described = tables.get(encoder.origin)
    if described is None or not len(described.table):
        raise InputError(
            f"the model needs the column {quoted(encoder.name)}; "
            f"give the table that holds it with --{encoder.origin}"
        )
    column = described.table.named(encoder.name)
    if column is None:
        raise described.table.lacks(encoder.name, "a feature that the model needs")
    values: Any = encoder.read(described.table, column)
    place = described.table.place(column)
    if checks and (fault := encoder.fault(values)):
        raw.drift.append(f"{place} {fault}")
    elif isinstance(encoder, Counted) and not values.nnz and filled(described.table[column]).any():
        raw.notes.append(f"{place}: the model knows none of its values.")
    return [at_nodes(block, described.nodes, len(raw.ids)) for block in encoder.blocks(values)]


def _mean_weight(raw: RawGraph) -> float | None:
    if raw.weights is None or not len(raw.weights):
        return None
    if not raw.weights.any():
        raise InputError(
            f"{raw.name}: every edge has the weight 0, which means no edge; give weights above 0, "
            f"or pass --ignore {quoted(raw.layout.weight)}"
        )
    return float((raw.weights / np.count_nonzero(raw.weights)).sum())


def _scaled_weights(raw: RawGraph, mean_weight: float | None) -> np.ndarray | None:
    if raw.weights is None or mean_weight is None:
        return None
    return (raw.weights / mean_weight).clip(max=HEAVIEST_WEIGHT)


def _adjacency(raw: RawGraph, mean_weight: float | None, directed: bool) -> sparse.csr_array:
    nothing, weights = np.zeros((len(raw.ids), 1), np.float32), _scaled_weights(raw, mean_weight)
    return Graph.from_edges(
        nothing, raw.senders, raw.receivers, weights, directed=directed
    ).adjacency
