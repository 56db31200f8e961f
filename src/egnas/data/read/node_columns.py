"""The roles of a node table's columns: inferred for training, remembered for prediction."""

from dataclasses import dataclass, replace

import numpy as np

from egnas.core.errors import InputError
from egnas.data.cells import distinct, filled, quoted, spread
from egnas.data.features.encoders import category_keys
from egnas.data.names import folded
from egnas.data.options import ORDERS, DataOptions
from egnas.data.raw import UNLABELLED, Layout, RawGraph
from egnas.data.read.supervision import (
    choose_label,
    choose_split_columns,
    is_split,
    read_labels,
    read_parts,
)
from egnas.data.table import INDEX, NODE, Table


@dataclass(frozen=True)
class NodeColumns:
    # None until it is inferred from the endpoints.
    id: str | None
    # None where every field after the id is a label.
    labels: list[str] | None
    split: list[str]
    ignored: list[str]
    # The column whose groups a drawn split keeps whole.
    grouping: str | None = None

    @property
    def taken(self) -> set[str]:
        return {*(self.labels or ()), *self.split, *self.ignored}

    def by_column(
        self, id_column: str | None, labels: list[str], as_of: str | None
    ) -> dict[str, str]:
        """The role of each column that is no feature."""
        named = {self.grouping: "split", as_of: "as of", id_column: "id"}
        return {
            **dict.fromkeys(self.ignored, "ignored"),
            **{column: role for column, role in named.items() if column},
            **dict.fromkeys(labels, "label"),
            **dict.fromkeys(self.split, "split"),
        }

    def labels_after(
        self, id_column: str | None, nodes: Table, as_of: str | None = None
    ) -> list[str]:
        if self.labels is not None:
            return self.labels
        after_id = nodes.names[nodes.names.index(str(id_column)) + 1 :]
        return [column for column in after_id if column not in {*self.taken, self.grouping, as_of}]


def supervise(
    raw: RawGraph,
    rows: Table,
    node_of_row: np.ndarray,
    roles: NodeColumns,
    labels: list[str],
    options: DataOptions,
    is_training: bool,
) -> None:
    """Give `raw` the labels, the split and the groups that these rows hold."""
    if is_training or labels:
        raw.labels = read_labels(rows, labels, node_of_row, options)
    if roles.split:
        raw.parts = np.full(len(raw.ids), UNLABELLED, np.int8)
        raw.parts[node_of_row] = read_parts(rows, roles.split)
        if loose := int((raw.parts[node_of_row] == UNLABELLED)[filled(rows[labels[0]])].sum()):
            raw.notes.append(f"{loose:,} labelled row(s) have no split, and count as unlabelled.")
    if roles.grouping:
        text, codes = distinct(rows[roles.grouping])
        groups = np.full(len(raw.ids), -1)
        groups[node_of_row] = spread(distinct(category_keys(text))[1], codes, -1)
        # A node without a group is one of its own.
        raw.groups = np.where(groups < 0, len(groups) + np.arange(len(groups)), groups)


def without_labels(nodes: Table, options: DataOptions, ignored: list[str]) -> NodeColumns:
    """For training, where the examples are pairs."""
    id_column = None if options.id is None else nodes.require(options.id, "--id")
    splits = [name for name in nodes.names if name != id_column and is_split(nodes, name)]
    return NodeColumns(id_column, [], [], ignored + splits)


def for_training(nodes: Table, options: DataOptions, ignored: list[str]) -> NodeColumns:
    id_column = None if options.id is None else nodes.require(options.id, "--id")
    named = {*ignored, *filter(None, [id_column, nodes.find(options.label)])}
    split = choose_split_columns(nodes, options, named)
    # The splits that were not chosen say nothing about a node either.
    ignored = ignored + [n for n in nodes.names if n not in {*named, *split} and is_split(nodes, n)]
    grouping = None
    if options.split_by is not None and folded(options.split_by) not in ORDERS:
        grouping = nodes.require(
            options.split_by, f"--split-by takes {', '.join(ORDERS)} or a column"
        )
    if options.multi_label and options.label is None:
        return NodeColumns(id_column or nodes.names[0], None, split, ignored, grouping)
    label = choose_label(nodes, options, {*named, *split})
    if label in (id_column, *split):
        raise InputError(
            f"{nodes.place(label)} cannot be the label and also the id or the split; "
            "name another with --label"
        )
    return NodeColumns(id_column, [label], split, ignored, grouping)


def for_prediction(nodes: Table, options: DataOptions, layout: Layout) -> NodeColumns:
    id_column = _remembered_id(nodes, options, layout)
    if not layout.wants_labels:
        return NodeColumns(id_column, [], [], [])
    if options.label is not None:
        labels = [nodes.require(options.label, "--label")]
    else:
        labels = [*filter(None, map(nodes.named, layout.labels))]
        labels = nodes.names[1:] if layout.ragged and not nodes.has_header else labels
    split = [*filter(None, map(nodes.named, layout.split))]
    return NodeColumns(id_column, labels, split if labels else [], [])


def _remembered_id(nodes: Table, options: DataOptions, layout: Layout) -> str | None:
    if options.id is not None:
        return nodes.require(options.id, "--id")
    if layout.ragged:
        return nodes.names[0]
    if layout.id is None or layout.id == INDEX:
        return None if layout.first_row else nodes.named(INDEX)
    if layout.id == NODE:
        # Tables have no such column, so their id is inferred.
        return nodes.named(NODE)
    if not nodes.named(layout.id):
        raise nodes.lacks(layout.id, "the id in training; name another with --id")
    return nodes.named(layout.id)


def named_as_in_training(nodes: Table, layout: Layout) -> Table:
    """Without a header, columns are known by their order, and the label may have been left out."""
    if nodes.has_header or layout.ragged or layout.node_columns in ((), (NODE,)):
        return nodes
    unlabelled = [name for name in layout.node_columns if name not in layout.labels]
    for names in (layout.node_columns, unlabelled):
        if len(names) == len(nodes.names):
            return replace(nodes, columns=dict(zip(names, nodes.columns.values(), strict=True)))
    raise InputError(
        f"{nodes.name} has no header and {len(nodes.names)} column(s), but the model was trained "
        f"on {len(layout.node_columns)}, from {quoted(layout.node_columns[0])} to "
        f"{quoted(layout.node_columns[-1])}; give them all, with or without the label"
    )
