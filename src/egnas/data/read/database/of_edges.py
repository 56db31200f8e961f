"""A node table and an edge table as a database of two tables, for edge columns and time."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from egnas.core.errors import InputError
from egnas.data.cells import Cells
from egnas.data.names import ENDPOINT_NAMES, LATE_WORDS, stem
from egnas.data.options import DataOptions
from egnas.data.raw import (
    Described,
    Keys,
    Layout,
    RawDatabase,
    RawGraph,
    RawTable,
    Reference,
    TableSchema,
)
from egnas.data.read import time_columns, times
from egnas.data.read.database.keys import shared_ids
from egnas.data.read.database.linking import ids_only, rows_named
from egnas.data.read.database.sources import title_of
from egnas.data.summary import ColumnRole
from egnas.data.table import Table

NODES, EDGES = "nodes", "edges"


class Timing(NamedTuple):
    # The edges' column of times.
    event: str | None
    as_of: times.AsOf | None

    @classmethod
    def of(
        cls,
        nodes: Table,
        of_nodes: Collection[str],
        edges: Table,
        of_edges: Collection[str],
        options: DataOptions,
        layout: Layout | None,
    ) -> Self:
        """Among the columns that have no other role."""
        if layout:
            time = next((each.time for each in layout.tables.values() if each.time), None)
            event = edges.require(time, "the edges' time in training") if time and edges else None
            return cls(event, time_columns.as_of(nodes, of_nodes, options, layout, False))
        time_columns.check_named(options, {_title(edges): edges})
        as_of = time_columns.as_of(nodes, of_nodes if of_edges else (), options, None, False)
        event = time_columns.event_time(_title(edges), edges, of_edges, options, as_of, LATE_WORDS)
        if event or options.as_of:
            return cls(event, as_of)
        return cls(None, None)

    @property
    def column(self) -> str | None:
        return self.as_of.column if self.as_of else None


def add_database(
    raw: RawGraph,
    rows: Described,
    free: list[str],
    ids: Cells,
    timing: Timing,
    is_symmetric: bool,
    options: DataOptions,
    layout: Layout | None,
) -> None:
    """With times, `raw` becomes a node for each of the node table's `rows`, and has no edge."""
    edges = raw.edge_table or Table("the edges", {}, np.arange(0))
    clock, known = times.TimeReader(layout, bool(timing.as_of), raw.drift), np.zeros(0)
    if timing.event and edges:
        title = [*layout.tables][1] if layout else _title(edges)
        try:
            known = clock.of_rows(title, edges, timing.event, raw.notes)
        except InputError:
            # Nobody asked for times, so it is one more column that cannot be read.
            if layout or timing.as_of or options.event_time:
                raise
            timing = Timing(None, None)
    if layout is None:
        # Where each edge leads to a later node, they were listed from a triangle of a matrix.
        is_triangle = bool((raw.senders <= raw.receivers).all()) and not raw.layout.other_kind
        is_symmetric |= is_triangle and not options.directed
        schema = _schema(raw, rows.table.only(free), edges, timing)
        found = {"tables": schema, "entity": NODES, "is_symmetric": is_symmetric}
        found |= {"is_timed": bool(timing.as_of), "as_of": timing.column}
        raw.layout = raw.layout.model_copy(update=found)
    schema = raw.layout.tables
    title = [*schema][1]
    source, target, *_ = schema[title].references
    tables = {each: ids_only(each) for each in schema}
    tables[NODES] = RawTable(raw.tables[0].table, ids)
    ends = {source: Reference(NODES, raw.senders), target: Reference(NODES, raw.receivers)}
    tables[title] = RawTable(edges, None, ends, known if schema[title].time else None)
    tables[title].ends, tables[title].is_symmetric = (source, target), raw.layout.is_symmetric
    raw.database = RawDatabase(tables, NODES, np.arange(len(ids), dtype=np.int32))
    if timing.as_of:
        as_of, written = clock.of_examples(rows.table, timing.as_of)
        _to_examples(raw, rows, free, as_of, written, layout is None)
        if not timing.column:
            # The rows say what is known at that very time.
            before = np.full(len(tables[NODES].columns), np.nextafter(as_of[0], -np.inf))
            tables[NODES].times = before if raw.layout.as_of else None

    roles = {(title, timing.event): "time", (title, raw.layout.direction): "direction"}
    for owner, own in ((NODES, tables[NODES]), (title, tables[title])):
        for name, shared in schema[owner].references.items():
            if shared != NODES:
                found_rows = np.zeros(0, np.int32)
                if len(own.columns):
                    column = own.columns.require(name, "an id that the model needs")
                    found_rows = rows_named(tables[shared], own.columns, column)[0]
                    roles[owner, column] = "shared id"
                own.references[name] = Reference(shared, found_rows)
        own.columns = own.columns.only(n for n in own.columns.names if (owner, n) not in roles)
    raw.roles = [
        replace(each, role=roles.get((title, each.name), each.role))
        if each.table == EDGES
        else each
        for each in raw.roles
    ]
    raw.database.has_dates = clock.has_dates
    raw.layout = raw.layout.model_copy(update={"clocks": clock.clocks})


def _title(edges: Table) -> str:
    title = title_of(Path(edges.name))
    return title if Path(edges.name).suffix and title != NODES and title.isidentifier() else EDGES


def _schema(raw: RawGraph, nodes: Table, edges: Table, timing: Timing) -> dict[str, TableSchema]:
    title, ends = _title(edges), raw.layout.endpoints or ENDPOINT_NAMES[0]
    if not all(stem(name).isalpha() and name[0] != "(" for name in ends):
        ends = ENDPOINT_NAMES[0]
    references: dict[str, dict[str, str]] = {NODES: {}, title: dict.fromkeys(ends, NODES)}
    others = edges.without((timing.event, *ends))
    shared = shared_ids({NODES: nodes, title: others}, {*references})
    for name, columns in shared.items():
        for owner, column in columns:
            references[owner][column] = name
    return {
        NODES: TableSchema(references=references[NODES]),
        title: TableSchema(time=timing.event, references=references[title]),
        **dict.fromkeys(shared, TableSchema(ids_only=True)),
    }


def _to_examples(
    raw: RawGraph,
    rows: Described,
    free: list[str],
    as_of: np.ndarray,
    written: np.ndarray,
    is_training: bool,
) -> None:
    assert raw.database
    nodes, everyone, entity = rows.nodes, np.arange(len(rows.nodes)), raw.database.tables[NODES]
    # A row says what was known at its time. Others see a node's first row, from that time on.
    order = np.lexsort((as_of, nodes))
    first = order[np.flatnonzero(np.diff(nodes[order], prepend=-1))]
    entity.columns, entity.times = rows.table.only(free).take(first), as_of[first]
    raw.database.rows, raw.database.as_of = nodes.astype(np.int32), as_of

    def by_example(described: Described) -> Described:
        row_of_node = np.full(len(raw.ids), -1)
        row_of_node[described.nodes] = np.arange(len(described.nodes))
        has_row = np.flatnonzero(row_of_node[nodes] >= 0)
        return Described(
            described.origin, described.table.take(row_of_node[nodes[has_row]]), has_row
        )

    raw.tables = [
        Described("nodes", rows.table.only(free), everyone),
        *map(by_example, raw.tables[1:]),
    ]
    if is_training:
        raw.tables = [without_dates(each, raw.roles) for each in raw.tables]
    raw.matrix = None if raw.matrix is None else raw.matrix[nodes]
    raw.ids, raw.unlisted, raw.edge_table = raw.ids[nodes], 0, None
    raw.senders, raw.receivers = raw.senders[:0], raw.receivers[:0]
    raw.examples = Keys(raw.ids, written)


def without_dates(described: Described, roles: list[ColumnRole]) -> Described:
    """One may lie after the example's time. The entity's come back as ages, once they are past."""
    table, title = described.table, described.title or described.origin
    dated = [name for name in table.names if time_columns.holds_times(table, name)]
    if described.origin != "nodes":
        roles += [ColumnRole(name, title, "unused", "a further date") for name in dated]
    return replace(described, table=table.without(dated))
