"""What every reader returns: a graph whose nodes are numbered, but whose values are as given."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field
from scipy import sparse

from egnas.chemistry import Molecules
from egnas.core.incidence import Incidence
from egnas.data.cells import TEXT, Cells, as_integers
from egnas.data.summary import ColumnRole
from egnas.data.table import Table

PARTS = ("train", "validation", "test", "unlabelled")
# The last is a fault, unless the node has no label.
TRAIN, VALIDATION, TEST, UNLABELLED, IN_TWO_PARTS = range(5)
type Origin = Literal["nodes", "features", "examples", "tables", "graphs", "edges"]


class Stored(BaseModel):
    """A part of the encoding, which a model file holds as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


class TableSchema(Stored):
    """A section of `schema.toml`."""

    key: str | None = None
    # A column, or "table.column" of a table that this one refers to.
    time: str | None = None
    # By column, the table whose key it holds.
    references: dict[str, str] = {}
    # Whether it is no table, but the ids that others name.
    ids_only: bool = False


class Clock(Stored):
    """How a column of times was read in training."""

    kind: Literal["dates", "numbers"]
    day_first: bool | None = None
    # A row with only a day, a month or a year is sure to be known only when that ends.
    period: Literal["D", "M", "Y"] | None = None
    # None for numbers.
    has_zone: bool | None = None


class Layout(Stored):
    """The roles that the columns had in training, so that prediction need not be told again."""

    id: str | None = None
    # Where endpoints were row numbers: that of the first row.
    first_row: Literal[0, 1] | None = None
    endpoints: tuple[str, str] | None = None
    # Where one end is another kind of node than the table's: which, and what precedes its ids.
    other_kind: tuple[Literal[0, 1], str] | None = None
    # The column that says which edges have a direction.
    direction: str | None = None
    weight: str | None = None
    edge_filter: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    # The amount that means no label.
    unlabelled: str | None = None
    # Whether every field after the id was a label.
    ragged: bool = False
    node_columns: tuple[str, ...] = ()
    node_header: bool = True
    # The columns of the split, or which of those in an array.
    split: tuple[str, ...] = ()
    split_number: int = 0
    # With several tables or edge columns: each table, and the one that the examples are about.
    tables: dict[str, TableSchema] = {}
    entity: str | None = None
    # Whether they came as --tables.
    has_tables: bool = False
    # Whether the order of an edge's ends means nothing.
    is_symmetric: bool = False
    # Whether the examples have times, their column, and how each table's times are read.
    is_timed: bool = False
    as_of: str | None = None
    clocks: dict[str, Clock] = {}
    # Whether the model predicts links, and the column that says when an edge came to be.
    has_links: bool = False
    edge_time: str | None = None
    # Whether the labels are those of the edge table's rows.
    has_edge_labels: bool = False
    # Where each example is a whole graph. A molecule's descriptors are RDKit's.
    whole: Literal["molecules", "graphs"] | None = None
    graph_id: str | None = None
    smiles: str | None = None
    descriptors: tuple[str, ...] = ()
    # Set for one prediction: whether the model has a use for the labels.
    wants_labels: bool = Field(default=False, exclude=True)
    # And whether `RawGraph.sources` is filled, as more rows may come.
    keeps_tables: bool = Field(default=False, exclude=True)

    @property
    def is_relational(self) -> bool:
        """Whether the examples' features may all come from the rows around them."""
        return self.has_tables or self.is_timed or self.has_edge_labels

    def without_tables(self) -> Self:
        """For a model that takes nothing from the edges' columns."""
        return self.model_copy(
            update={"tables": {}, "entity": None, "is_symmetric": False, "clocks": {}}
        )


@dataclass(frozen=True)
class RawLabels:
    place: str
    # A value for each entry of `nodes`, null if blank. With several labels, a node may recur.
    nodes: np.ndarray
    values: Cells
    # "cells": one value may hold several labels. "entries": each value is one of several.
    several: Literal["cells", "entries"] | None = None
    # What the classes were before they became text; None: whatever they look like.
    kind: type | None = None
    # Nodes known to have none of the labels, as opposed to being unlabelled.
    without_any: np.ndarray | None = None
    # The table's row numbers and decimal mark, for labels that are amounts.
    rows: np.ndarray | None = None
    decimal: str | None = "."


@dataclass(frozen=True)
class Described:
    """Columns that may become features, and the node that each row describes."""

    origin: Origin
    table: Table
    nodes: np.ndarray
    # What the printout calls the table, if not by its origin.
    title: str | None = None
    # Where its rows repeat those of another table: that one, by which text is judged.
    distinct: Table | None = None


class Reference(NamedTuple):
    target: str
    # For each row, that of the target, or -1.
    rows: np.ndarray


@dataclass
class RawTable:
    # The columns that have no role. Rows after its last are ids that only other tables name.
    columns: Table
    ids: Cells | None = None
    references: dict[str, Reference] = field(default_factory=dict)
    # In days, or NaN.
    times: np.ndarray | None = None
    # The reference through which it takes another table's time, if it has none of its own.
    follows: str | None = None
    # For edges: the source and the target, and whether their order means nothing.
    ends: tuple[str, str] | None = None
    is_symmetric: bool = False

    def __len__(self) -> int:
        return len(self.columns if self.ids is None else self.ids)


@dataclass
class RawDatabase:
    tables: dict[str, RawTable]
    entity: str
    # For each of the graph's first nodes: its row of the entity, and the time of its prediction.
    rows: np.ndarray
    as_of: np.ndarray | None = None
    # Whether times count days, and not steps of unknown length.
    has_dates: bool = True

    def with_edges(self, kept: np.ndarray) -> Self:
        """Where the graph's edges are a table's rows, the others then refer to nothing."""
        tables = dict(self.tables)
        for title, table in self.tables.items():
            if table.ends:
                cut = {
                    n: e._replace(rows=np.where(kept, e.rows, -1))
                    for n, e in table.references.items()
                }
                tables[title] = replace(table, references=cut)
        return replace(self, tables=tables)


@dataclass
class RawMembers:
    """The nodes and edges of whole graphs."""

    # Each node's graph. The edges' sources, above their targets.
    owners: np.ndarray
    ends: np.ndarray
    # The columns that have no role.
    nodes: Table
    edges: Table
    # The node of each row of `nodes`, if not every node has one.
    listed: np.ndarray | None = None
    # Each node's id. None: its position in its graph.
    names: np.ndarray | None = None


class Keys(NamedTuple):
    """What names the examples, which are a graph's first nodes."""

    ids: np.ndarray
    # As the user wrote them.
    times: np.ndarray | None = None
    # Where the examples are pairs, the `ids` are those of their sources.
    targets: np.ndarray | None = None
    # Where they are whole graphs: a molecule as it was written, and those that have no nodes.
    smiles: np.ndarray | None = None
    is_blank: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Keys":
        taken: Any = (None if each is None else each[rows] for each in self)
        return Keys(*taken)


@dataclass
class RawGraph:
    name: str
    ids: np.ndarray
    senders: np.ndarray
    receivers: np.ndarray
    weights: np.ndarray | None = None
    tables: list[Described] = field(default_factory=list)
    # Features that are numbers already, a row per node.
    matrix: np.ndarray | sparse.csr_array | None = None
    # "indices": index lists, whose width is only that of the largest index present.
    matrix_scaling: Literal["robust", "rows", "none", "indices"] = "robust"
    # The edges' columns that have no role, with a row for each edge.
    edge_table: Table | None = None
    # For links: each edge's time, and its part of the split.
    edge_times: np.ndarray | None = None
    edge_parts: np.ndarray | None = None
    # So many of the last nodes are endpoints that the node table lacks.
    unlisted: int = 0
    # Without parts, a split is drawn.
    labels: RawLabels | None = None
    label_columns: dict[str, RawLabels] = field(default_factory=dict)
    parts: np.ndarray | None = None
    # Per node: the group that a drawn split keeps on one side.
    groups: np.ndarray | None = None
    database: RawDatabase | None = None
    # None: every node is an example.
    examples: Keys | None = None
    incidence: Incidence | None = None
    # Where the nodes stand for whole graphs: one of these two.
    members: RawMembers | None = None
    molecules: Molecules | None = None
    layout: Layout = field(default_factory=Layout)
    # The tables as they were read, by their option. `tables` holds a dictionary.
    sources: dict[str, Any] = field(default_factory=dict)
    roles: list[ColumnRole] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # When predicting, each way in which the data is too unlike that of training.
    drift: list[str] = field(default_factory=list)

    @property
    def listed(self) -> int:
        return len(self.ids) - self.unlisted

    @property
    def counts(self) -> np.ndarray:
        """Per edge, whether it is one: the weight 0 means none."""
        return np.ones(len(self.senders), bool) if self.weights is None else self.weights != 0

    def as_given(self, nodes: np.ndarray) -> np.ndarray:
        """Their ids, without the kind that was written before those of another kind of node."""
        if not self.layout.other_kind or not (nodes >= self.listed).any():
            return self.ids[nodes]
        own = [each[len(self.layout.other_kind[1]) + 1 :] for each in self.ids[self.listed :]]
        numbers = as_integers(pa.array(own, TEXT))
        others = np.array(own, object) if numbers is None else numbers.astype(object)
        return np.append(self.ids[: self.listed], others)[nodes]

    @property
    def keys(self) -> Keys:
        return self.examples or Keys(self.ids)

    @property
    def as_of(self) -> np.ndarray | None:
        return self.database.as_of if self.database else None
