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
from egnas.data.features.assembly import at_nodes, side_by_side
from egnas.data.features.encoders import Block, Category, Encoder, Words
from egnas.data.features.fitting import Unusable, fit_column, with_vectors_spread
from egnas.data.features.leaks import LeakCheck
from egnas.data.features.matrix import MatrixEncoder
from egnas.data.features.structure import StructureEncoder
from egnas.data.options import DataOptions
from egnas.data.raw import Described, Layout, RawGraph, Stored
from egnas.data.read.sources import read_graph
from egnas.data.summary import ColumnRole, without_control_codes

# A weight this many times the mean is held there, so that sums stay finite in 32 bits.
HEAVIEST_WEIGHT = 1e12


class Encoding(Stored):
    layout: Layout
    directed: bool
    # What edge weights are divided by, so that they compare with a self-loop's 1.
    mean_weight: PositiveFloat | None
    columns: tuple[Encoder, ...]
    matrix: MatrixEncoder | None
    structure: StructureEncoder | None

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
        self,
        graph: object = None,
        options: DataOptions | None = None,
        notes: list[str] | None = None,
    ) -> tuple[Graph, np.ndarray]:
        """A graph of the kind that the model was trained on, and the ids of its nodes.

        What the user should know about the reading is added to `notes`.
        """
        options = options or DataOptions()
        if options.directed and not self.directed:
            raise InputError("the model was trained without edge directions; leave out --directed")
        edge_filter = options.edge_filter or self.layout.edge_filter
        options = replace(options, directed=self.directed, edge_filter=edge_filter)
        raw = read_graph(graph, options, self.layout)
        encoded = self.apply(raw)
        if not encoded.edges:
            raw.notes.append("The graph has no edges, so each node is scored on its own.")
        if notes is not None:
            notes += map(without_control_codes, raw.notes)
        return encoded, raw.ids

    def apply(self, raw: RawGraph) -> Graph:
        count = len(raw.ids)
        if not count:
            raise InputError(f"{raw.name} has no nodes; give them with --nodes")
        if self.structure:
            adjacency = _adjacency(raw, self.mean_weight, self.directed)
            return Graph(self.structure.encode(adjacency, raw.ids), adjacency, self.directed)
        tables = {described.origin: described for described in map(_spread, raw.tables)}
        blocks = [block for encoder in self.columns for block in _blocks(encoder, tables, raw)]
        blocks += [self.matrix.encode(raw)] if self.matrix else []
        features = side_by_side(blocks, count)
        del blocks
        weights = _scaled_weights(raw, self.mean_weight)
        return Graph.from_edges(
            features, raw.senders, raw.receivers, weights, directed=self.directed
        )


def fit_encoding(
    raw: RawGraph, directed: bool, known: Labelled, unlabelled: np.ndarray, classes: list[Any]
) -> Encoding:
    """Adds each column's role and any warning to `raw`. The `known` labels only reveal leaks."""
    columns = []
    for described in map(_spread, raw.tables):
        check = LeakCheck(described, known, unlabelled, classes)
        columns += _fit_columns(described, check, raw)
    matrix, structure, mean_weight = MatrixEncoder.fit(raw), None, _mean_weight(raw)
    if not columns and not matrix:
        structure = StructureEncoder.fit(_adjacency(raw, mean_weight, directed))
        raw.notes.append("The nodes have no features, so theirs come from the graph's structure.")
    encoding = Encoding(
        layout=raw.layout,
        directed=directed,
        mean_weight=mean_weight,
        columns=tuple(columns),
        matrix=matrix,
        structure=structure,
    )
    remedy = "leave out columns with --ignore"
    limits.refuse_past(limits.MAX_FEATURES, encoding.width, "features", raw.name, remedy)
    return encoding


def _fit_columns(described: Described, check: LeakCheck, raw: RawGraph) -> list[Encoder]:
    encoders = []
    for name in described.table.names:
        try:
            encoder = fit_column(described.table, name, described.origin)
        except Unusable as reason:
            raw.roles.append(ColumnRole(name, described.origin, "unused", str(reason)))
            continue
        if check.gives_label_away(encoder):
            if check.is_the_label(encoder):
                raw.roles.append(ColumnRole(name, described.origin, "unused", "repeats the label"))
                raw.notes.append(f"The column {quoted(name)} gives the label away and is left out.")
                continue
            raw.notes.append(
                f"The column {quoted(name)} gives the label away. Unless it is known before the "
                f"label is, the scores will flatter the model: pass --ignore {quoted(name)}."
            )
        detail = str(encoder.kind)
        if isinstance(encoder, Category | Words):
            detail += f", {encoder.width:,} {'words' if isinstance(encoder, Words) else 'values'}"
        raw.roles.append(ColumnRole(name, described.origin, "feature", detail))
        encoders.append(encoder)
    return encoders


def _spread(described: Described) -> Described:
    table = replace(described.table, columns=with_vectors_spread(described.table))
    return replace(described, table=table)


def _blocks(encoder: Encoder, tables: dict[Any, Described], raw: RawGraph) -> list[Block]:
    described = tables.get(encoder.origin)
    if described is None or not len(described.table):
        raise InputError(
            f"the model needs the column {quoted(encoder.name)}; "
            f"give the table that holds it with --{encoder.origin}"
        )
    column = described.table.named(encoder.name)
    if column is None:
        raise described.table.lacks(encoder.name, "a feature that the model needs")
    blocks = encoder.blocks(described.table, column)
    none_known = isinstance(encoder, Category | Words) and not blocks[0].sum()
    if none_known and filled(described.table[column]).any():
        raw.notes.append(f"{described.table.place(column)}: the model knows none of its values.")
    return [at_nodes(block, described.nodes, len(raw.ids)) for block in blocks]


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
