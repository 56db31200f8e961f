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

HEAD_ROWS = 200
MAX_ROWS_ABOVE_HEADER = 20
# Of a wide row, the two ends show all that the whole would.
SHOWN_CELLS = 50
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
    # Those of the `keys` whose cells must stay as they are written.
    exact: tuple[ColumnKey, ...] = ()
    # First cells that open like a comment, but stood in quotes.
    quoted: frozenset[str] = frozenset()

    def is_value(self, cell: str) -> bool:
        """Of a first cell that opens like a comment, in a row with further cells."""
        return cell in self.quoted or bool(self.has_id and self.has_id([cell]))

    @property
    def names(self) -> set[str]:
        return {folded(key) for key in self.keys if key is not None and position(key) is None}


@dataclass(frozen=True)
class Start:
    header: Row | None
    # The index of the first row of data.
    first: int
    width: int
    is_value: Callable[[str], bool]


def find_start(rows: list[Row], expected: Expected, place: str, notes: list[str]) -> Start:
    """`rows` are the first of the file, with their cells stripped."""
    ends = [row[:SHOWN_CELLS] + row[SHOWN_CELLS:][-SHOWN_CELLS:] for row in rows]
    at, is_header, titles = _first_row(ends, expected, place)
    if titles:
        title = quoted(" ".join(titles[0]).strip())
        notes.append(f"{place}: skipped {len(titles)} row(s) above the table, from {title}.")
    if not is_header:
        width = _commonest_width([row for row in rows[at:] if any(row)])
        return Start(None, at, width, expected.is_value)
    header = _uncommented(rows[at]) if _is_comment(rows[at], expected) else rows[at]
    return Start(header, at + 1, len(header), expected.is_value)


def _commonest_width(rows: list[Row]) -> int:
    return Counter(len(row) for row in reversed(rows)).most_common(1)[0][0] if rows else 0


def _first_row(rows: list[Row], expected: Expected, place: str) -> tuple[int, bool, list[Row]]:
    """Its index, whether it is a header, and the titles above it."""
    asked = expected.names

    def names_in(row: Row) -> int:
        return len({c for c in row if c and (folded(c) in asked or stem(c) in HEADER_WORDS)})

    content = _content_rows(rows, expected)
    body = [rows[index] for index in content]
    width = _commonest_width(body)
    numeric = _numeric_columns(body[-max(1, len(body) // 2) :] if len(body) > 1 else [])
    top = _rows_down_to_data(body, numeric, 1 if expected.ragged else width, expected)

    named = [
        index
        for index, row in enumerate(top)
        if (expected.ragged or len(row) >= min(width, 2))
        and _names_columns(row, names_in(row), asked, body[index + 1 :], numeric, index == 0)
    ]
    if named:
        # A title may mention a column's name, but seldom has as many fields as the rows. And a
        # row below the header may hold a column's name as a value.
        index = max(
            named,
            key=lambda i: (
                len(top[i]) == width,
                sum(map(bool, top[i])) > 1,
                names_in(top[i]),
                _has_word_over_numbers(top[i], numeric),
                -i,
            ),
        )
        return content[index], True, body[:index]

    above = [at for at in range(content[0] if content else len(rows)) if any(rows[at])]
    if above and names_in(_uncommented(rows[above[-1]])) and width in (0, len(rows[above[-1]])):
        return above[-1], True, []
    if not body:
        raise InputError(f"{place} holds no rows; save or export it again")

    index = next((i for i, row in enumerate(top) if not _is_title(row, width, numeric)), 0)
    is_header = _is_header(body[index], body[index + 1 :], numeric, expected, place)
    return content[index], is_header, body[:index]


def _content_rows(rows: list[Row], expected: Expected) -> list[int]:
    """The rows that are neither empty nor comments."""
    indices = [i for i, row in enumerate(rows) if any(row) and not _is_comment(row, expected)]
    leading = next((n for n, i in enumerate(indices) if not rows[i][0].startswith("#")), None)
    if leading is None:
        return indices
    # "#python" opens a comment, unless it is a node or later values look like it.
    later = [rows[i] for i in indices[leading:]]
    tags = any(re.search(r"(?m)^#\w", "\n".join(row)) for row in later)
    tagged = [
        i
        for i in range(indices[leading])
        if re.match(r"(?!sep=)[#%/]+\w", "".join(rows[i][:1])) or i in indices[:leading]
        if len(rows[i]) == len(later[-1]) or expected.ragged
        if (tags and i in indices)
        or expected.is_value(rows[i][0])
        or (not expected.has_id and _recurs(rows[i][1:], later[1:]))
    ]
    return tagged + indices[leading:]


def _is_comment(row: Row, expected: Expected) -> bool:
    opens_one = COMMENT.match(row[0]) or re.fullmatch("(?i)sep=.?", row[0])
    return bool(opens_one) and not (any(row[1:]) and expected.is_value(row[0]))


def _uncommented(row: Row) -> Row:
    return [row[0].lstrip("#% ") or row[0], *row[1:]]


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
    if numbers := _numbers(row, numeric):
        # Years, and the names that pandas gives, count up.
        first = int(numbers[0]) if numbers[0].isdecimal() else 0
        counts_up = numbers == [str(first + step) for step in range(max(len(numbers), 2))]
        words = [cell for cell in row if _is_word(cell)]
        return is_first and (names > 1 or counts_up) and not _recurs(words, below)
    return names > 1 or (is_first and not _recurs(row, below))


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
    example = "--smiles 0" if expected.role == "molecules" else "--source 0 --target 1"
    if expected.has_id and not all(map(expected.has_id, below[:20])):
        raise InputError(
            f"{place}: the first row, {quoted(', '.join(row))}, could be a header or data; add a "
            f"header that the options name, or give columns by position ({example})"
        )
    return not expected.ragged


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch("(19|20)[0-9]{2}", cell))
