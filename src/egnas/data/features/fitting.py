"""Which encoder suits a column, judged by its values alone and never by a label."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.data import limits
from egnas.data.cells import (
    Cells,
    as_text,
    distinct,
    filled,
    is_list,
    is_text,
    matches,
    sample,
    without_missing_words,
)
from egnas.data.dates import day_comes_first, holds_serial_dates, is_date, is_date_type, read_days
from egnas.data.drift import Usual
from egnas.data.features.encoders import (
    Category,
    Date,
    Encoder,
    Number,
    Words,
    category_keys,
    split_words,
)
from egnas.data.features.scaling import fit_scale
from egnas.data.names import is_counter_name, is_date_name, is_id_name
from egnas.data.numbers import decimal_mark, is_number, read_numbers
from egnas.data.table import Table

MAX_CATEGORIES = 1000
MAX_WORDS = 2000
# Up to so many distinct values are categories, whatever they look like.
FEW_VALUES = 50
# A column with this share of numbers or dates is of that kind, and the rest are faults.
MOSTLY = 0.8
# Fewer rows than this can all differ by chance.
ROWS_THAT_SHOW_AN_ID = 20


class Unusable(Exception):
    """Says why a column cannot be a feature."""


def fit_column(table: Table, column: str, origin: str) -> Encoder:
    cells, where = table[column], {"name": column, "origin": origin}
    if not filled(cells).any():
        raise Unusable("blank")
    if is_date_type(cells):
        return _fit_date(table, column, where)
    if is_text(cells):
        shown = _shown(cells)
        if holds_serial_dates(column, shown, MOSTLY):
            return _fit_date(table, column, where)
        if len(shown) and _holds_amounts(shown):
            return _fit_number(table, column, where, _mark(table, shown))
        if len(shown) and is_date(shown).mean() >= MOSTLY:
            return _fit_date(table, column, where)
    elif is_date_name(column) and holds_serial_dates(column, _shown(cells), MOSTLY):
        return _fit_date(table, column, where)
    elif not is_list(cells) and not pa.types.is_time(cells.type):
        return _fit_number(table, column, where, ".")
    return _fit_text(cells, where)


def _shown(cells: Cells) -> Cells:
    return without_missing_words(as_text(sample(cells.drop_null(), 500))).drop_null()


def _mark(table: Table, shown: Cells) -> str | None:
    return next((mark for mark in (decimal_mark(shown), table.decimal) if mark in (".", ",")), None)


def _holds_amounts(text: Cells) -> bool:
    values = pc.unique(text)
    # Leading zeros mark codes, such as postcodes.
    if matches(values, "0[0-9]+").any():
        return False
    numeric = is_number(values)
    # A few values such as 1, 2, 3 and "4 or more" are categories.
    amounts = len(values) > 12 or matches(values, r".*[0-9][.,][0-9]+").mean() > 0.5
    return bool(numeric.all() or (amounts and numeric.mean() >= MOSTLY))


def _fit_number(table: Table, column: str, where: dict[str, Any], mark: str | None) -> Encoder:
    numbers = read_numbers(table, column, mark)
    present = numbers[~np.isnan(numbers)]
    if present.min() == present.max() and (len(present) == len(numbers) or not present[0]):
        raise Unusable("constant")
    if (present == np.floor(present)).all():
        if is_id_name(column):
            return _fit_text(table[column], where)
        is_long = len(present) >= ROWS_THAT_SHOW_AN_ID and np.median(present) > 1e14
        if is_long or (is_rank(present) and (is_counter_name(column) or not table.has_header)):
            raise Unusable("an id")
    decimal: Any = mark or "."
    return Number(**where, **_measured(numbers), decimal=decimal)


def _measured(values: np.ndarray) -> dict[str, Any]:
    (centre, scale), usual = fit_scale(values), Usual.of(values)
    return {"centre": centre, "scale": scale, "marks_missing": usual.filled < 1, "usual": usual}


def is_rank(values: np.ndarray) -> bool:
    """Whether they count without gaps or ties. Only its name tells a rank from a row's number."""
    values = values[~np.isnan(values)]
    if len(values) < ROWS_THAT_SHOW_AN_ID or values.max() - values.min() + 1 != len(values):
        return False
    return bool((np.diff(np.sort(values)) == 1).all())


def _fit_date(table: Table, column: str, where: dict[str, Any]) -> Date:
    day_first = day_comes_first(table, column)
    days = read_days(table, column, day_first)
    if np.nanmin(days) == np.nanmax(days):
        raise Unusable("constant")
    return Date(**where, **_measured(days), day_first=day_first)


def _fit_text(cells: Cells, where: dict[str, Any]) -> Encoder:
    text, codes = distinct(cells)
    sizes = np.bincount(codes[codes >= 0], minlength=len(text))
    values, counts = _totals(category_keys(text), sizes)
    if not len(counts) or counts.max() == len(cells):
        raise Unusable("constant")
    recurring = counts[counts > 1].sum() / counts.sum()
    lists = is_list(cells) or matches(sample(text), r".*\S[|;]\s?\S.*").mean() > 0.5
    phrases = matches(sample(text), r"(?s).*(\S[\s,]+\S|\p{Han}).*").mean() > 0.2
    if lists or (phrases and (recurring < 0.5 or (len(values) > FEW_VALUES and recurring < 0.9))):
        rows, words = split_words(text)
        pairs = pa.table({"row": rows, "word": words}).group_by(["row", "word"]).aggregate([])
        words, counts = _totals(pairs["word"].combine_chunks(), sizes[pairs["row"].to_numpy()])
        # A word that every node has tells none apart.
        common = _commonest(words, counts * (counts < len(cells)), MAX_WORDS)
        if common:
            return Words(**where, words=common)
    elif recurring > 0.1 or (len(values) == 1):
        # Where there are few values, one that occurs once may well be common in new data.
        few = len(values) <= FEW_VALUES and recurring >= 0.5
        if common := _commonest(values, counts + few, MAX_CATEGORIES):
            return Category(**where, values=common)
    raise Unusable("an id" if len(values) > 1 else "nearly blank")


def _totals(keys: Cells, sizes: np.ndarray) -> tuple[Cells, np.ndarray]:
    values, codes = distinct(keys)
    counts = np.bincount(codes[codes >= 0], sizes[codes >= 0], len(values)).astype(np.int64)
    return values.drop_null(), counts[filled(values)]


def _commonest(values: Cells, counts: np.ndarray, most: int) -> tuple[str, ...]:
    """Those that recur, in an order that does not depend on that of the rows."""
    ranked = pa.table({"value": values, "count": counts}).filter(counts > 1)
    ranked = ranked.sort_by([("count", "descending"), ("value", "ascending")])
    return tuple(sorted(ranked["value"][:most].to_pylist()))


def with_vectors_spread(table: Table) -> dict[str, Cells]:
    """The columns, where one that holds a vector in each cell becomes one for each element."""
    columns: dict[str, Cells] = {}
    for name, cells in table.columns.items():
        kind = cells.type.value_type if is_list(cells) else pa.null()
        sizes = pc.min_max(pc.list_value_length(cells)).as_py() if is_list(cells) else {}
        if pa.types.is_floating(kind) and sizes["min"] != sizes["max"]:
            raise InputError(f"{table.place(name)}: its vectors differ in length; make them equal")
        if pa.types.is_floating(kind) or (
            pa.types.is_integer(kind) and sizes["min"] == sizes["max"]
        ):
            width = sizes["max"] or 0
            limits.check_table_size(table.place(name), len(table), width)
            columns |= {f"{name}[{i}]": pc.list_element(cells, i) for i in range(width)}
        else:
            columns[name] = cells
    return columns
