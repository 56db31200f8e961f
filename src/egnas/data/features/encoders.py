"""One encoder for each kind of column. `read` gives its values, and how they drifted."""

import unicodedata
from typing import Annotated, Any, Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, PositiveFloat
from scipy import sparse

from egnas.data.cells import TEXT, Cells, distinct, positions_in, replace, spread, tidied
from egnas.data.dates import read_days
from egnas.data.drift import FAR, Usual, is_gone
from egnas.data.numbers import readings
from egnas.data.raw import Stored
from egnas.data.table import Table

DAYS_A_YEAR = 365.2425
DAYS_A_WEEK = 7
# New data is later than the old, so dates may always move on by this much.
DAYS_AHEAD = 3 * DAYS_A_YEAR


class ColumnEncoder(Stored):
    name: str
    origin: Literal["nodes", "features"]


class Measured(ColumnEncoder):
    centre: float
    scale: PositiveFloat
    # Whether a further feature tells where the value is missing.
    marks_missing: bool
    usual: Usual | None = None

    def extras(self, values: np.ndarray) -> list[np.ndarray]:
        """The features that follow the scaled value."""
        return [np.isnan(values)] if self.marks_missing else []

    def _usual(self) -> Usual:
        return self.usual or Usual.around(self.centre, self.scale, not self.marks_missing)


class Counted(ColumnEncoder):
    # The share of the rows that had a known value.
    covered: float = 1.0

    def ticks(self, cells: Cells) -> sparse.csr_array:
        raise NotImplementedError

    def read(self, table: Table, column: str) -> tuple[Any, str | None]:
        """Where most values were too rare to be known even in training, new ones are no fault."""
        ticks = self.ticks(table[column])
        known = int(np.count_nonzero(np.diff(ticks.indptr)))
        if self.covered >= 0.5 and is_gone(known, self.covered * len(table)):
            return ticks, "is blank or holds values that training never saw, in nearly every row"
        return ticks, None


class Number(Measured):
    """Booleans too."""

    kind: Literal["number"] = "number"
    # The convention in training. Format 1 does not know the unit.
    decimal: Literal[".", ","] = "."
    unit: str | None = None

    @property
    def width(self) -> int:
        return 1 + self.marks_missing

    def read(self, table: Table, column: str) -> tuple[Any, str | None]:
        """By the file's own convention. Where that is open, the range in training decides."""
        found, usual = readings(table, column, self.decimal), self._usual()
        options, unit = [each.numbers for each in found], found[0].unit
        # Without its sign, 12% may be written 0.12 or 12.
        if (unit == "%") != (self.unit == "%"):
            options += [each * 100 if unit == "%" else each / 100 for each in options]
        size = max(abs(self.centre), self.scale)
        sized = self.usual or usual.model_copy(update={"sizes": (size / 5, size, size * 5)})
        numbers = min(options, key=sized.distance) if options[1:] else options[0]
        if unit and self.unit and unit != self.unit:
            return numbers, f"is in {unit!r}, and was in {self.unit!r} in training"
        return numbers, usual.fault(numbers, FAR * self.scale)


class Date(Measured):
    """The time itself, and its place in the year and in the week."""

    kind: Literal["date"] = "date"
    day_first: bool | None

    @property
    def width(self) -> int:
        return 5 + self.marks_missing

    def read(self, table: Table, column: str) -> tuple[Any, str | None]:
        days = read_days(table, column, self.day_first)
        return days, self._usual().fault(days, max(DAYS_AHEAD, FAR * self.scale))

    def extras(self, values: np.ndarray) -> list[np.ndarray]:
        angles = (2 * np.pi * values / period for period in (DAYS_A_YEAR, DAYS_A_WEEK))
        cycles = [np.nan_to_num(wave(each)) for each in angles for wave in (np.sin, np.cos)]
        return [*cycles, *super().extras(values)]


class Category(Counted):
    """A feature for each value. A blank, rare or unseen value has none of them."""

    kind: Literal["category"] = "category"
    values: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.values)

    def ticks(self, cells: Cells) -> sparse.csr_array:
        text, codes = distinct(cells)
        keys, values = category_keys(text), pa.array(self.values, TEXT)
        found = positions_in(keys, values)
        # pandas and spreadsheets turn the postcode 01067 into 1067.
        shortened = positions_in(keys, replace(values, r"^0+([0-9]+)$", r"\1"))
        found = spread(np.where(found < 0, shortened, found), codes, -1)
        return _ticks(np.arange(len(cells), dtype=np.int32), found, (len(cells), self.width))


class Words(Counted):
    """A feature for each common word, scaled so that long and short texts weigh the same."""

    kind: Literal["text"] = "text"
    words: tuple[str, ...]

    @property
    def width(self) -> int:
        return len(self.words)

    def ticks(self, cells: Cells) -> sparse.csr_array:
        text, codes = distinct(cells)
        rows, words = split_words(text)
        found = positions_in(words, pa.array(self.words, TEXT))
        # The last row stays empty, for the code -1 of a blank.
        bags = _ticks(rows, found, (len(text) + 1, self.width))
        counts = np.diff(bags.indptr)
        bags.data /= np.sqrt(counts.repeat(counts), dtype=np.float32)
        return bags[codes]


Encoder: TypeAlias = Annotated[Number | Date | Category | Words, Field(discriminator="kind")]


def category_keys(text: Cells) -> Cells:
    """Equal for values that differ only in letter case, spacing or a trailing ".0"."""
    return pc.utf8_lower(pc.replace_substring_regex(tidied(text), r"^(-?[0-9]+)\.0+$", r"\1"))


def split_words(text: Cells) -> tuple[np.ndarray, Cells]:
    """Every word, and the position of the text that it came from."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pa.array([t and unicodedata.normalize("NFKC", t) for t in text.to_pylist()], TEXT)
    # Chinese and Japanese put no spaces between words, so each character counts as one.
    spaced = pc.replace_substring_regex(pc.utf8_lower(text), r"(\p{Han})", r" \1 ")
    lists = pc.utf8_split_whitespace(pc.replace_substring_regex(spaced, r"[^\pL\pM\pN]+", " "))
    return pc.list_parent_indices(lists).to_numpy().astype(np.int32), pc.list_flatten(lists)


def _ticks(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    kept = columns >= 0
    ticks = sparse.csr_array((np.ones(kept.sum(), np.float32), (rows[kept], columns[kept])), shape)
    ticks.data[:] = 1
    return ticks
