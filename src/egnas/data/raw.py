"""What every reader returns: a graph whose nodes are numbered, but whose values are as given."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from scipy import sparse

from egnas.data.cells import Cells
from egnas.data.summary import ColumnRole
from egnas.data.table import Table

PARTS = ("train", "validation", "test", "unlabelled")
# The last is a fault, unless the node has no label.
TRAIN, VALIDATION, TEST, UNLABELLED, IN_TWO_PARTS = range(5)


class Stored(BaseModel):
    """A part of the encoding, which a model file holds as JSON."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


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
    # Set for one prediction: whether the model has a use for the labels.
    wants_labels: bool = Field(default=False, exclude=True)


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

    origin: Literal["nodes", "features"]
    table: Table
    nodes: np.ndarray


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
    # So many of the last nodes are endpoints that the node table lacks.
    unlisted: int = 0
    # Without parts, a split is drawn.
    labels: RawLabels | None = None
    parts: np.ndarray | None = None
    layout: Layout = field(default_factory=Layout)
    roles: list[ColumnRole] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # When predicting, each way in which the data is too unlike that of training.
    drift: list[str] = field(default_factory=list)

    @property
    def listed(self) -> int:
        return len(self.ids) - self.unlisted
