"""Text tables. Cells stay text, so that no id or label is changed by a guess."""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from egnas.core.errors import InputError
from egnas.core.formulas import unescaped
from egnas.data.cells import NO_TEXT, TEXT, Cells, blank_to_null, byte_range
from egnas.data.limits import check_table_size
from egnas.data.names import HEADER_WORDS, LABEL_NAMES, folded, position, stem
from egnas.data.read.files import File
from egnas.data.read.formats.header import COMMENT, HEAD_ROWS, Expected, Row, Start, find_start
from egnas.data.read.formats.rows import tidy_table
from egnas.data.table import Table

SEPARATORS = ",;\t| "
EDGE_WITH_DECIMAL_COMMA = r"^[^\s,;|]+ +[^\s,;|]+ +[0-9]+(,[0-9]+)?$"
# NetworkX writes an edge's attributes as a dictionary, of which only the weight matters.
NETWORKX_EDGE = rb"(?m)^([^\s,;]+ [^\s,;]+) \{(?:.*'weight': ([^,}]+).*|'.*|)\}(?=\r?$)"
HEAD_BYTES = 1 << 21
SNIFFED_CHARACTERS = 20_000
# A quick attempt parses blocks that fit the cache. A row must fit a block.
QUICK_BLOCK_BYTES, BLOCK_BYTES = 1 << 21, 1 << 26
ROWS_FOR_THREADS = 20_000
# In a larger file, plain amounts are parsed at once, which spares most of the time and memory.
TYPED_BYTES = 1 << 22
PLAIN_AMOUNTS = re.compile(r"(?:(?:-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]+)?(?:e[-+][0-9]+)?|NA|)\n)*+")


def read(file: File, content: bytes, expected: Expected) -> Table:
    with file.reading("table"):
        content = file.as_utf8(content)
        if not (head := _head(content)).strip():
            raise InputError(f"{file} is empty; save or export it again")
        if re.search(NETWORKX_EDGE, content[:SNIFFED_CHARACTERS]):
            head = _head(content := re.sub(NETWORKX_EDGE, rb"\1 \2", content))
        if (
            file.suffix == ".smi"
            and "\t" not in head
            and len({len(e.split()) for e in head.splitlines()} - {0}) > 1
        ):
            # All that follows the SMILES is its name.
            head = _head(content := re.sub(rb"(?m)^(\S+) *", rb"\1\t", content))
        separator = _sniff_separator(head, expected)
        if separator == " ":
            content = _single_spaced(content)
        elif f'{separator} "' in head:
            # Arrow sees a quote only as a field's first character.
            pattern = rf'((?:^|{re.escape(separator)})) *("(?:[^"]|"")*")'.encode()
            content = re.sub(pattern, rb"\1\2", content, flags=re.MULTILINE)
        start, offset, amounts = _find_start(file, _head(content), separator, expected)
        columns, uneven = _parse(
            content, offset, separator, start, amounts if len(content) > TYPED_BYTES else set()
        )
        if any("\n" in "".join(row) for row in uneven.values()) or _spans_lines(content, columns):
            _check_quotes(content, separator, str(file))
        del content
        row_numbers = _add_uneven(file, columns, uneven, start, expected.ragged)

        def clean(index: int) -> None:
            # In place, so that memory holds the table only once.
            columns[index] = _cleaned(columns[index])

        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(
                (pool.map if len(row_numbers) >= ROWS_FOR_THREADS else map)(
                    clean, range(len(columns))
                )
            )
        table = tidy_table(file, start, columns, row_numbers)
    decimal = table.decimal or ("?" if separator == ";" else None)
    # KONECT says so in its first line.
    return replace(table, decimal=decimal, bipartite=bool(re.match(r"%\s*bip\b", head)))


def _find_start(
    file: File, head: str, separator: str, expected: Expected
) -> tuple[Start, int, set[int]]:
    """Also the number of bytes above the data, and which columns hold plain amounts."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * BLOCK_BYTES))
    lines = io.StringIO(head, newline="")
    rows, ends = [], [0]
    for row in islice(csv.reader(lines, delimiter=separator), HEAD_ROWS):
        rows.append(_stripped(row, separator))
        ends.append(lines.tell())
    check_table_size(str(file), 1, max(map(len, rows), default=0))
    quoted = {
        cell.replace('""', '"').strip() for cell in re.findall(r'(?m)^"([#%/](?:[^"]|"")*)"', head)
    }
    start = find_start(rows, replace(expected, quoted=frozenset(quoted)), str(file), file.notes)
    may_type = separator != ";" and expected.role != "edges" and not expected.ragged
    amounts = _amounts(rows[start.first :], start, expected) if may_type else set()
    return start, len(head[: ends[start.first]].encode()), amounts


def _amounts(rows: list[Row], start: Start, expected: Expected) -> set[int]:
    """The columns whose spelling cannot matter, as they are neither ids nor labels."""
    rows = [row for row in rows if len(row) == start.width]
    if len(rows) < 8 or re.search("[0-9],[0-9]", " ".join(map(" ".join, rows))):
        return set()
    exact = {folded(key) for key in expected.exact} | HEADER_WORDS | LABEL_NAMES
    taken = {0, *(at % start.width for key in expected.exact if (at := position(key)) is not None)}
    taken |= {
        at for at, name in enumerate(start.header or ()) if {name.casefold(), stem(name)} & exact
    }
    return {
        at
        for at, cells in enumerate(zip(*rows, strict=True))
        if at not in taken and PLAIN_AMOUNTS.fullmatch(joined := "\n".join(cells) + "\n")
        if "." in joined or len({*cells} - {""}) in range(1, len(cells) // 2)
    }


def _head(content: bytes) -> str:
    """The first lines, whole unless a single one is longer than all that is looked at."""
    head = content[:HEAD_BYTES].decode(errors="ignore")
    end = max(head.rfind("\n"), head.rfind("\r"))
    return head[:end] if len(content) > HEAD_BYTES and end > 0 else head


def _sniff_separator(head: str, expected: Expected) -> str:
    if declared := re.match(r'(?i)"?sep=(.)', head):
        return declared[1]
    lines = [line.strip(" ") for line in re.split("\r\n?|\n", head)[:HEAD_ROWS] if line.strip()]
    lines = [line for line in lines if not COMMENT.match(line) or line[1:2] in ",;\t"] or lines

    def throughout(pattern: str) -> bool:
        return sum(bool(re.search(pattern, line)) for line in lines) > 0.8 * len(lines)

    if throughout(EDGE_WITH_DECIMAL_COMMA):
        return " "
    # Names and sentences hold spaces, so these separate only where nothing else runs throughout.
    likely = [separator for separator in SEPARATORS[:-1] if throughout(re.escape(separator))]
    if len(likely) == 1:
        return likely[0]
    if not likely and not expected.ragged and folded(lines[0]) in {*expected.names, "label"}:
        return ","  # a single column

    import clevercsv

    count = max(3, SNIFFED_CHARACTERS // max(map(len, lines)))
    text = "\n".join(line[:SNIFFED_CHARACTERS] for line in lines[:count])
    dialect = clevercsv.Sniffer().sniff(text, delimiters=likely or list(SEPARATORS))
    return (dialect and dialect.delimiter) or next(iter(likely), ",")


def _single_spaced(content: bytes) -> bytes:
    content = content.replace(b"\t", b" ")
    while b"  " in content:
        content = content.replace(b"  ", b" ")
    for end in (b"\r", b"\n"):
        content = content.replace(b" " + end, end).replace(end + b" ", end)
    return content.strip(b" ")


def _stripped(row: Row, separator: str) -> Row:
    if separator == " " and row[1:] and row[0] in ("#", "%"):
        row = [f"{row[0]} {row[1]}", *row[2:]]
    return [cell.strip() for cell in row]


def _parse(
    content: bytes, offset: int, separator: str, start: Start, amounts: set[int] | None
) -> tuple[list[Any], dict[int, Row]]:
    """The columns of the rows that have the table's width, and the others by their numbers.

    With `amounts`, it makes a quick attempt first, on several threads.
    """
    uneven: dict[int, Row] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        cells = next(csv.reader(io.StringIO(row.text, newline=""), delimiter=separator), [])
        uneven[start.first + (row.number or 0)] = _stripped(cells, separator)
        return "skip"

    names = [str(index) for index in range(start.width)]
    if not content[offset : offset + 3].strip() and not content[offset:].strip():
        return [pa.chunked_array([], TEXT)] * start.width, {}
    body = pa.py_buffer(content if content[-1:] in b"\r\n" else content + b"\n").slice(offset)
    types = {name: pa.float64() if at in (amounts or ()) else TEXT for at, name in enumerate(names)}
    # Each block costs something for every column.
    threads = amounts is not None
    block_size = (
        QUICK_BLOCK_BYTES + min(len(body) // 2, 2000 * start.width) if threads else BLOCK_BYTES
    )
    try:
        even = arrow_csv.read_csv(
            pa.BufferReader(body),
            arrow_csv.ReadOptions(column_names=names, use_threads=threads, block_size=block_size),
            arrow_csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            arrow_csv.ConvertOptions(column_types=types, null_values=["", "NA"], check_utf8=False),
        )
    except pa.ArrowInvalid:
        if not threads:
            raise
        return _parse(content, offset, separator, start, None)
    if uneven and threads:
        # Only one thread can tell the number of an uneven row.
        del even
        return _parse(content, offset, separator, start, None)
    return even.columns, uneven


def _add_uneven(
    file: File, columns: list[Any], uneven: dict[int, Row], start: Start, ragged: bool
) -> np.ndarray:
    """Put those that hold data into their places, and give each row's number in the file."""
    numbers = start.first + np.arange(1, len(columns[0]) + len(uneven) + 1, dtype=np.int32)
    numbers = np.delete(numbers, np.array([*uneven], int) - start.first - 1) if uneven else numbers
    rows = {at: row for at, row in uneven.items() if any(row) and not COMMENT.match(row[0])}
    for number, row in () if ragged else rows.items():
        if any(row[start.width :]):
            raise InputError(
                f"{file}, row {number}: {len(row)} fields, where the table has {start.width} "
                "columns; put quotes around a value that holds the separator or a decimal comma. "
                "If rows start with a name that the header lacks, as in R's write.table, add it. "
                "If the fields are a node's labels, pass --multi-label without --label"
            )
    if not ragged and (short := [at for at, row in rows.items() if len(row) < start.width]):
        file.notes.append(
            f"{file}: {len(short):,} row(s) end early, first row {short[0]}; "
            "their last fields count as blank."
        )
    if not rows:
        return numbers
    width = max(start.width, *map(len, rows.values())) if ragged else start.width
    check_table_size(str(file), len(numbers) + len(rows), width)
    columns += [pa.chunked_array([pa.nulls(len(numbers), TEXT)])] * (width - start.width)
    order = (numbers := np.append(numbers, [*rows])).argsort(kind="stable")
    for index, column in enumerate(columns):
        added = pa.array(
            [row[index] or None if row[index:] else None for row in rows.values()], TEXT
        )
        columns[index] = pa.chunked_array([*column.chunks, added]).take(order)
    return numbers[order]


def _cleaned(chunks: pa.ChunkedArray) -> Cells:
    if chunks.type == pa.float64():
        return chunks.chunk(0) if chunks.num_chunks == 1 else chunks
    cells = chunks.combine_chunks()
    lowest, highest = byte_range(cells)
    if lowest <= ord(" ") or highest > 127:
        cells = blank_to_null(pc.utf8_trim_whitespace(cells))
    elif pc.any(is_blank := pc.equal(cells, "")).as_py():
        cells = pc.if_else(is_blank, NO_TEXT, cells)
    if lowest <= ord("'") and pc.any(pc.starts_with(cells, "'")).as_py():
        cells = pa.array([cell and unescaped(cell) for cell in cells.to_pylist()], TEXT)
    return cells


def _spans_lines(content: bytes, columns: list[Any]) -> bool:
    """Whether there are fewer rows than lines."""
    ends = b"\n" if b"\n" in content else b"\r"
    stored, step = np.frombuffer(content, np.uint8), 1 << 20
    lines = (
        np.count_nonzero(stored[at : at + step] == ord(ends)) for at in range(0, len(stored), step)
    )
    return b'"' in content and int(sum(lines)) > len(columns[0]) + 1


def _check_quotes(content: bytes, separator: str, place: str) -> None:
    """A stray quote would swallow the rows down to the next one without a sound."""
    ends = rf"{re.escape(separator)}\r\n"
    field = rf'(?<![^{ends}])"(?P<text>(?:[^"]++|"")*+)(?P<closed>" *(?![^{ends}]))?'
    for found in re.finditer(field.encode(), content):
        if not found["closed"] and len(found["text"].splitlines()) > 1:
            line = len(content[: found.start() + 1].splitlines())
            raise InputError(
                f"{place}, line {line}: a quote is opened and never closed; close or remove it"
            )
