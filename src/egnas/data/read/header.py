"""Where a text table starts, and whether its first row names the columns."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

from egnas.core.errors import InputError
from egnas.data.cells import MISSING_WORDS, quoted
from egnas.data.names import HEADER_WORDS, folded, position, stem
from egnas.data.numbers import looks_numeric
from egnas.data.options import ColumnKey

Row = list[str]

MAX_ROWS_ABOVE_HEADER = 20
COMMENT = re.compile(r"[#%]+(\s|$)|#[#!=-]|%[%\w]|```|//")


@dataclass(frozen=True)
class Expected:
    """What is known about a table before it is read."""

    role: str
    # The columns that options or the model ask for.
    keys: tuple[ColumnKey | None, ...] = ()
    # Whether a row holds a node's id.
    has_id: Callable[[Row], bool] | None = None
    # Whether rows may have any length.
    ragged: bool = False

    @property
    def names(self) -> set[str]:
        return {folded(key) for key in self.keys if key is not None and position(key) is None}


@dataclass(frozen=True)
class Start:
    header: Row | None
    # The index of the first row of data.
    first: int
    width: int
    # Skipped rows that were neither empty nor comments.
    titles: list[Row]


def find_start(rows: list[Row], expected: Expected, place: str) -> Start:
    """`rows` are the first of the file, with their cells stripped."""
    asked = expected.names

    def names_in(row: Row) -> int:
        return len({c for c in row if c and (folded(c) in asked or stem(c) in HEADER_WORDS)})

    content = _content_rows(rows, expected)
    body = [rows[index] for index in content]
    widths = Counter(len(row) for row in reversed(body))
    width = widths.most_common(1)[0][0] if body else 0
    numeric = _numeric_columns(body[-max(1, len(body) // 2) :] if len(body) > 1 else [])
    top = _rows_down_to_data(body, numeric, 1 if expected.ragged else width, expected)

    named = [
        index
        for index, row in enumerate(top)
        if (expected.ragged or len(row) >= min(width, 2))
        and _names_columns(row, names_in(row), asked, body[index + 1 :], numeric, index == 0)
    ]
    if named:
        # A title may mention a column's name, but seldom has as many fields as the rows.
        index = max(named, key=lambda i: (names_in(top[i]), len(top[i]) == width, i))
        return Start(top[index], content[index] + 1, len(top[index]), body[:index])

    commented = _commented_header(rows[: content[0]] if content else rows)
    if commented and names_in(commented) and width in (0, len(commented)):
        return Start(commented, content[0] if content else len(rows), len(commented), [])
    if not body:
        raise InputError(f"{place} holds no rows; save or export it again")

    index = next((i for i, row in enumerate(top) if not _is_title(row, width, numeric)), 0)
    if _is_header(body[index], body[index + 1 :], numeric, expected, place):
        return Start(body[index], content[index] + 1, len(body[index]), body[:index])
    return Start(None, content[index], width, body[:index])


def _content_rows(rows: list[Row], expected: Expected) -> list[int]:
    """The rows that are neither empty nor comments."""
    indices = [i for i, row in enumerate(rows) if any(row) and not _is_comment(row)]
    leading = next((n for n, i in enumerate(indices) if not rows[i][0].startswith("#")), None)
    if leading is None:
        return indices
    # "#python" opens a comment, unless it is a node or later values look like it.
    tags = any(re.search(r"(?m)^#\w", "\n".join(rows[i])) for i in indices[leading:])
    width = len(rows[indices[-1]])
    tagged = [i for i in indices[:leading] if len(rows[i]) == width or expected.ragged]
    has_id = expected.has_id or (lambda _: False)
    return [i for i in tagged if tags or has_id(rows[i][:1])] + indices[leading:]


def _is_comment(row: Row) -> bool:
    return bool(COMMENT.match(row[0]) or re.fullmatch("(?i)sep=.?", row[0]))


def _commented_header(comments: list[Row]) -> Row | None:
    row = next((row for row in reversed(comments) if any(row)), None)
    return row and [row[0].lstrip("#% ") or row[0], *row[1:]]


def _is_word(cell: str) -> bool:
    return bool(cell) and not looks_numeric(cell) and cell.casefold() not in MISSING_WORDS


def _numeric_columns(rows: list[Row]) -> set[int]:
    return {
        index
        for index, cells in enumerate(zip_longest(*rows[-50:], fillvalue=""))
        if sum(map(looks_numeric, cells)) > 4 * sum(map(_is_word, cells))
    }


def _numbers(row: Row, numeric: set[int]) -> Row:
    return [cell for index, cell in enumerate(row) if index in numeric and looks_numeric(cell)]


def _has_word_over_numbers(row: Row, numeric: set[int]) -> bool:
    return any(_is_word(cell) for index, cell in enumerate(row) if index in numeric)


def _is_plainly_data(row: Row, numeric: set[int]) -> bool:
    return bool(_numbers(row, numeric)) and not _has_word_over_numbers(row, numeric)


def _rows_down_to_data(
    body: list[Row], numeric: set[int], width: int, expected: Expected
) -> list[Row]:
    """The rows that could be the header: all up to the first that is plainly data."""
    top = body[:MAX_ROWS_ABOVE_HEADER]
    for index, row in enumerate(top):
        if row in top[:index]:
            return top[:index]
        opens_with_id = index > 0 and expected.has_id and expected.has_id(row[:1])
        if len(row) >= width and (opens_with_id or _is_plainly_data(row, numeric)):
            return top[: index + 1]
    return top


def _names_columns(
    row: Row, names: int, asked: set[str], below: list[Row], numeric: set[int], is_first: bool
) -> bool:
    if not names:
        return False
    if asked & set(map(folded, row)) or _has_word_over_numbers(row, numeric):
        return True
    # A word such as "node" or "class" can be a value too.
    return (names > 1 or is_first) and not _numbers(row, numeric) and not _recurs(row, below)


def _recurs(row: Row, below: list[Row]) -> bool:
    cells = set(row) - {""}
    return any(cell in cells for later in below if later != row for cell in later)


def _is_title(row: Row, width: int, numeric: set[int]) -> bool:
    if _is_plainly_data(row, numeric):
        return False
    # A spreadsheet pads a title, or a line such as "Exported,today", to the table's width.
    most_filled = 2 if width > 4 else min(1, width - 1)
    return len(row) != width or sum(map(bool, row)) <= most_filled


def _is_header(
    row: Row, below: list[Row], numeric: set[int], expected: Expected, place: str
) -> bool:
    """Decide about a first row that holds no name that egnas knows."""
    numbers = [cell for cell in row if looks_numeric(cell)]
    if numbers:
        # pandas calls unnamed columns 0, 1, 2 and so on.
        counts_up = numbers == [str(number) for number in range(len(numbers))]
        enough = 2 if len(numbers) < len(row) and not row[0] else 4
        if counts_up and len(numbers) >= enough and not expected.ragged:
            return True
        words = sum(_is_word(cell) for index, cell in enumerate(row) if index in numeric)
        return words > 1 or (words == 1 and len(numbers) > 1 and all(map(_is_year, numbers)))
    if _recurs(row, below) or (expected.has_id and expected.has_id(row)):
        return False
    if _has_word_over_numbers(row, numeric):
        return True
    if any(position(key) is not None for key in expected.keys):
        return False
    if expected.has_id and not all(map(expected.has_id, below[:20])):
        raise InputError(
            f"{place}: the first row, {quoted(', '.join(row))}, could be a header or data; add a "
            "header that the options name, or give columns by position (--source 0 --target 1)"
        )
    return not expected.ragged


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch("(19|20)[0-9]{2}", cell))
