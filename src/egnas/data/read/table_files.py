"""A table from a DataFrame or from a file of any supported format."""

import csv
import io
import sys
import warnings
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data import limits
from egnas.data.names import folded
from egnas.data.read.delimited import HEAD_ROWS, read_delimited
from egnas.data.read.files import as_utf8, check_archive, format_suffix, read_bytes, reading
from egnas.data.read.header import Expected
from egnas.data.summary import listed
from egnas.data.table import INDEX, Table, plain_cells, table_from_frame, unique_names

GRAPH_SUFFIXES = (".gml", ".graphml", ".xml", ".npz")
UNSUPPORTED_SUFFIXES = (
    *(".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".mtx", ".zip", ".bz2", ".xz"),
    *(".pkl", ".pickle", ".pt", ".npy", ".feather"),
)


def read_table(source: object, expected: Expected) -> Table:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.DataFrame):
        return table_from_frame(source, f"the {expected.role} table")
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"{expected.role} must be a path or a pandas DataFrame, not {type(source).__name__}"
        )
    path = Path(source).expanduser()
    if format_suffix(path) in GRAPH_SUFFIXES:
        raise InputError(f"{path} holds a whole graph; give it without --{expected.role}")
    if format_suffix(path) in UNSUPPORTED_SUFFIXES:
        raise InputError(f"{path}: this format is not read; save it as CSV, .xlsx or Parquet")
    content = read_bytes(path, limits.MAX_FILE_BYTES)
    if content.startswith(b"PAR1"):
        with reading(path, "Parquet file"):
            return _read_parquet(content, str(path))
    if content.startswith(b"PK\x03\x04"):
        with reading(path, "Excel workbook"):
            return _read_workbook(content, str(path), expected)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{path} is a workbook in Excel's old format, or has a password; "
            "save it as CSV, or as .xlsx without one"
        )
    notes: list[str] = []
    with reading(path, "table"):
        content = as_utf8(content, path, notes)
        return read_delimited(content, str(path), expected, notes)


def _read_parquet(content: bytes, place: str) -> Table:
    from pyarrow import parquet

    file = parquet.ParquetFile(pa.BufferReader(content))
    limits.check_table_size(place, file.metadata.num_rows, file.metadata.num_columns)
    stored = file.read()
    names = [name.replace("__index_level_0__", INDEX) for name in stored.column_names]
    columns = dict(zip(unique_names(names, place), map(plain_cells, stored.columns), strict=True))
    # pandas stores an index that counts evenly only as its start and step.
    for index in (stored.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and (index["name"] or index["start"] or index["step"] != 1):
            counted = index["start"] + index["step"] * np.arange(stored.num_rows)
            columns = {str(index["name"] or INDEX): pa.array(counted), **columns}
    return Table(place, columns, np.arange(1, stored.num_rows + 1, dtype=np.int32))


def _read_workbook(content: bytes, place: str, expected: Expected) -> Table:
    """The sheet goes through the reader of text, since it has the same titles and gaps."""
    import openpyxl

    check_archive(io.BytesIO(content), limits.MAX_DOCUMENT_BYTES, place)
    with warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        rows = list(_choose_sheet(book, place, expected).iter_rows(values_only=True))
    used = sorted({index for row in rows for index, cell in enumerate(row) if cell is not None})
    limits.check_table_size(place, len(rows), len(used))
    text = io.StringIO()
    csv.writer(text).writerows([row[i] if i < len(row) else None for i in used] for row in rows)
    return read_delimited(text.getvalue().encode(), place, expected, [], separator=",")


def _choose_sheet(book: Any, place: str, expected: Expected) -> Any:
    """By its name; failing that, the only one that looks like the table that is wanted."""
    tops = {}
    for sheet in book.worksheets:
        # Some programs state a wrong size, which would cut the table short.
        sheet.reset_dimensions()
        rows = islice(sheet.iter_rows(values_only=True), HEAD_ROWS)
        top = [[folded(cell) for cell in row if cell is not None] for row in rows]
        if sheet.sheet_state == "visible" and any(top):
            tops[sheet.title] = top
    if not tops:
        raise InputError(f"{place} is empty; save or export it again")
    tables = [title for title, top in tops.items() if sum(len(row) > 1 for row in top) > 1]
    named = [title for title in tops if expected.role.removesuffix("s") in folded(title)]
    fitting = [title for title in tables if any(expected.names & set(row) for row in tops[title])]
    titles = named or fitting or tables or list(tops)
    if len(titles) > 1:
        raise InputError(
            f"{place} has the sheets {listed(titles)}; call the one to read '{expected.role}', "
            "or save it as a file of its own"
        )
    return book[titles[0]]
