"""Columns as Arrow holds them, and what their cells mean as text."""

import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Only floats may still be in chunks, as joining a large table's would double its memory.
type Cells = pa.Array

TEXT = pa.large_string()
NO_TEXT = pa.nulls(1, TEXT)[0]
# Up to here, a float holds every whole number.
EXACT_FLOATS = 2**53
MISSING_WORDS = frozenset(
    {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "nat", "null", "none", "\\n", "?", "-", "--"}
    | {"–", "—", ".", "unknown", "missing", "unlabeled", "unlabelled"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
_TEXT_TYPES = (TEXT.id, pa.string().id)


def is_text(cells: Cells) -> bool:
    return cells.type.id in _TEXT_TYPES


def is_list(cells: Cells) -> bool:
    return isinstance(cells.type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def as_text(cells: Cells) -> Cells:
    """Whole numbers lose their point, a list is joined by bars, and a blank is null."""
    if is_list(cells):
        lists = cells.cast(pa.large_list(TEXT))
        return blank_to_null(pc.binary_join(lists, pa.scalar("|", TEXT)))
    if pa.types.is_floating(cells.type):
        cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
        numbers = floats(cells)
        whole = (np.abs(numbers) <= EXACT_FLOATS) & (numbers == np.floor(numbers))
        digits = pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(TEXT)
        return pc.if_else(np.isnan(numbers), NO_TEXT, pc.if_else(whole, digits, cells.cast(TEXT)))
    return blank_to_null(cells.cast(TEXT))


def byte_range(text: Cells) -> tuple[int, int]:
    """Its lowest and highest byte, which rule out most of the slower tests in one quick pass."""
    stored = _bytes(text)
    return (int(stored.min()), int(stored.max())) if len(stored) else (255, 0)


def _bytes(text: Cells) -> np.ndarray:
    _, offsets, stored = (text if text.type == TEXT else text.cast(TEXT)).buffers()
    if not len(text) or not stored:
        return np.zeros(0, np.uint8)
    start, end = np.frombuffer(offsets, np.int64)[text.offset :][: len(text) + 1 : len(text)]
    return np.frombuffer(stored, np.uint8)[start:end]


def split_lists(text: Cells, separators: str = "|;, ") -> tuple[np.ndarray, Cells]:
    """Each member of the lists in cells, and its row. The first separator found counts."""
    listed = matches(text, r"(?s)\[.*\]|\{.*\}|\(.*\)")
    text = pc.if_else(listed, replace(text, r"""^.|.$|['"]""", ""), text)
    separator = next((s for s in separators if pc.any(pc.match_substring(text, s)).as_py()), "|")
    lists = pc.split_pattern(text, separator)
    members = blank_to_null(pc.utf8_trim_whitespace(pc.list_flatten(lists)))
    return pc.list_parent_indices(lists).to_numpy(), members


def blank_to_null(text: Cells) -> Cells:
    blank = pc.or_(pc.equal(text, ""), pc.utf8_is_space(text))
    return pc.if_else(blank, pa.scalar(None, text.type), text) if pc.any(blank).as_py() else text


def without_missing_words(text: Cells) -> Cells:
    return pc.if_else(is_missing_word(text), NO_TEXT, text)


def is_missing_word(text: Cells) -> np.ndarray:
    return flags(pc.is_in(pc.utf8_lower(text), pa.array(sorted(MISSING_WORDS), TEXT)))


def matches(text: Cells, pattern: str) -> np.ndarray:
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def replace(text: Cells, pattern: str, replacement: str) -> Cells:
    return pc.replace_substring_regex(text, pattern, replacement)


def flags(booleans: Cells) -> np.ndarray:
    return booleans.fill_null(False).to_numpy(zero_copy_only=False)


def filled(cells: Cells) -> np.ndarray:
    if not cells.null_count and not pa.types.is_floating(cells.type):
        return np.ones(len(cells), bool)
    return ~flags(cells.is_null(nan_is_null=True))


def floats(cells: Cells) -> np.ndarray:
    """Null becomes NaN."""
    numbers = cells if cells.type == pa.float64() else cells.cast(pa.float64(), safe=False)
    return numbers.to_numpy(zero_copy_only=False)


def positions_in(values: Cells, among: Cells) -> np.ndarray:
    """Where each value first occurs, or -1."""
    return pc.index_in(values, among, skip_nulls=True).fill_null(-1).to_numpy().copy()


def distinct(cells: Cells) -> tuple[Cells, np.ndarray]:
    """The distinct values as text, and each cell's position among them, or -1 for a null."""
    cells = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    encoded = pc.dictionary_encode(as_text(cells) if is_list(cells) else cells)
    return as_text(encoded.dictionary), encoded.indices.fill_null(-1).to_numpy()


def spread(per_value: np.ndarray, codes: np.ndarray, missing: float) -> np.ndarray:
    """From a result for each distinct value to one for each cell."""
    return np.append(per_value, np.array([missing], per_value.dtype))[codes]


def sample(cells: Cells, size: int = 2000) -> Cells:
    """Cells from all over the column, always the same ones."""
    if len(cells) <= size:
        return cells
    return cells.take(np.linspace(0, len(cells) - 1, size).astype(np.int64))


def tidy(text: str) -> str:
    """Without the differences that a reader cannot see."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def tidied(text: Cells) -> Cells:
    if matches(text.drop_null(), r"[!-~]+( [!-~]+)*").all():
        return text
    return pa.array([cell and tidy(cell) for cell in text.to_pylist()], TEXT)


def plain_spelling(text: Cells) -> Cells:
    """Tidied, and with whole numbers written as floats (838.0, 8.38e+02) back in digits."""
    if as_integers(text) is not None:
        return text
    text = replace(tidied(text), r"^(-?[0-9]+)\.0+$", r"\1")
    scientific = matches(text, r"-?[0-9](\.[0-9]+[eE][-+]?|[eE][-+])[0-9]{1,2}")
    if not scientific.any():
        return text
    numbers = pc.if_else(scientific, text, NO_TEXT).cast(pa.float64())
    return pc.if_else(np.abs(floats(numbers)) <= EXACT_FLOATS, as_text(numbers), text)


def without_leading_zeros(text: Cells) -> Cells:
    """pandas and spreadsheets turn the postcode 01067 into 1067."""
    return replace(text, r"^0+([0-9]+)$", r"\1")


def as_integers(cells: Cells) -> np.ndarray | None:
    """The numbers, if none is blank and text would be written back as the very same."""
    if cells.null_count or not (is_text(cells) or pa.types.is_integer(cells.type)):
        return None
    if is_text(cells) and byte_range(cells)[1] > ord("9"):
        return None
    try:
        numbers = cells.cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:
        return None
    if not is_text(cells) or not len(numbers):
        return numbers
    # Any other spelling of a number is longer.
    sizes = np.abs(numbers) if numbers.min() < 0 else numbers
    powers = (10**power for power in range(1, len(str(sizes.max()))))
    length = (
        len(numbers)
        + np.count_nonzero(numbers < 0)
        + sum(np.count_nonzero(sizes >= p) for p in powers)
    )
    return numbers if length == len(_bytes(cells)) else None


def quoted(value: object) -> str:
    """A user's value, short enough for a message."""
    text = str(value.as_py() if isinstance(value, pa.Scalar) else value)
    return repr(text if len(text) <= 60 else text[:57] + "...")
