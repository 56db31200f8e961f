"""A table a part at a time, so that a file of any length takes bounded memory."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from egnas.data.read.files import File
from egnas.data.read.formats import TABLE_READERS, delimited, parquet
from egnas.data.read.formats.header import Expected
from egnas.data.read.table_sources import read_table
from egnas.data.table import Table, plain_columns

PART_BYTES, PART_ROWS = 1 << 22, 50_000
# So many rows show what the first part showed of its header. Past so many characters, a quote
# that is still open was a stray one.
SHOWN_ROWS, LONGEST_ROW = 50, 20_000


def table_parts(source: object, expected: Expected, encoding: str | None) -> Iterator[Table]:
    """A small file is one part, and so is a workbook."""
    head, path = b"", Path(source).expanduser() if isinstance(source, str | PathLike) else None
    if path and path.is_file():
        with (file := File(path, encoding)).reading(), file.opened() as stream:
            head = stream.read(PART_BYTES)
    reader = TABLE_READERS.get(head[:4])
    if len(head) < PART_BYTES or reader not in (None, parquet.read):
        yield read_table(source, expected, encoding)
        return
    with file.reading("table"):
        yield from _of_parquet(file) if reader else _of_text(file, head, expected)


def _of_parquet(file: File) -> Iterator[Table]:
    from pyarrow.parquet import ParquetFile

    done = 0
    with ParquetFile(file.path, buffer_size=PART_BYTES) as stored:
        for batch in stored.iter_batches(PART_ROWS):
            names = parquet.column_names(batch.schema.names, file)
            columns = plain_columns(dict(zip(names, batch.columns, strict=True)))
            yield Table(str(file), columns, done + 1 + np.arange(len(batch)))
            done += len(batch)


def _of_text(file: File, head: bytes, expected: Expected) -> Iterator[Table]:
    """A later part is read below the file's first rows, which are then dropped again."""
    encoding = file.encoding_of(head[: head.rfind(b"\n")]) or "utf-8"
    own, top, repeated, done = replace(file, encoding="utf-8"), list[str](), 0, 0

    def read(rows: list[str]) -> Table:
        return delimited.read(own, "".join(rows).encode(), expected)

    with io.TextIOWrapper(file.opened(), encoding, newline="") as text:
        for rows in _rows_of(text):
            table = read(top + rows)
            table = table.take(np.arange(repeated, len(table)))
            numbers = table.row_numbers.astype(np.int64) + done - len(top)
            # As text, since one part's ids may all be numbers and the next one's not.
            yield replace(table, row_numbers=numbers, typed=True)
            if not top:
                top = rows[: numbers[:SHOWN_ROWS][-1]]
                repeated = len(read(top))
            done += len(rows)


def _rows_of(lines: Iterable[str]) -> Iterator[list[str]]:
    """A part at a time. It ends neither within quotes nor on an empty line, unless it is huge."""
    rows, size, is_open = list[str](), 0, False
    for line in lines:
        rows.append(rows.pop() + line if is_open else line)
        size += len(line)
        is_open = (is_open + line.count('"')) % 2 == 1 and len(rows[-1]) < LONGEST_ROW
        if size >= PART_BYTES * (1 + line.isspace()) and not is_open:
            yield rows
            rows, size = [], 0
    if rows:
        yield rows
