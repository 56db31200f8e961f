"""From tables and their schema to numbered references and times."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.data.cells import (
    TEXT,
    Cells,
    as_integers,
    as_text,
    distinct,
    filled,
    is_missing_word,
    plain_spelling,
    positions_in,
    quoted,
    spread,
)
from egnas.data.raw import RawTable, Reference
from egnas.data.read.database.schema import Schema, time_source
from egnas.data.read.ids import NodeIndex, check_precision, near_miss, without_repeats
from egnas.data.read.times import TimeReader
from egnas.data.table import INDEX, Table

NO_IDS = pa.nulls(0, TEXT)
KEY_REMEDY = "or name another key in a --schema"


def ids_only(title: str) -> RawTable:
    return RawTable(Table(title, {}, np.arange(0)), NO_IDS)


def rows_named(target: RawTable, table: Table, column: str) -> tuple[np.ndarray, Cells]:
    """The target's row for each cell, or -1 for a blank, and the ids that this added to it."""
    assert target.ids is not None
    if not len(target.ids) and (numbers := as_integers(table[column])) is not None:
        # Numbers hash several times as fast as text.
        target.ids, codes = distinct(pa.array(numbers))
        return codes, target.ids
    rows = NodeIndex(target.ids).find_cells(table[column])
    strays = np.flatnonzero(rows < 0)
    unfound = table.only([column]).take(strays) if len(strays) < len(rows) else table
    text, codes = distinct(unfound[column])
    check_precision(unfound, column, text, codes)
    # "NA" is an id only if some row is called that.
    is_id, text = filled(text) & ~is_missing_word(text), plain_spelling(text)
    added = pc.unique(text.filter(is_id))
    places = np.where(is_id, len(target.ids) + positions_in(text, added), -1)
    rows[strays] = spread(places, codes, -1)
    if len(added):
        target.ids = pa.concat_arrays([as_text(target.ids), added])
    return rows, added


def refer(
    target: RawTable, table: Table, column: str, notes: list[str], faults: list[str]
) -> np.ndarray:
    """A key that dangles keeps its rows together, as a row of the target without any value."""
    rows, added = rows_named(target, table, column)
    listed = len(target.columns)
    if listed and len(added):
        assert target.ids is not None
        dangling, place = int((rows >= listed).sum()), table.place(column)
        unknown = f"no key of {target.columns.name}, such as {quoted(added[0])}."
        unknown += near_miss(NodeIndex(target.ids[:listed]), added)
        if dangling == (rows >= 0).sum():
            faults.append(f"{place}: all its values are {unknown.rstrip('.')}")
        else:
            notes.append(f"{place}: {dangling:,} value(s) are {unknown}")
    return rows


def without_repeated_keys(
    tables: Mapping[str, Table], schema: Schema, entity: str
) -> dict[str, Table]:
    """Only a key that something refers to has to be sound."""
    used = {entity, *(target for each in schema.values() for target in each.references.values())}
    return {
        title: without_repeats(table, table.require(key, "its key"), [], KEY_REMEDY)[0]
        if title in used and (key := schema[title].key)
        else table
        for title, table in tables.items()
    }


def link_tables(
    tables: Mapping[str, Table],
    schema: Schema,
    clock: TimeReader,
    notes: list[str],
    faults: list[str],
) -> dict[str, RawTable]:
    linked = {title: ids_only(title) for title in schema}
    for title, table in tables.items():
        each = schema[title]
        roles = {table.named(name) for name in (each.key, each.time, *each.references) if name}
        key = table.named(each.key) if each.key else None
        free = table.without((*roles, INDEX))
        linked[title] = RawTable(free, table[key] if key else None)
    for title, table in tables.items():
        for name, target in schema[title].references.items():
            column = table.require(name, f"its reference to {quoted(target)}")
            if linked[target].ids is None:
                raise InputError(
                    f"{table.place(column)} refers to {quoted(target)}, which has no key; "
                    "name one in a --schema"
                )
            rows = refer(linked[target], table, column, notes, faults)
            linked[title].references[name] = Reference(target, rows)

    def times_of(title: str, asking: tuple[str, ...] = ()) -> np.ndarray | None:
        own, table, time = linked[title], tables.get(title), schema[title].time
        if own.times is not None or not time or table is None:
            return own.times
        if table.named(time) or not (source := time_source(title, schema)):
            column = table.require(time, "its time")
            own.times = clock.of_rows(title, table, column, notes)
            return own.times
        target, rows = own.references[source[0]]
        stated = schema[target].time
        if target in (*asking, title) or not stated or not _is_column(stated, source[1]):
            raise InputError(
                f"the time of {quoted(title)} is {quoted(time)}, which is not the time of "
                f"{quoted(target)}; correct the schema"
            )
        theirs = times_of(target, (*asking, title))
        assert theirs is not None
        own.follows = source[0]
        own.times = spread(theirs, np.where(rows < len(theirs), rows, -1), np.nan)
        return own.times

    for title in schema:
        times_of(title)
    return linked


def _is_column(time: str, column: str) -> bool:
    """A table may hand on a time that it takes from a third."""
    return column.casefold() in (time.casefold(), time.casefold().rpartition(".")[2])
