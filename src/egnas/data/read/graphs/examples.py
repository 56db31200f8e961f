"""The table with a row per graph: its ids, labels and split. `layout` is given when predicting."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from egnas.core.errors import InputError
from egnas.data.cells import distinct
from egnas.data.names import is_id_name, stem
from egnas.data.options import DataOptions
from egnas.data.raw import Described, Keys, Layout, RawGraph, RawMembers
from egnas.data.read import node_columns
from egnas.data.read.edges import holds_numbers
from egnas.data.read.ids import exact_ids
from egnas.data.read.supervision import read_labels
from egnas.data.summary import ColumnRole, listed
from egnas.data.table import INDEX, Table


class Graphs(NamedTuple):
    """What the reader of one format gives."""

    name: str
    table: Table
    members: RawMembers
    # None: the ids are the rows' positions.
    id_column: str | None = None
    # The columns that the format means to be predicted. Those that are not are no features.
    answers: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()


def read_graphs(graphs: Graphs, options: DataOptions, layout: Layout | None) -> RawGraph:
    table, members = graphs.table, graphs.members
    if not len(members.owners):
        raise InputError(f"{graphs.name}: no graph has a node")
    is_blank = np.bincount(members.owners, minlength=len(table)) == 0
    raw = examples_of(graphs.name, table, graphs.id_column, is_blank)
    raw.layout, raw.members = layout or Layout(whole="graphs"), members
    if is_blank.any():
        raw.notes.append(
            f"{is_blank.sum():,} graph(s) have no node, and get a blank answer: "
            f"{listed(raw.ids[is_blank][:100].tolist())}."
        )
    if layout is None:
        tables = {"nodes": members.nodes, "edges": members.edges}
        for key in options.ignore:
            if not any(each.find(key) for each in (table, *tables.values())):
                raise table.lacks(key, "--ignore")
        for title, own in tables.items():
            ignored = [*filter(None, map(own.find, options.ignore))]
            raw.roles += [ColumnRole(name, title, "ignored") for name in ignored]
            setattr(members, title, own.without(ignored))
        if not (options.labels or table.without([graphs.id_column]).names):
            raise InputError(f"{graphs.name}: no graph has a label, or any other value of its own")
        options = options if options.labels else replace(options, label=graphs.labels)
        free = supervise(raw, table, graphs.id_column, options)
        raw.roles += [
            ColumnRole(each, "graphs", "unused") for each in graphs.answers if each in free
        ]
        table = table.only(each for each in free if each not in graphs.answers)
    raw.tables = [Described("graphs", table, np.arange(len(table)))]
    return raw


def named_id(table: Table, given: object, taken: tuple[object, ...]) -> str | None:
    if given is not None:
        return table.require(str(given), "--id")
    others = {table.find(str(key)) for key in taken}
    for name in (each for each in table.names if each not in {*others, INDEX}):
        is_named = is_id_name(name) or name.endswith("ID") or stem(name) == "name"
        is_named = is_named or not (table.has_header or holds_numbers(table[name]))
        # The id of a target or of a plate recurs.
        if stem(name) == "id" or (is_named and len(distinct(table[name])[0]) > 0.8 * len(table)):
            return name
    return table.named(INDEX)


def examples_of(name: str, table: Table, id_column: str | None, is_blank: np.ndarray) -> RawGraph:
    """A node for each row, and no edge."""
    none = np.zeros(0, np.int32)
    ids = exact_ids(table, id_column) if id_column else np.arange(len(table))
    return RawGraph(
        name, ids, none, none, examples=Keys(ids, is_blank=is_blank), notes=[*table.notes]
    )


def supervise(
    raw: RawGraph, table: Table, id_column: str | None, options: DataOptions
) -> list[str]:
    """Give `raw` the labels, the split and the groups. It returns the columns without a role."""
    labels = [*dict.fromkeys(table.require(key, "--label") for key in options.labels)]
    ignored = [*filter(None, map(table.find, options.ignore))]
    if both := {*labels} & {*ignored}:
        raise InputError(f"{table.place(both.pop())} is a label; drop it from --ignore")
    first = replace(options, id=id_column, label=labels[0] if labels else None)
    roles = node_columns.for_training(table, first, ignored + labels[1:])
    labels = labels or roles.labels or []
    rows = np.flatnonzero(~np.asarray(raw.keys.is_blank))
    readable = table.take(rows)
    node_columns.supervise(raw, readable, rows, roles, labels[:1], options, is_training=True)
    if labels[1:]:
        raw.label_columns = {each: read_labels(readable, [each], rows, options) for each in labels}
    role_of = replace(roles, ignored=ignored).by_column(id_column, labels, None)
    role_of |= {each: "ignored" for each in roles.ignored if each not in role_of}
    raw.roles += [ColumnRole(column, "graphs", role) for column, role in role_of.items()]
    raw.layout = raw.layout.model_copy(update={"labels": tuple(labels)})
    return [column for column in table.names if column not in role_of and column != INDEX]
