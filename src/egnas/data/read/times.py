"""Which columns say when a row came to be and when a prediction is made, and their values."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data.cells import (
    TEXT,
    Cells,
    as_text,
    filled,
    floats,
    is_list,
    is_text,
    matches,
    quoted,
    sample,
    without_missing_words,
)
from egnas.data.dates import (
    SECONDS_A_DAY,
    day_comes_first,
    holds_dates,
    is_date_type,
    parsed,
    read_days,
)
from egnas.data.names import (
    BIRTH_WORDS,
    OVERWRITTEN_WORDS,
    TIME_WORDS,
    is_as_of_name,
    is_date_name,
    singular,
    words_of,
)
from egnas.data.numbers import is_number, read_numbers
from egnas.data.options import DataOptions
from egnas.data.raw import Clock, Layout
from egnas.data.summary import listed
from egnas.data.table import Table

# The clock of the examples, among those of the tables.
AS_OF = "(as of)"
# Seconds since 1970 from 1973 on, or thousandths, millionths or billionths of them.
UNIX_TIME = r"[1-9][0-9]{8,9}(\.[0-9]+)?|1[0-9]{12}([0-9]{3}){0,2}(\.0+)?"
ZONED = r".*[0-9]:[0-9]{2}[0-9:.,]* ?([AaPp][Mm] ?)?(Z|UTC|GMT|(UTC|GMT)?[-+][0-9]{2}(:?[0-9]{2})?)"
END_OF_DAY = 1 - 0.25 / SECONDS_A_DAY
# A date that more rows lack is that of something that may happen to them later.
FILLED = 0.9


class AsOf(NamedTuple):
    """The examples' column of times, or else one time for all."""

    column: str | None
    moment: str | None = None

    def cells(self, table: Table) -> Table:
        if self.column:
            return table.only([self.column])
        repeated = pa.repeat(pa.scalar(self.moment, TEXT), len(table))
        return replace(table, name="--as-of", columns={"date": repeated})


def holds_times(table: Table, column: str) -> bool:
    cells = table[column]
    if is_date_type(cells) or is_list(cells):
        return is_date_type(cells)
    shown = _shown(cells)
    is_named = is_date_name(column) or words_of(column) & TIME_WORDS - {"on", "day"}
    if is_named and len(shown) and matches(shown, UNIX_TIME).mean() > 0.5:
        return True
    # Any number of eight digits may look like 20240131.
    return holds_dates(column, shown, 0.5) and bool(is_named or not is_number(shown).all())


def event_time(
    title: str, table: Table, free: Collection[str], options: DataOptions, is_timed: bool
) -> str | None:
    """The column that says when a table's rows came to be."""
    if named := [name for name in map(table.find, options.event_time) if name]:
        return named[0]
    if options.as_of == "":
        return None
    dated = [n for n in free if not words_of(n) & BIRTH_WORDS and holds_times(table, n)]
    generic = TIME_WORDS | {"created", "creation", "event"}
    plain = [name for name in dated if singular(name, generic) in ("", singular(title))]
    lasting = [name for name in dated if not words_of(name) & OVERWRITTEN_WORDS]
    full = [name for name in plain or lasting if _filled_share(table[name]) >= FILLED] or plain
    if is_timed and full[1:]:
        raise InputError(
            f"{table.name}: each of the columns {listed([quoted(name) for name in full])} holds "
            "dates; name the one from which on a row is known with --event-time"
        )
    return next(iter(full), None)


def as_of(
    table: Table, free: Collection[str], options: DataOptions, layout: Layout | None, is_alone: bool
) -> AsOf | None:
    """If the examples have a table to themselves (`is_alone`), its only date is theirs."""
    given = options.as_of
    if layout and not layout.is_timed:
        if given not in (None, ""):
            raise InputError("the model was trained without times; leave out --as-of")
        return None
    if given not in (None, ""):
        text = pa.array([str(given)], TEXT)
        is_moment = holds_dates("", text, 1) or matches(text, "[0-9.]{4,}").all()
        if is_moment and not table.named(str(given)):
            return AsOf(None, str(given))
        return AsOf(table.require(str(given), "--as-of"))
    if layout:
        if column := layout.as_of and table.named(layout.as_of):
            return AsOf(column)
        purpose = "the time of each prediction; name another column, or a date, with --as-of"
        raise table.lacks(layout.as_of or "as_of", purpose)
    named = [name for name in free if given is None and (is_alone or is_as_of_name(name))]
    dated = [n for n in named if not words_of(n) & BIRTH_WORDS and holds_times(table, n)]
    dated = [name for name in dated if is_as_of_name(name)] or dated
    if dated[1:]:
        raise InputError(
            f"{table.name}: each of the columns {listed([quoted(name) for name in dated])} holds "
            "dates; name the time of each prediction with --as-of, or pass --as-of '' for none"
        )
    return AsOf(dated[0]) if dated else None


class TimeReader:
    """Reads the columns of times of one input, which must all be on one scale."""

    def __init__(self, layout: Layout | None) -> None:
        self.clocks = dict(layout.clocks) if layout else {}
        self._places: dict[str, str] = {}

    @property
    def has_dates(self) -> bool:
        return all(clock.kind == "dates" for clock in self.clocks.values())

    def of_rows(self, title: str, table: Table, column: str, notes: list[str]) -> np.ndarray:
        days = self._read(title, table, column)
        if blank := int(np.isnan(days).sum()):
            notes.append(f"{table.place(column)}: {blank:,} row(s) have no time, and are unseen.")
        return when_known(days, self.clocks[title])

    def of_examples(self, table: Table, chosen: AsOf) -> tuple[np.ndarray, np.ndarray]:
        """In days, and as they are written."""
        table = replace(chosen.cells(table), ignorable=False)
        days = self._read(AS_OF, table, column := table.names[0])
        if (blank := np.isnan(days)).any():
            raise InputError(
                f"{table.place(column, blank.argmax())}: the time of the prediction is blank; "
                "fill it in, or pass --as-of '' if the examples have no time"
            )
        cells = table[column]
        return days, cells.to_pandas().to_numpy(object if is_text(cells) else None)

    def _read(self, title: str, table: Table, column: str) -> np.ndarray:
        earlier, place = self.clocks.get(title), table.place(column)
        days, clock = read_times(table, column, earlier)
        if not np.isnan(days).all():
            if earlier and earlier.kind != clock.kind:
                raise InputError(f"{place} held {earlier.kind} in training, not {clock.kind}")
            self._agree(clock.kind, place)
            if _is_written(table[column]):
                self._agree(_zone(table, column), place)
        self.clocks.setdefault(title, clock)
        return days

    def _agree(self, kind: str, place: str) -> None:
        self._places.setdefault(kind, place)
        for pair in (("dates", "numbers"), _ZONES):
            if kind in pair and {*pair} <= self._places.keys():
                raise InputError(
                    f"{self._places[pair[0]]} holds {pair[0]}, but {self._places[pair[1]]} holds "
                    f"{pair[1]}, so it is unclear which came first; write them alike"
                )


def read_times(table: Table, column: str, earlier: Clock | None) -> tuple[np.ndarray, Clock]:
    """Days since 1970, or else the column's own numbers."""
    shown, day_first = _shown(table[column]), earlier.day_first if earlier else None
    if not len(shown):
        return np.full(len(table), np.nan), Clock(kind="dates")
    if _is_written(table[column]) or holds_dates(column, shown, 1):
        day_first = day_comes_first(table, column, day_first)
        days = read_days(table, column, day_first)
    elif matches(shown, UNIX_TIME).mean() > 0.5:
        numbers = read_numbers(table, column)
        units = 1000.0 ** np.digitize(np.abs(numbers), [1e11, 1e14, 1e17])
        days = np.floor(numbers / units) / SECONDS_A_DAY
    else:
        return read_numbers(table, column), Clock(kind="numbers")
    return days, Clock(kind="dates", day_first=day_first, whole_days=not (days % 1 > 0).any())


def when_known(days: np.ndarray, clock: Clock) -> np.ndarray:
    return np.floor(days) + END_OF_DAY if clock.whole_days else days


def _is_written(cells: Cells) -> bool:
    return is_date_type(cells) or not is_number(_shown(cells)).mean() > 0.5


def check_named(options: DataOptions, tables: Sequence[Table]) -> None:
    for key in options.event_time:
        if not any(table.find(key) for table in tables):
            if tables[1:]:
                raise InputError(f"no table has the column {quoted(key)} (--event-time)")
            raise tables[0].lacks(key, "--event-time")


_ZONES = "times with a zone", "times without a zone"


def _zone(table: Table, column: str) -> str:
    if not is_text(cells := parsed(table[column])):
        return _ZONES[getattr(cells.type, "tz", None) is None]
    zoned = matches(cells, ZONED)
    if zoned.any() and (plain := ~zoned & filled(without_missing_words(cells))).any():
        first, other = zoned.argmax(), plain.argmax()
        raise InputError(
            f"{table.place(column, other)}: {quoted(cells[other])} has no time zone, but "
            f"{quoted(cells[first])} in row {table.row_numbers[first]} has one; write them alike"
        )
    return _ZONES[not zoned.any()]


def _shown(cells: Cells) -> Cells:
    cells = sample(cells.drop_null(), 500)
    if pa.types.is_floating(cells.type):
        cells = pa.array(np.floor(floats(cells)))
    return without_missing_words(as_text(cells)).drop_null()


def _filled_share(cells: Cells) -> float:
    shown = sample(cells)
    return float(filled(without_missing_words(as_text(shown))).mean()) if len(shown) else 0
