"""The columns of the tables around the examples, encoded as a node's columns are."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from egnas.core.errors import InputError
from egnas.data.cells import TEXT, distinct, filled, is_missing_word, matches, quoted, spread
from egnas.data.features.columns import fitted
from egnas.data.features.encoders import Category, Date, Number, Words
from egnas.data.features.fitting import MOSTLY, Unusable, whole_words
from egnas.data.features.vectors import with_vectors_spread
from egnas.data.names import OVERWRITTEN_WORDS, words_of
from egnas.data.numbers import is_number
from egnas.data.raw import Clock, Described, RawDatabase, RawGraph, Stored
from egnas.data.read.time_columns import holds_times
from egnas.data.read.times import read_times, when_known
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


type Encoder = Annotated[Number | Category | Words | Moment, Field(discriminator="kind")]


class Column(NamedTuple):
    encoder: Encoder
    # Numbers, days, or each row's category. For text, a sparse column for each word.
    values: Any


def fit_table(title: str, raw: RawGraph, left_out: Collection[str]) -> dict[str, Column]:
    """Adds each column's role to `raw`, unless it has one."""
    assert raw.database
    table, columns = _spread(raw.database.tables[title].columns), {}
    is_entity = title == raw.database.entity
    shown = title if raw.layout.has_tables or is_entity else "edges"
    roles = {(each.table, each.name): each for each in raw.roles}
    for at, name in enumerate(name for name in table.names if name not in left_out):
        try:
            if at >= MOST_COLUMNS:
                raise Unusable(f"after the first {MOST_COLUMNS}")
            fit = partial(_fit, name=name, has_dates=raw.database.has_dates)
            column, detail = _despite_strays(fit, table, name, raw.notes)
            if isinstance(column.encoder, Moment) and _is_overwritten(column, title, raw.database):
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


def read_table(title: str, encoders: Collection[Encoder], raw: RawGraph) -> dict[str, Column]:
    """Adds to `raw.drift` each column that is too unlike what it was in training."""
    assert raw.database
    own, columns = raw.database.tables[title], {}
    table = _spread(own.columns) if encoders else own.columns

    def read(encoder: Encoder, name: str, table: Table) -> tuple[Column, str | None]:
        return _read(encoder, table, name), _fault(encoder, table, name, own.times)

    for encoder in encoders:
        if not len(table):
            table = replace(table, columns={encoder.name: pa.nulls(0, TEXT)})
        if (name := table.named(encoder.name)) is None:
            raise table.lacks(encoder.name, "a feature that the model needs")
        column, fault = _despite_strays(partial(read, encoder, name), table, name, raw.notes)
        columns[encoder.name] = column
        raw.drift += [f"{table.place(name)} {fault}"] if fault else []
    return columns


def _despite_strays[T](work: Callable[[Table], T], table: Table, name: str, notes: list[str]) -> T:
    """A long history has its odd cells. Among numbers they count as blank, with a note."""
    try:
        return work(table)
    except InputError:
        text, codes = distinct(table[name])
        is_fit = is_number(text) & ~matches(text, "(?i).*inf.*") | is_missing_word(text)
        strays = ~spread(is_fit | ~filled(text), codes, True)
        if not 0 < strays.mean() < 1 - MOSTLY:
            raise
    found = work(replace(table, columns={name: pc.if_else(strays, None, table[name])}))
    row = strays.argmax()
    notes.append(
        f"{table.place(name, row)}: {strays.sum():,} value(s), such as {quoted(table[name][row])}, "
        "are no numbers and count as blank."
    )
    return found


def _step(table: Table) -> int:
    return len(table) // EXAMINED_ROWS + 1


def _spread(table: Table) -> Table:
    return with_vectors_spread(Described("tables", table, np.arange(0))).table


def _fit(table: Table, name: str, has_dates: bool) -> tuple[Column, str]:
    few = table.only([name]).take(np.arange(0, len(table), _step(table)))
    encoder, detail = _encoder(few, name, has_dates)
    return _read(encoder, table, name), detail


def _encoder(table: Table, name: str, has_dates: bool) -> tuple[Encoder, str]:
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
