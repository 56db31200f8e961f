"""Dates, however people write them."""

import warnings
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.data.cells import (
    Cells,
    as_text,
    distinct,
    filled,
    floats,
    is_missing_word,
    is_text,
    matches,
    quoted,
    replace,
    sample,
    spread,
)
from egnas.data.names import is_date_name
from egnas.data.table import Table

MONTH = r"(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]*\.?"
TIME = r"(([T ]|, )[0-9]{1,2}:[0-9]{2}.*)?"
YEAR_FIRST = rf"[0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}{TIME}"
YEAR_LAST = rf"([0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.][0-9]{{4}}|[0-9]+/[0-9]+/[0-9]{{2}}){TIME}"
NAMED_MONTH = rf"([0-9]{{1,2}}\.?[- ]{MONTH}|{MONTH} [0-9]{{1,2}}),?[- ][0-9]{{2,4}}{TIME}"
YEAR, TWELVE, DAY = "((?:19|20)[0-9]{2})", "(0[1-9]|1[0-2])", "(0[1-9]|[12][0-9]|3[01])"
# Versions, seasons and codes look like these, so every value must fit. Each has a longer spelling.
SHORT_FORMS = {
    rf"{YEAR}{TWELVE}{DAY}": r"\1-\2-\3",
    rf"{YEAR}[-/]{TWELVE}": r"\1-\2-01",
    rf"{TWELVE}[-/]{YEAR}": r"\2-\1-01",
    rf"{YEAR}年([0-9]+)月([0-9]+)日": r"\1-\2-\3",
    rf"({MONTH})[- ]{YEAR}": r"1 \1 \2",
}
SHORT_YEAR_LAST = rf"({DAY}[-.]{TWELVE}|{TWELVE}[-.]{DAY})[-.][0-9]{{2}}{TIME}"
SMALLEST_DATE = 19_000_101
# Spreadsheets count days from 1899-12-30. Five digits reach from 1927 to 2118 here.
SERIAL = r"[1-7][0-9]{4}([.,][0-9]+)?"
FIRST_SERIAL = 10_000
SERIAL_OF_1970 = 25_569
SECONDS_A_DAY = 86_400


def as_months(cells: Cells) -> Cells | None:
    """Such as 202401, which only a column's name can tell from an amount."""
    if not matches(as_text(sample(cells.drop_null())), YEAR + TWELVE).all():
        return None
    return replace(as_text(cells), f"^{YEAR}{TWELVE}$", r"\1-\2")


def is_date_type(cells: Cells) -> bool:
    return bool(pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type))


def holds_dates(column: str, text: Cells, share: float) -> bool:
    """Serial numbers look like amounts, so they need written dates beside them, or a name."""
    written, serial = (
        matches(text, f"{YEAR_FIRST}|{YEAR_LAST}|{NAMED_MONTH}"),
        matches(text, SERIAL),
    )
    short = matches(text, "|".join([*SHORT_FORMS, SHORT_YEAR_LAST]))
    if written.any():
        return bool((written | short | serial).mean() >= share)
    return len(text) > 0 and bool(short.all() or (is_date_name(column) and serial.all()))


def parsed(cells: Cells) -> Cells:
    """The quick way, for a column that is written as ISO 8601 has it throughout."""
    for zone in (None, "UTC") if is_text(cells) else ():
        with suppress(pa.ArrowInvalid):
            return cells.cast(pa.timestamp("us", zone))
    return cells


def day_comes_first(table: Table, column: str, usually: bool | None = None) -> bool | None:
    """How to read 01/02/2024, or None if the column has no such dates."""
    if is_date_type(parsed(table[column])):
        return None
    text = distinct(table[column])[0]
    text = text.filter(matches(text, f"{YEAR_LAST}|{SHORT_YEAR_LAST}"))
    if not len(text):
        return None
    fields = pc.extract_regex(text, "^(?P<first>[0-9]+).(?P<second>[0-9]+)")
    first, second = floats(fields.field("first")), floats(fields.field("second"))
    if (first > 12).any() != (second > 12).any():
        return bool((first > 12).any())
    if usually is not None and not (first > 12).any():
        return usually
    if matches(text, r"[0-9]+\..*").all() or (first == second).all():
        return True
    raise InputError(
        f"{table.place(column)}: cannot tell the day from the month in dates such as "
        f"{quoted(text[(first != second).argmax()])}; write them like 2024-01-31"
        + table.or_ignore(column)
    )


def read_days(table: Table, column: str, day_first: bool | None) -> np.ndarray:
    """Days since 1970 in UTC, with NaN where a date is missing."""
    import pandas as pd

    cells = parsed(table[column])
    if is_date_type(cells):
        moments = cells.cast(pa.timestamp("s", getattr(cells.type, "tz", None)), safe=False)
        return floats(moments.cast(pa.int64())) / SECONDS_A_DAY
    text, codes = distinct(cells)
    day_first = day_comes_first(table, column, day_first)
    for form, longer in SHORT_FORMS.items():
        text = replace(text, f"^{form}$", longer)
    written = text.to_numpy(zero_copy_only=False)
    days = np.full(len(text), np.nan)
    year_first = matches(text, YEAR_FIRST)
    for rows, style, swapped in (
        (year_first, "ISO8601", False),
        (year_first, "mixed", False),
        (matches(text, f"{YEAR_LAST}|{SHORT_YEAR_LAST}|{NAMED_MONTH}"), "mixed", bool(day_first)),
    ):
        rows = rows & np.isnan(days)
        with warnings.catch_warnings(action="ignore"):
            read = pd.to_datetime(
                written[rows], format=style, dayfirst=swapped, utc=True, errors="coerce"
            )
        days[rows] = floats(pa.array(read.as_unit("s")).cast(pa.int64())) / SECONDS_A_DAY
    serial = matches(text, SERIAL)
    days[serial] = floats(pc.replace_substring(text.filter(serial), ",", ".")) - SERIAL_OF_1970
    unread = np.isnan(days) & filled(text) & ~is_missing_word(text)
    if unread.any():
        row = spread(unread, codes, False).argmax()
        raise InputError(
            f"{table.place(column, row)}: {quoted(cells[row])} is not a date, and the column "
            f"should hold dates; correct or blank it{table.or_ignore(column)}"
        )
    return spread(days, codes, np.nan)
