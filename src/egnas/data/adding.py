"""New rows after those of tables that have been read."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.data.cells import as_text, quoted
from egnas.data.encoding import Encoding
from egnas.data.names import folded
from egnas.data.read.database.schema import no_table, table_named
from egnas.data.read.database.sources import open_tables
from egnas.data.read.edge_tables import of_neo4j
from egnas.data.read.formats.header import Expected
from egnas.data.read.ids import NodeIndex
from egnas.data.read.table_sources import read_table
from egnas.data.table import Table


def with_new_rows(
    encoding: Encoding, sources: dict[str, Any], new: dict[str, Any], text_encoding: str | None
) -> tuple[dict[str, Any], Table | None]:
    """The `sources` of a `RawGraph` with the `new` ones added, and the new examples' rows."""
    layout, joined, needed = encoding.layout, dict(sources), _needed(encoding)
    of_examples = (
        "examples" if layout.has_tables else "edges" if layout.has_edge_labels else "nodes"
    )
    asked = None
    for role, source in new.items():
        if (old := sources.get(role)) is None:
            raise InputError(
                f"the graph was attached without a table as --{role}, so none can be added"
            )
        if role == "tables":
            joined[role] = tables = dict(old)
            for name, read in open_tables(
                source, new.get("examples"), (), text_encoding
            ).readers.items():
                if not (title := table_named(name, old)):
                    raise no_table("the attached data", name, "which was given", old)
                tables[title] = _joined(
                    old[title], rows := read(), layout.tables[title].key, needed
                )
                asked = rows if title == layout.entity and not sources.get("examples") else asked
            continue
        expected = Expected(
            role, (*old.names,), exact=(*filter(None, (layout.id, *layout.labels)),)
        )
        rows = of_neo4j(read_table(source, expected, text_encoding), edges=role == "edges")
        # With times, a node may be several examples.
        key = (
            layout.id if role != "edges" and not (layout.is_timed and role == of_examples) else None
        )
        joined[role], asked = (
            _joined(old, rows, key, needed),
            rows if role == of_examples else asked,
        )
    return joined, asked


def _needed(encoding: Encoding) -> set[str]:
    layout, relations = encoding.layout, encoding.relations
    encoders = [
        *encoding.columns,
        *(e for own in (relations.columns.values() if relations else ()) for e in own),
    ]
    names: list[str | None] = [
        re.sub(r"\[[0-9]+\]$| of the (source|target)$", "", e.name) for e in encoders
    ]
    names += [layout.id, layout.weight, layout.as_of, layout.edge_time, *(layout.endpoints or ())]
    names += [name for e in layout.tables.values() for name in (e.key, e.time, *e.references)]
    names += [each.partition("=")[0] for each in layout.edge_filter]
    return {folded(name) for name in names if name}


def _joined(old: Table, new: Table, key: str | None, needed: set[str]) -> Table:
    """A new row takes the place of an old one with its `key`, and keeps the cells that it lacks."""
    if not len(new):
        return old
    if not new.has_header and len(new.names) == len(old.names):
        new = replace(new, columns=dict(zip(old.names, new.columns.values(), strict=True)))
    if not len(old):
        return new
    for name in (each for each in old.names if folded(each) in needed and not new.named(each)):
        raise new.lacks(name, "a column that the model needs")
    if old.decimal and new.decimal and old.decimal != new.decimal and not old.typed | new.typed:
        raise InputError(
            f"{new.name} has another decimal mark than {old.name}; use {quoted(old.decimal)}"
        )
    twins, rows = np.full(len(new), -1), np.arange(len(old) + len(new))
    if key and (column := old.named(key)):
        twins = NodeIndex(old[column]).find_cells(new[str(new.named(column))])
        rows[twins[twins >= 0]] = rows[len(old) :][twins >= 0]
        rows = rows[np.append(np.ones(len(old), bool), twins < 0)]
    columns = {}
    for name, cells in old.columns.items():
        own = new.named(name)
        added = new[own] if own else cells.take(pa.array(twins, mask=twins < 0))
        columns[name] = _both(cells, added, old.decimal == "," and not old.typed).take(rows)
    return replace(
        old,
        name=f"{old.name} with the new rows",
        columns=columns,
        row_numbers=np.append(old.row_numbers, new.row_numbers)[rows],
        originals={},
    )


def _both(old: pa.Array, new: pa.Array, has_commas: bool) -> pa.Array:
    def is_number(cells: pa.Array) -> bool:
        return pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type)

    if new.null_count == len(new):
        new = pa.nulls(len(new), old.type)
    if old.type == new.type:
        return pa.concat_arrays([old, new])
    if is_number(old) and is_number(new) and pa.types.is_floating(old.type):
        return pa.concat_arrays([old.cast(pa.float64()), new.cast(pa.float64(), safe=False)])
    text = as_text(new)
    if has_commas and is_number(new):
        text = pc.replace_substring(text, ".", ",")
    return pa.concat_arrays([as_text(old), text])
