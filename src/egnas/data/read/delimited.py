"""Text tables. Every cell stays text, so that no id or label is changed by a guess."""

import csv
import io
import re
from itertools import islice, zip_longest

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from egnas.core.errors import InputError
from egnas.core.formulas import unescaped
from egnas.data.cells import TEXT, Cells, blank_to_null, filled, flags, matches, quoted, sample
from egnas.data.limits import check_table_size
from egnas.data.names import folded
from egnas.data.numbers import decimal_mark, looks_numeric
from egnas.data.read.header import COMMENT, Expected, Row, Start, find_start
from egnas.data.table import Table, unique_names

SEPARATORS = ",;\t| "
EDGE_WITH_DECIMAL_COMMA = r"^[^\s,;|]+ +[^\s,;|]+ +[0-9]+(,[0-9]+)?$"
# NetworkX writes an edge's attributes as a dictionary, of which only the weight matters.
NETWORKX_EDGE = rb"(?m)^([^\s,;]+ [^\s,;]+) \{(?:.*'weight': ([^,}]+).*|'.*|)\}(?=\r?$)"
HEAD_BYTES = 1 << 21
HEAD_ROWS = 200
SNIFFED_CHARACTERS = 20_000
BLOCK_BYTES = 1 << 24
# Wide files are sampled, since any column with decimals shows the mark.
SAMPLED_COLUMNS = 200


def read_delimited(
    content: bytes, place: str, expected: Expected, notes: list[str], separator: str | None = None
) -> Table:
    """`content` is UTF-8."""
    if not _head(content).strip():
        raise InputError(f"{place} is empty; save or export it again")
    if re.search(NETWORKX_EDGE, content[:SNIFFED_CHARACTERS]):
        content = re.sub(NETWORKX_EDGE, rb"\1 \2", content)
    separator = separator or _sniff_separator(_head(content), expected)
    if separator == " ":
        content = _single_spaced(content)
    elif f'{separator} "'.encode() in content[:HEAD_BYTES]:
        # Arrow sees a quote only as a field's first character.
        pattern = rf'((?:^|{re.escape(separator)})) *("(?:[^"]|"")*")'.encode()
        content = re.sub(pattern, rb"\1\2", content, flags=re.MULTILINE)

    head = _head(content)
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=separator)
    rows = [_stripped(row, separator) for row in islice(reader, HEAD_ROWS)]
    check_table_size(place, 1, max(map(len, rows), default=0))
    start = find_start(rows, expected, place)
    if start.titles:
        title = quoted(separator.join(start.titles[0]).strip(separator))
        notes.append(f"{place}: skipped {len(start.titles)} row(s) above the table, from {title}.")

    columns, row_numbers = _read_rows(content, separator, start, expected.ragged, place, notes)
    header = list(start.header or [])
    while len(columns) > 1 and not "".join(header[len(columns) - 1 :]) and _is_blank(columns[-1]):
        columns.pop()
    names = [name for name, _ in zip_longest(header[: len(columns)], columns, fillvalue="")]
    table = Table(
        place,
        dict(
            zip(unique_names(names if header else range(len(columns)), place), columns, strict=True)
        ),
        row_numbers,
        has_header=bool(header),
        typed=False,
        decimal=_decimal_mark(columns) or ("?" if separator == ";" else None),
        notes=notes,
    )
    return _without_totals(_without_empty_rows(table))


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


def _read_rows(
    content: bytes, separator: str, start: Start, ragged: bool, place: str, notes: list[str]
) -> tuple[list[Cells], np.ndarray]:
    """The columns below the header, and each row's number in the file."""
    uneven: dict[int, Row] = {}

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        cells = next(csv.reader(io.StringIO(row.text, newline=""), delimiter=separator), [])
        uneven[row.number] = _stripped(cells, separator)
        return "skip"

    names = [str(index) for index in range(start.width)]
    even = arrow_csv.read_csv(
        pa.BufferReader(content if content[-1:] in b"\r\n" else content + b"\n"),
        # Only one thread can tell the number of an uneven row.
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=BLOCK_BYTES),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT)),
    )
    row_numbers = np.arange(1, even.num_rows + len(uneven) + 1, dtype=np.int32)
    if len(row_numbers) < max(content.count(b"\n"), content.count(b"\r")):
        _check_quotes(content, separator, place)
    row_numbers = np.delete(row_numbers, np.array(list(uneven), int) - 1)
    above = int(np.searchsorted(row_numbers, start.first, side="right"))
    row_numbers, columns = row_numbers[above:], even.slice(above).columns
    del even

    extra = _uneven_data(uneven, start, ragged, place, notes)
    order = None
    if extra:
        width = max(start.width, *map(len, extra.values()))
        check_table_size(place, len(row_numbers) + len(extra), width)
        columns += [pa.chunked_array([pa.nulls(len(row_numbers), TEXT)])] * (width - start.width)
        for index, column in enumerate(columns):
            added = [row[index] if index < len(row) else None for row in extra.values()]
            columns[index] = pa.chunked_array([*column.chunks, pa.array(added, TEXT)])
        row_numbers = np.append(row_numbers, list(extra))
        order = row_numbers.argsort(kind="stable")
        row_numbers = row_numbers[order]
    # In place, so that memory holds the table only once.
    for index in range(len(columns)):
        cells = blank_to_null(pc.utf8_trim_whitespace(columns[index].combine_chunks()))
        cells = _unescaped(cells)
        columns[index] = cells if order is None else cells.take(order)
    return columns, row_numbers


def _unescaped(cells: Cells) -> Cells:
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pa.array([cell and unescaped(cell) for cell in cells.to_pylist()], TEXT)


def _uneven_data(
    uneven: dict[int, Row], start: Start, ragged: bool, place: str, notes: list[str]
) -> dict[int, Row]:
    rows = {
        number: row
        for number, row in uneven.items()
        if number > start.first and any(row) and not COMMENT.match(row[0])
    }
    if ragged:
        return rows
    for number, row in rows.items():
        if any(row[start.width :]):
            raise InputError(
                f"{place}, row {number}: {len(row)} fields, where the table has {start.width} "
                "columns; put quotes around a value that holds the separator or a decimal comma. "
                "If rows start with a name that the header lacks, as in R's write.table, add it. "
                "If the fields are a node's labels, pass --multi-label without --label"
            )
    if short := [number for number, row in rows.items() if len(row) < start.width]:
        notes.append(
            f"{place}: {len(short):,} row(s) end early, first row {short[0]}; "
            "their last fields count as blank."
        )
    return {number: row[: start.width] for number, row in rows.items()}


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


def _is_blank(cells: Cells) -> bool:
    return bool(cells.null_count == len(cells))


def _decimal_mark(columns: list[Cells]) -> str | None:
    return decimal_mark(pa.concat_arrays([sample(c, 200) for c in columns[:SAMPLED_COLUMNS]]))


def _without_empty_rows(table: Table) -> Table:
    """Comments go too. In a single column, an empty row is a blank value and stays."""
    first, *others = table.columns.values()
    keep = filled(first)
    if not keep.all():
        for cells in others:
            keep |= filled(cells)
    if not others and keep.any():
        keep[: np.flatnonzero(keep)[-1]] = True
    comments = matches(first, r"#+( .*)?")
    if comments.any():
        row = table.row_numbers[comments.argmax()]
        table.notes.append(f"{table.name}: skipped {comments.sum():,} comment(s), first row {row}.")
    keep &= ~comments
    if table.has_header and others:
        # Files that were joined repeat their header.
        for row in np.flatnonzero(flags(pc.equal(first, table.names[0]))):
            keep[row] &= [cells[row].as_py() for cells in table.columns.values()] != table.names
    rows = np.flatnonzero(keep)
    return table if keep.all() else table.take(rows)


def _without_totals(table: Table) -> Table:
    last = [cells[-1].as_py() for cells in table.columns.values()] if len(table) > 1 else []
    first, *others = [cell for cell in last if cell] or [""]
    if not re.fullmatch("(Grand |GRAND )?(Totals?|TOTALS?|Sum|SUM):?", first):
        return table
    recurs = (
        sum(int(matches(cells, re.escape(first)).sum()) for cells in table.columns.values()) > 1
    )
    if recurs or not all(map(looks_numeric, others)):
        return table
    table.notes.append(f"{table.name}: skipped row {table.row_numbers[-1]}, which holds totals.")
    return table.take(np.arange(len(table) - 1))
