"""The columns of the tables around the examples, encoded as a node's columns are."""

from collections.abc import Collection
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
from pydantic import Field

from egnas.core.errors import InputError
from egnas.data.features.columns import fitted
from egnas.data.features.encoders import Category, Date, Number, Words
from egnas.data.features.fitting import Unusable, whole_words
from egnas.data.features.vectors import with_vectors_spread
from egnas.data.names import OVERWRITTEN_WORDS, words_of
from egnas.data.raw import Clock, Described, RawDatabase, RawGraph, RawTable, Stored
from egnas.data.read.times import holds_times, read_times, when_known
from egnas.data.summary import ColumnRole
from egnas.data.table import Table

# A column's kind is judged by so many rows.
EXAMINED_ROWS = 100_000
MOST_WORDS = 200
OVERWRITTEN = "written over after the examples' time"
# Of a wider table, only the first so many columns are used.
MOST_COLUMNS = 500


class Moment(Stored):
    kind: Literal["moment"] = "moment"
    name: str
    clock: Clock


Encoder: TypeAlias = Annotated[Number | Category | Words | Moment, Field(discriminator="kind")]


class Column(NamedTuple):
    encoder: Encoder
    # Numbers, days, or each row's category. For text, a sparse column for each word.
    values: Any


def fit_table(title: str, raw: RawGraph, left_out: Collection[str]) -> dict[str, Column]:
    """Adds each column's role to `raw`, unless it has one."""
    assert raw.database
    table, columns = _spread(raw.database.tables[title].columns), {}
    is_entity, rows = title == raw.database.entity, np.arange(0, len(table), _step(table))
    shown = title if raw.layout.has_tables or is_entity else "edges"
    roles = {(each.table, each.name): each for each in raw.roles}
    few = table.take(rows) if len(rows) < len(table) else table
    for at, name in enumerate(name for name in table.names if name not in left_out):
        try:
            if at >= MOST_COLUMNS:
                raise Unusable(f"after the first {MOST_COLUMNS}")
            encoder, detail = _fit(few, name, raw.database.has_dates)
            column = _read(encoder, table, name)
            if isinstance(encoder, Moment) and _is_overwritten(column, title, raw.database):
                raise Unusable(OVERWRITTEN)
            columns[name], role = column, ColumnRole(name, shown, "feature", detail)
        except Unusable as reason:
            role = ColumnRole(name, shown, "unused", str(reason))
        except InputError as error:
            role = ColumnRole(name, shown, "unused", "unreadable")
            raw.notes.append(f"{str(error).rpartition('; ')[0]}, so the column is left out.")
        earlier = roles.get((shown, name))
        if earlier is None or (earlier.role == "unused" and not is_entity):
            roles[shown, name] = role
    raw.roles[:] = roles.values()
    return columns


def read_table(raw: RawTable, encoders: Collection[Encoder], drift: list[str]) -> dict[str, Column]:
    """Adds to `drift` each column that is too unlike what it was in training."""
    table, columns = _spread(raw.columns) if encoders else raw.columns, {}
    for encoder in encoders:
        if not len(table):
            table = replace(table, columns={encoder.name: pa.nulls(0, pa.large_string())})
        if (name := table.named(encoder.name)) is None:
            raise table.lacks(encoder.name, "a feature that the model needs")
        columns[encoder.name] = _read(encoder, table, name)
        if fault := _fault(encoder, table, name, raw.times):
            drift.append(f"{table.place(name)} {fault}")
    return columns


def _step(table: Table) -> int:
    return len(table) // EXAMINED_ROWS + 1


def _spread(table: Table) -> Table:
    return with_vectors_spread(Described("tables", table, np.arange(0))).table


def _fit(table: Table, name: str, has_dates: bool) -> tuple[Encoder, str]:
    if not holds_times(table, name):
        found = fitted(Described("tables", table, np.arange(0)), [name], None)[name]
        if isinstance(found, Unusable):
            raise found
        if isinstance(found.encoder, Words):
            if not (words := whole_words(table[name], MOST_WORDS)):
                raise Unusable("an id")
            encoder = Words(name=name, origin="tables", words=words, covered=0)
            return encoder, f"text, {len(words):,} terms"
        if not isinstance(found.encoder, Date):
            assert isinstance(found.encoder, Number | Category)
            return found.encoder, found.detail
    if not has_dates:
        raise Unusable("a date, while the times are numbers")
    return Moment(name=name, clock=read_times(table, name, None)[1]), "date"


def _read(encoder: Encoder, table: Table, name: str) -> Column:
    if isinstance(encoder, Moment):
        return Column(encoder, when_known(read_times(table, name, encoder.clock)[0], encoder.clock))
    if isinstance(encoder, Words):
        return Column(encoder, encoder.ticks(table[name]).tocsc())
    if isinstance(encoder, Category):
        codes = encoder.codes(table[name])
        return Column(encoder, np.where(codes < 0, np.float32("nan"), codes.astype(np.float32)))
    return Column(encoder, encoder.read(table, name)[0] if len(table) else np.zeros(0))


def _fault(encoder: Encoder, table: Table, name: str, times: np.ndarray | None) -> str | None:
    """Rows move on with time, so only what is amiss in the earliest rows too is a fault."""
    if isinstance(encoder, Moment) or not len(table):
        return None
    rows = np.arange(0, len(table), _step(table))
    fault = encoder.read(table.only([name]).take(rows), name)[1]
    if fault and times is not None:
        earliest = rows[times[rows].argsort()[: len(rows) // 10 + 50]]
        return encoder.read(table.only([name]).take(earliest), name)[1] and fault
    return fault


def _is_overwritten(column: Column, title: str, database: RawDatabase) -> bool:
    """A last login that is blank until it is past would say that the user came back."""
    if database.as_of is None or not words_of(column.encoder.name) & OVERWRITTEN_WORDS:
        return False
    if title != database.entity:
        return bool((column.values >= database.as_of.min()).any())
    has_row = database.rows < len(column.values)
    return bool((column.values[database.rows[has_row]] >= database.as_of[has_row] + 1).any())
