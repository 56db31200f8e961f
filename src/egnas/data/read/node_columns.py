"""The roles of a node table's columns: inferred for training, remembered for prediction."""

from dataclasses import dataclass, replace

from egnas.core.errors import InputError
from egnas.data.cells import quoted
from egnas.data.options import DataOptions
from egnas.data.raw import Layout
from egnas.data.read.supervision import choose_label, choose_split_columns, is_split
from egnas.data.table import INDEX, NODE, Table


@dataclass(frozen=True)
class NodeColumns:
    # None until it is inferred from the endpoints.
    id: str | None
    # None where every field after the id is a label.
    labels: list[str] | None
    split: list[str]
    ignored: list[str]

    @property
    def taken(self) -> set[str]:
        return {*(self.labels or ()), *self.split, *self.ignored}


def for_training(nodes: Table, options: DataOptions, ignored: list[str]) -> NodeColumns:
    id_column = None if options.id is None else nodes.require(options.id, "--id")
    named = {*ignored, *filter(None, [id_column, nodes.find(options.label)])}
    split = choose_split_columns(nodes, options, named)
    # The splits that were not chosen say nothing about a node either.
    ignored = ignored + [n for n in nodes.names if n not in {*named, *split} and is_split(nodes, n)]
    if options.multi_label and options.label is None:
        return NodeColumns(id_column or nodes.names[0], None, split, ignored)
    label = choose_label(nodes, options, {*named, *split})
    if label in (id_column, *split):
        raise InputError(
            f"{nodes.place(label)} cannot be the label and also the id or the split; "
            "name another with --label"
        )
    return NodeColumns(id_column, [label], split, ignored)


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
    if nodes.has_header or layout.ragged or not layout.node_columns:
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
