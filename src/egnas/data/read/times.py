"""The values of columns of times, on one scale."""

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
from egnas.data.numbers import is_number, read_numbers
from egnas.data.raw import Clock, Layout
from egnas.data.table import Table

# The clock of the examples, among those of the tables.
AS_OF = "(as of)"
# Seconds since 1970 from 1973 on, or thousandths, millionths or billionths of them.
UNIX_TIME = r"[1-9][0-9]{8,9}(\.[0-9]+)?|1[0-9]{12}([0-9]{3}){0,2}(\.0+)?"
ZONED = r".*[0-9]:[0-9]{2}[0-9:.,]* ?([AaPp][Mm] ?)?(Z|UTC|GMT|(UTC|GMT)?[-+][0-9]{2}(:?[0-9]{2})?)"
_ZONES = "times with a zone", "times without a zone"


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
    shown, day_first = shown_values(table[column]), earlier.day_first if earlier else None
    if not len(shown):
        return np.full(len(table), np.nan), Clock(kind="dates")
    if are_steps(table[column], column):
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
    ends = periods + np.timedelta64(1, clock.period)
    known[whole] = ends.astype("datetime64[D]").astype(float) - 0.25 / SECONDS_A_DAY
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


def are_steps(cells: Cells, column: str) -> bool:
    if _is_written(cells) or not len(shown := shown_values(cells)):
        return False
    is_date = holds_dates(column, shown, 1) or as_months(shown) is not None
    return not (is_date or matches(shown, UNIX_TIME).mean() > 0.5)


def _is_written(cells: Cells) -> bool:
    return is_date_type(cells) or 2 * is_number(shown := shown_values(cells)).sum() <= len(shown)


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


def shown_values(cells: Cells) -> Cells:
    cells = sample(cells.drop_null(), 500)
    if pa.types.is_floating(cells.type):
        cells = pa.array(np.floor(floats(cells)))
    return without_missing_words(as_text(cells)).drop_null()
