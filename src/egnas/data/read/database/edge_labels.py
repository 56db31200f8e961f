"""An edge table whose rows are the examples, as a database of the edges and their ends."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.core.incidence import Incidence
from egnas.core.structure import hashed
from egnas.data.cells import Cells, filled
from egnas.data.features.structure import id_hashes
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
from egnas.data.read import node_columns, time_columns, times
from egnas.data.read.database.linking import NO_IDS
from egnas.data.read.database.of_edges import EDGES, NODES, without_dates
from egnas.data.read.database.shared_rows import lay_out
from egnas.data.read.ids import exact_ids
from egnas.data.summary import ColumnRole
from egnas.data.table import INDEX, Table

ENDS = ("source", "target")
# Ids stay below this, so that they are hashed as numbers.
LARGEST_ID = 10**17


def as_examples(
    raw: RawGraph,
    edges: Table,
    columns: tuple[str, str],
    complete: np.ndarray,
    ids: Cells,
    options: DataOptions,
    layout: Layout | None,
) -> None:
    """`raw` is the graph of the `complete` rows of `edges`, and gets a node for each row."""
    ends = np.full((len(edges), 2), -1, np.int32)
    ends[complete] = np.column_stack([raw.senders, raw.receivers])
    keys = [_ids_or_blanks(edges, column) for column in columns]
    unread = [e for e in raw.roles if e.table == EDGES and e.role in ("ignored", "filter", *ENDS)]
    rest = edges.without([*columns, INDEX, *(e.name for e in unread if e.role == "filter")])
    if layout:
        named = replace(options, id=columns[0], label=options.edge_label)
        roles = node_columns.for_prediction(edges, named, layout)
        time = layout.as_of and edges.require(layout.as_of, "the edges' time in training")
    else:
        label = edges.require(str(options.edge_label), "--edge-label")
        if label in columns:
            raise InputError(f"{edges.place(label)} is an endpoint; name another with --edge-label")
        unread = [each for each in unread if each.name != label]
        ignored = [each.name for each in unread]
        roles = node_columns.for_training(edges, replace(options, id=None, label=label), ignored)
        free = [name for name in rest.names if name not in roles.taken]
        time = time_columns.edge_time(EDGES, edges, free, options, must_be_sure=True)
    labels, clock = roles.labels or [], times.TimeReader(layout, bool(time), raw.drift)
    role_of = roles.by_column(None, labels, time) | {each.name: each.role for each in unread}
    own, nodes = rest.without(role_of), raw.tables[0].table
    raw.roles = [each for each in raw.roles if each.table != EDGES]
    raw.roles += [ColumnRole(name, EDGES, role) for name, role in role_of.items()]

    references = {name: Reference(NODES, rows) for name, rows in zip(ENDS, ends.T, strict=True)}
    tables = {EDGES: RawTable(own, None, references), NODES: RawTable(nodes, ids)}
    rows, pairs = np.arange(len(edges), dtype=np.int32), _pair_ids(raw.ids, ends, options.directed)
    raw.database, raw.weights, raw.edge_table = RawDatabase(tables, EDGES, rows), None, None
    raw.tables = [
        Described("examples", own, rows, EDGES),
        _of_ends(nodes, ends, layout is None and bool(time), raw),
    ]
    written = None
    if time:
        if not (has_time := filled(edges[time])).all():
            raise InputError(
                f"{edges.place(time, has_time.argmin())}: the edge has no time, so it is unclear "
                "what came before it; fill it in, or delete the row"
            )
        raw.database.as_of, written = clock.of_examples(edges, times.AsOf(time))
        tables[EDGES].times = clock.of_rows(EDGES, edges, time, raw.notes)
        raw.ids, raw.unlisted, raw.senders, raw.receivers = pairs, 0, rows[:0], rows[:0]
        raw.tables[0] = raw.tables[0] if layout else without_dates(raw.tables[0], raw.roles)
    else:
        lay_out(raw, edges, None, may_repeat=True)
        raw.ids[: len(pairs)] = pairs
        # An edge that is listed twice, or both ways, would give its own label away.
        if len(np.unique(pairs)) < len(pairs):
            raw.groups = np.full(len(raw.ids), -1)
            raw.groups[: len(pairs)] = np.unique(pairs, return_inverse=True)[1]
    raw.examples = Keys(keys[0], written, keys[1])
    raw.incidence = Incidence(ends, raw.database.as_of, tables[EDGES].times)
    raw.database.has_dates = clock.has_dates
    schema = {
        EDGES: TableSchema(time=time, references=dict.fromkeys(ENDS, NODES)),
        NODES: TableSchema(),
    }
    found = {
        "tables": schema,
        "entity": EDGES,
        "is_timed": bool(time),
        "as_of": time,
        "weight": None,
    }
    found |= {"labels": tuple(labels), "split": tuple(roles.split), "clocks": clock.clocks}
    raw.layout = layout or raw.layout.model_copy(update=found)
    node_columns.supervise(raw, edges, rows, roles, labels, options, layout is None)


def _ids_or_blanks(edges: Table, column: str) -> np.ndarray:
    rows = np.flatnonzero(filled(edges[column]))
    ids = exact_ids(edges.only([column]).take(rows), column, NO_IDS)
    if len(rows) == len(edges):
        return ids
    every = np.full(len(edges), None)
    every[rows] = ids
    return every


def _pair_ids(ids: np.ndarray, ends: np.ndarray, directed: bool) -> np.ndarray:
    """Equal for rows that join the same nodes, which hides their labels together."""
    source, target = np.append(id_hashes(ids), np.uint64(0))[ends.T]
    return (((hashed(source) if directed else source) + target) % LARGEST_ID).astype(np.int64)


def _of_ends(nodes: Table, ends: np.ndarray, drops_dates: bool, raw: RawGraph) -> Described:
    """Each edge's row has the columns of its source and of its target."""
    if drops_dates:
        nodes = without_dates(Described("nodes", nodes, np.arange(0)), raw.roles).table
    columns = {
        f"{name} of the {end}": nodes[name].take(
            pa.array(rows, mask=(rows < 0) | (rows >= len(nodes)))
        )
        for end, rows in zip(ENDS, ends.T, strict=True)
        for name in nodes.names
    }
    numbers = np.append(nodes.row_numbers, 0).take(ends[:, 0], mode="clip")
    table = replace(nodes, columns=columns, row_numbers=numbers, originals={})
    return Described("nodes", table, np.arange(len(ends)))
