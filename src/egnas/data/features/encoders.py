"""One encoder for each kind of column. `read` gives its values, and how they drifted."""

import unicodedata
from typing import Annotated, Any, Literal, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field, PositiveFloat
from scipy import sparse

from egnas.core.errors import InputError
from egnas.data.cells import (
    TEXT,
    Cells,
    distinct,
    filled,
    positions_in,
    spread,
    tidied,
    without_leading_zeros,
)
from egnas.data.dates import read_days
from egnas.data.drift import FAR, Usual, is_gone
from egnas.data.features.sentences import embedded
from egnas.data.numbers import readings
from egnas.data.raw import Origin, Stored
from egnas.data.table import Table

DAYS_A_YEAR = 365.2425
DAYS_A_WEEK = 7
# New data is later than the old, so dates may always move on by this much.
DAYS_AHEAD = 3 * DAYS_A_YEAR
PIECES, LONGEST_WORD = (4,), 40
PROBE = "A graph has nodes and edges."


class ColumnEncoder(Stored):
    name: str
    origin: Origin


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
        rows = np.arange(len(cells), dtype=np.int32)
        return _ticks(rows, self.codes(cells), (len(cells), self.width))

    def codes(self, cells: Cells) -> np.ndarray:
        """Each cell's value among the known ones, or -1."""
        text, codes = distinct(cells)
        keys, values = category_keys(text), pa.array(self.values, TEXT)
        found = positions_in(keys, values)
        shortened = positions_in(keys, without_leading_zeros(values))
        return spread(np.where(found < 0, shortened, found), codes, -1)


class Words(Counted):
    """A feature for each common term, scaled so that long and short texts weigh the same."""

    kind: Literal["text"] = "text"
    words: tuple[str, ...]
    # Whether its terms are those of `split_pieces`, and not whole words alone.
    in_pieces: bool = False

    @property
    def width(self) -> int:
        return len(self.words)

    def ticks(self, cells: Cells) -> sparse.csr_array:
        text, codes = distinct(cells)
        bags, terms = bags_of(text, self.in_pieces)
        found = positions_in(terms, pa.array(self.words, TEXT))
        bags = bags @ _ticks(np.arange(len(terms), dtype=np.int32), found, (len(terms), self.width))
        bags.sort_indices()
        counts = np.diff(bags.indptr)
        bags.data /= np.sqrt(counts.repeat(counts), dtype=np.float32)
        return bags[codes]


class Sentences(ColumnEncoder):
    """A text's vector from a pretrained encoder, which the model file names and does not hold."""

    kind: Literal["sentences"] = "sentences"
    encoder: str
    # Its vector for `PROBE`, by which another encoder under the same name is found out.
    probe: tuple[float, ...]

    @classmethod
    def of(cls, column: ColumnEncoder, encoder: str) -> Self:
        probe = embedded(encoder, [PROBE])[0].astype(float).round(4).tolist()
        return cls(name=column.name, origin=column.origin, encoder=encoder, probe=probe)

    @property
    def width(self) -> int:
        return len(self.probe)

    def read(self, table: Table, column: str) -> tuple[Any, str | None]:
        probe = self.of(self, self.encoder).probe
        if len(probe) != self.width or np.dot(probe, self.probe) < 0.999:
            raise InputError(
                f"{self.encoder!r} is not the sentence encoder of the training; "
                "give that one as --text-model"
            )
        text, codes = distinct(table[column])
        is_filled = filled(text)
        vectors = np.zeros((len(text) + 1, self.width), np.float32)
        vectors[:-1][is_filled] = embedded(self.encoder, text.drop_null().to_pylist())
        return vectors[codes], None


type Encoder = Annotated[Number | Date | Category | Words | Sentences, Field(discriminator="kind")]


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
    rows, words = pc.list_parent_indices(lists), pc.list_flatten(lists)
    is_word = pc.not_equal(words, "")
    return rows.filter(is_word).to_numpy().astype(np.int32), words.filter(is_word)


def split_pieces(words: Cells) -> tuple[np.ndarray, Cells]:
    """Each word between spaces and every run of its letters, with the word's position.

    Runs let "Bakery" and "bakers" share a feature, and give one to a word that training never saw.
    """
    padded = pc.binary_join_element_wise(*pa.array([" "], TEXT), words, *pa.array([" ", ""], TEXT))
    owners, pieces = [np.arange(len(words), dtype=np.int32)], [padded]
    lengths = pc.utf8_length(padded).to_numpy()
    for size in PIECES:
        for start in range(min(lengths.max(initial=0), LONGEST_WORD) - size + 1):
            owners.append(owners[0][lengths >= start + size])
            pieces.append(pc.utf8_slice_codeunits(padded.take(owners[-1]), start, start + size))
    return np.concatenate(owners), pa.concat_arrays(pieces)


def bags_of(text: Cells, in_pieces: bool) -> tuple[sparse.csr_array, Cells]:
    """Which terms each text has, and the terms. A last, empty row serves the code -1 of a blank."""
    rows, words = split_words(text)
    terms, codes = _as_they_are(words)
    bags = _ticks(rows, codes, (len(text) + 1, len(terms)))
    if in_pieces:
        owners, pieces = split_pieces(terms)
        terms, codes = _as_they_are(pieces)
        bags = bags @ _ticks(owners, codes, (bags.shape[1], len(terms)))
        bags.data[:] = 1
    return bags, terms


def _as_they_are(terms: Cells) -> tuple[Cells, np.ndarray]:
    """`distinct` would trim the spaces that mark a word's ends."""
    encoded = pc.dictionary_encode(terms)
    return encoded.dictionary, encoded.indices.to_numpy()


def _ticks(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    kept = columns >= 0
    ticks = sparse.csr_array((np.ones(kept.sum(), np.float32), (rows[kept], columns[kept])), shape)
    ticks.data[:] = 1
    return ticks
