"""Which columns say when a row came to be and when a prediction is made, and their values."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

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
    as_months,
    day_comes_first,
    holds_dates,
    is_date_type,
    parsed,
    read_days,
)
from egnas.data.names import (
    BIRTH_WORDS,
    LATE_WORDS,
    STEP_NAMES,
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
_ZONES = "times with a zone", "times without a zone"
# A date that more rows lack is that of something that may happen to them later.
FILLED = 0.9


class AsOf(NamedTuple):
    """The examples' column of times, or else one time for all."""

    column: str | None
    moment: str | None = None
    # Whether it is in plain numbers, and no date.
    counts_steps: bool = False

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
    if len(shown) and _is_step_name(column) and as_months(shown) is not None:
        return True
    is_named = is_date_name(column) or words_of(column) & TIME_WORDS - {"on", "day"}
    if is_named and len(shown) and matches(shown, UNIX_TIME).mean() > 0.5:
        return True
    # Any number of eight digits may look like 20240131.
    return holds_dates(column, shown, 0.5) and bool(is_named or not is_number(shown).all())


def _is_step_name(column: str) -> bool:
    return singular(column) in map(singular, STEP_NAMES) or is_as_of_name(column)


def holds_steps(table: Table, column: str) -> bool:
    return _is_step_name(column) and bool(
        len(shown := _shown(table[column])) and is_number(shown).all()
    )


def named_time(title: str, table: Table, options: DataOptions) -> str | None:
    found = (table.find_in(title, key) for key in options.event_time)
    return next(filter(None, found), None)


def event_time(
    title: str,
    table: Table,
    free: Collection[str],
    options: DataOptions,
    examples: AsOf | None,
    resorts: Collection[str] = (),
) -> str | None:
    """The column that says when a table's rows came to be.

    Failing any other, a date with one of the words in `resorts` will do: it is later, so safe.
    """
    if (named := named_time(title, table, options)) or options.as_of == "":
        return named
    dated = [n for n in free if not words_of(n) & BIRTH_WORDS and holds_times(table, n)]
    if not dated and examples and examples.counts_steps:
        dated = [name for name in free if holds_steps(table, name)]
    shares = {name: _filled_share(table[name]) for name in dated}

    def without(words: Collection[str], share: float) -> list[str]:
        return [n for n in dated if words_of(n).isdisjoint(words) and shares[n] >= share]

    plain = [name for name in dated if is_plain(name, title)]
    found = (
        [name for name in plain if shares[name] >= FILLED] or plain or without(LATE_WORDS, FILLED)
    )
    found = found or without(LATE_WORDS - {*resorts}, 0.5 if resorts else FILLED)
    if examples and found[1:]:
        raise InputError(
            f"{table.name}: each of the columns {listed([quoted(name) for name in found])} holds "
            "dates; name the one from which on a row is known with --event-time"
        )
    return next(iter(found), None)


def is_plain(column: str, title: str) -> bool:
    """Such as "date", "created_at" and, in "orders", "order_date"."""
    return singular(column, TIME_WORDS | {"created", "creation", "event"}) in ("", singular(title))


def as_of(
    table: Table, free: Collection[str], options: DataOptions, layout: Layout | None, is_alone: bool
) -> AsOf | None:
    """If the examples have a table to themselves (`is_alone`), its only date is theirs."""
    given = None if options.as_of in (None, "") else str(options.as_of)
    if layout and not layout.is_timed:
        if given:
            raise InputError("the model was trained without times; leave out --as-of")
        return None
    if given and not table.named(given):
        text = pa.array([given], TEXT)
        if (is_date := holds_dates("", text, 1)) or (table.has_header and is_number(text).all()):
            return AsOf(None, given, not (is_date or matches(text, UNIX_TIME).all()))
    if given:
        found = [table.require(given, "--as-of")]
    elif layout:
        purpose = "the time of each prediction; name another column, or a date, with --as-of"
        if not (column := layout.as_of and table.named(layout.as_of)):
            raise table.lacks(layout.as_of or "as_of", purpose)
        found = [column]
    else:
        named = [
            name for name in free if options.as_of is None and (is_alone or is_as_of_name(name))
        ]
        found = [n for n in named if not words_of(n) & BIRTH_WORDS and holds_times(table, n)]
        found = [name for name in found if is_as_of_name(name)] or found
        found = found or [name for name in named if holds_steps(table, name)][:1]
    if found[1:]:
        raise InputError(
            f"{table.name}: each of the columns {listed([quoted(name) for name in found])} holds "
            "dates; name the time of each prediction with --as-of, or pass --as-of '' for none"
        )
    return AsOf(found[0], None, _are_steps(table[found[0]], found[0])) if found else None


class TimeReader:
    """Reads the columns of times of one input, which must all be on one scale."""

    def __init__(self, layout: Layout | None, is_timed: bool, drift: list[str]) -> None:
        self.clocks = dict(layout.clocks) if layout else {}
        self._is_timed, self._drift = is_timed, drift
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
        earlier = self.clocks.get(title)
        place = table.name if table.name == "--as-of" else table.place(column)
        days, clock = read_times(table, column, earlier)
        if not np.isnan(days).all():
            if earlier and earlier.kind != clock.kind:
                raise InputError(f"{place} held {earlier.kind} in training, not {clock.kind}")
            self._agree(clock.kind, place)
            if _is_written(table[column]):
                clock = clock.model_copy(update={"has_zone": _has_zone(table, column)})
                self._agree(zone := _ZONES[not clock.has_zone], place)
                if earlier and earlier.has_zone not in (None, clock.has_zone):
                    self._drift.append(f"{place} holds {zone}, unlike in training")
        self.clocks.setdefault(title, clock)
        return days

    def _agree(self, kind: str, place: str) -> None:
        self._places.setdefault(kind, place)
        for pair in (("dates", "numbers"), *[_ZONES] * self._is_timed):
            if kind in pair and {*pair} <= self._places.keys():
                raise InputError(
                    f"{self._places[pair[0]]} holds {pair[0]}, but {self._places[pair[1]]} holds "
                    f"{pair[1]}, so it is unclear which came first; write both like "
                    f"2024-01-31T00:00{'Z' * (pair == _ZONES)}"
                )


def read_times(table: Table, column: str, earlier: Clock | None) -> tuple[np.ndarray, Clock]:
    """Days since 1970, or else the column's own numbers."""
    shown, day_first = _shown(table[column]), earlier.day_first if earlier else None
    if not len(shown):
        return np.full(len(table), np.nan), Clock(kind="dates")
    if _are_steps(table[column], column):
        return read_numbers(table, column), Clock(kind="numbers")
    if as_months(shown) is not None and (months := as_months(table[column])) is not None:
        table = replace(table, columns={column: months})
    if _is_written(table[column]) or holds_dates(column, shown, 1):
        day_first = day_comes_first(table, column, day_first)
        days = read_days(table, column, day_first)
    else:
        numbers = read_numbers(table, column)
        units = 1000.0 ** np.digitize(np.abs(numbers), [1e11, 1e14, 1e17])
        days = np.floor(numbers / units) / SECONDS_A_DAY
    return days, Clock(kind="dates", day_first=day_first, period=_period(days))


def when_known(days: np.ndarray, clock: Clock) -> np.ndarray:
    if not clock.period:
        return days
    known, whole = days.copy(), days % 1 == 0
    periods = days[whole].astype("datetime64[D]").astype(f"datetime64[{clock.period}]")
    known[whole] = (periods + 1).astype("datetime64[D]").astype(float) - 0.25 / SECONDS_A_DAY
    return known


def _period(days: np.ndarray) -> Literal["D", "M", "Y"] | None:
    """What a time at midnight stands for. Among whole hours or quarters, it is one of them."""
    days = days[:: len(days) // 10_000 + 1]
    days = days[~np.isnan(days)]
    if len(timed := days[days % 1 > 0]):
        are_rounded = (np.round(timed * SECONDS_A_DAY) % 900 == 0).mean() > 0.5
        return None if are_rounded and len(timed) > 0.4 * len(days) else "D"
    dates = np.unique(days).astype("datetime64[D]")
    for period in ("Y", "M") if len(dates) > 2 else ():
        if (dates.astype(f"datetime64[{period}]") == dates).all():
            return period
    return "D"


def _are_steps(cells: Cells, column: str) -> bool:
    if _is_written(cells) or not len(shown := _shown(cells)):
        return False
    is_date = holds_dates(column, shown, 1) or as_months(shown) is not None
    return not (is_date or matches(shown, UNIX_TIME).mean() > 0.5)


def _is_written(cells: Cells) -> bool:
    return is_date_type(cells) or 2 * is_number(shown := _shown(cells)).sum() <= len(shown)


def check_named(options: DataOptions, tables: Mapping[str, Table]) -> None:
    for key in options.event_time:
        if not any(table.find_in(title, key) for title, table in tables.items()):
            if len(tables) > 1:
                raise InputError(f"no table has the column {quoted(key)} (--event-time)")
            raise next(iter(tables.values())).lacks(key, "--event-time")


def _has_zone(table: Table, column: str) -> bool:
    if not is_text(cells := parsed(table[column])):
        return getattr(cells.type, "tz", None) is not None
    zoned = matches(cells, ZONED)
    if zoned.any() and (plain := ~zoned & filled(without_missing_words(cells))).any():
        first, other = zoned.argmax(), plain.argmax()
        raise InputError(
            f"{table.place(column, other)}: {quoted(cells[other])} has no time zone, but "
            f"{quoted(cells[first])} in row {table.row_numbers[first]} has one; write them alike"
        )
    return bool(zoned.any())


def _shown(cells: Cells) -> Cells:
    cells = sample(cells.drop_null(), 500)
    if pa.types.is_floating(cells.type):
        cells = pa.array(np.floor(floats(cells)))
    return without_missing_words(as_text(cells)).drop_null()


def _filled_share(cells: Cells) -> float:
    shown = sample(cells)
    return float(filled(without_missing_words(as_text(shown))).mean()) if len(shown) else 0
