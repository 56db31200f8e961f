"""Which encoder suits a column, judged by its values alone and never by a label."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.data.cells import (
    Cells,
    as_integers,
    as_text,
    distinct,
    filled,
    is_list,
    is_text,
    matches,
    sample,
    without_missing_words,
)
from egnas.data.dates import (
    FIRST_SERIAL,
    SMALLEST_DATE,
    day_comes_first,
    holds_dates,
    is_date_type,
    read_days,
)
from egnas.data.drift import Usual
from egnas.data.features.encoders import Category, Date, Number, Words, bags_of, category_keys
from egnas.data.names import is_counter_name, is_date_name, is_id_name, words_of
from egnas.data.numbers import is_number, plain_numbers, readings
from egnas.data.table import Table

MAX_CATEGORIES = 1000
# A text keeps its commonest terms: more of them where more rows can tell what they mean.
MAX_WORDS, TERMS_A_ROW, MAX_TERMS = 2000, 2, 30_000
# In words.
SHORT_TEXT = 30
# Up to so many distinct values are categories, whatever they look like.
FEW_VALUES = 50
# A column with this share of numbers or dates is of that kind, and the rest are faults.
MOSTLY = 0.8
# Fewer rows than this can all differ by chance.
ROWS_THAT_SHOW_AN_ID = 20


class Unusable(Exception):
    """Says why a column cannot be a feature."""


class Measure(NamedTuple):
    """A column of numbers or dates, which is yet to be scaled."""

    encoder: type[Number] | type[Date]
    values: np.ndarray
    convention: dict[str, Any]

    def why_unusable(self, table: Table, column: str, usual: Usual, is_rank: bool) -> str | None:
        if not usual.filled:
            return "blank"
        if usual.low == usual.high and np.nanmin(self.values) == np.nanmax(self.values):
            # One value beside blanks is a flag.
            return None if usual.filled < 1 and usual.low and self.encoder is Number else "constant"
        if self.encoder is Date:
            return None
        present = self.values[~np.isnan(self.values)] if usual.high > 1e14 else self.values[:0]
        is_long = len(present) >= ROWS_THAT_SHOW_AN_ID and np.median(present) > 1e14
        is_long = (
            is_long and not (present % 1).any() and not pa.types.is_duration(table[column].type)
        )
        # Only its name tells a rank from a row's number.
        is_count = is_rank and (is_counter_name(column) or not table.has_header)
        return "an id" if is_long or is_count else None


def examine(table: Table, column: str, origin: str) -> Measure | Category | Words:
    cells = table[column]
    if cells.null_count == len(cells):
        raise Unusable("blank")
    is_typed, plain = not is_text(cells), None
    if is_typed and cells.type != pa.float64():
        if is_list(cells) or pa.types.is_time(cells.type):
            return _fit_text(cells, column, origin)
        if is_date_type(cells):
            return _dates(table, column)
    elif not is_typed and (plain := plain_numbers(cells)) is None:
        shown = _shown(cells)
        if holds_dates(column, shown, MOSTLY):
            return _dates(table, column)
        if not len(shown) or not _holds_amounts(shown):
            return _fit_text(cells, column, origin)
    reading = readings(table, column, plain=plain)[0]
    numbers = reading.numbers
    first = float(numbers[0])
    is_whole = not first % 1 > 0 and not (np.floor(numbers) < numbers).any()
    # Leading zeros mark codes, such as postcodes.
    if is_whole and (is_id_name(column) or (plain is not None and _has_leading_zeros(cells))):
        return _fit_text(cells, column, origin)
    may_be_dates = (is_whole and not first < SMALLEST_DATE) or (
        not first < FIRST_SERIAL and is_date_name(column)
    )
    if (
        may_be_dates
        and not words_of(column) & {"code", "sku", "number"}
        and holds_dates(column, _shown(cells), MOSTLY)
    ):
        return _dates(table, column)
    return Measure(Number, numbers, {"decimal": reading.decimal, "unit": reading.unit})


def are_ranks(values: np.ndarray) -> list[bool]:
    """Per row, whether its values count without gaps or ties."""
    counts = values.shape[1] - np.array([*map(np.count_nonzero, np.isnan(values))])
    spans = np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1) + 1
    fits = (counts >= ROWS_THAT_SHOW_AN_ID) & (spans == counts)
    return [
        fit and bool((np.diff(np.sort(row)[:count]) == 1).all())
        for row, count, fit in zip(values, counts.tolist(), fits.tolist(), strict=True)
    ]


def _dates(table: Table, column: str) -> Measure:
    day_first = day_comes_first(table, column)
    return Measure(Date, read_days(table, column, day_first), {"day_first": day_first})


def _shown(cells: Cells) -> Cells:
    return without_missing_words(as_text(sample(cells.drop_null(), 500))).drop_null()


def _has_leading_zeros(text: Cells) -> bool:
    return as_integers(text.drop_null()) is None and bool(matches(_shown(text), "0[0-9]+").any())


def _holds_amounts(text: Cells) -> bool:
    values = pc.unique(text)
    if matches(values, "0[0-9]+").any():
        return False
    numeric = is_number(values)
    # A few values such as 1, 2, 3 and "4 or more", or 3G and 4G, are categories.
    amounts = len(values) > 12 or matches(values, r".*[0-9][.,][0-9]+").mean() > 0.5
    if not amounts and matches(values, "[0-9]+[A-Z]").any():
        return False
    return bool(numeric.all() or (amounts and numeric.mean() >= MOSTLY))


def _fit_text(cells: Cells, column: str, origin: str) -> Category | Words:
    where: dict[str, Any] = {"name": column, "origin": origin}
    text, codes = distinct(cells)
    sizes = np.bincount(codes[codes >= 0], minlength=len(text))
    values, counts = _totals(category_keys(text), sizes)
    if not len(counts) or counts.max() == len(cells):
        raise Unusable("constant")
    recurring = counts[counts > 1].sum() / counts.sum()
    lists = is_list(cells) or matches(sample(text), r".*\S[|;]\s?\S.*").mean() > 0.5
    phrases = matches(sample(text), r"(?s).*(\S[\s,]+\S|\p{Han}).*").mean() > 0.2
    if lists or (phrases and (recurring < 0.5 or (len(values) > FEW_VALUES and recurring < 0.9))):
        bags, terms = bags_of(text, in_pieces=False)
        # A tag is whole by nature, and a long text has words enough.
        if in_pieces := not lists and bags.nnz <= SHORT_TEXT * len(text):
            bags, terms = bags_of(text, in_pieces)
        counts = (np.append(sizes, 0) @ bags).astype(np.int64)
        # A term that every node has tells none apart.
        most = min(max(MAX_WORDS, TERMS_A_ROW * len(cells)), MAX_TERMS)
        if common := _commonest(terms, counts * (counts < len(cells)), most):
            return Words(**where, words=common, in_pieces=in_pieces)
    elif recurring > 0.1 or (len(values) == 1):
        # Where there are few values, one that occurs once may well be common in new data.
        few = len(values) <= FEW_VALUES and recurring >= 0.5
        if common := _commonest(values, counts + few, MAX_CATEGORIES):
            return Category(**where, values=common)
    raise Unusable("an id" if len(values) > 1 else "nearly blank")


def whole_words(cells: Cells, most: int) -> tuple[str, ...]:
    bags, terms = bags_of(as_text(cells), in_pieces=False)
    return _commonest(terms, bags.sum(axis=0).astype(np.int64), most)


def _totals(keys: Cells, sizes: np.ndarray) -> tuple[Cells, np.ndarray]:
    values, codes = distinct(keys)
    counts = np.bincount(codes[codes >= 0], sizes[codes >= 0], len(values)).astype(np.int64)
    return values.drop_null(), counts[filled(values)]


def _commonest(values: Cells, counts: np.ndarray, most: int) -> tuple[str, ...]:
    """Those that recur, in an order that does not depend on that of the rows."""
    ranked = pa.table({"value": values, "count": counts}).filter(counts > 1)
    ranked = ranked.sort_by([("count", "descending"), ("value", "ascending")])
    return tuple(sorted(ranked["value"][:most].to_pylist()))
