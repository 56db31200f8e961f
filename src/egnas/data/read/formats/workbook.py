"""Excel's and OpenDocument's workbooks. A sheet has the same titles and gaps as a text table."""

import io
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data import limits
from egnas.data.cells import TEXT, Cells
from egnas.data.names import folded
from egnas.data.numbers import looks_numeric
from egnas.data.read.files import File
from egnas.data.read.formats.header import HEAD_ROWS, Expected, find_start
from egnas.data.read.formats.rows import tidy_table
from egnas.data.summary import listed
from egnas.data.table import Table

KIND = "workbook without a password"


def read(file: File, content: bytes, expected: Expected) -> Table:
    with file.reading(KIND):
        sheet = _choose_sheet(_opened(file, content), file, expected)
    return _table(file, sheet, expected)


def read_sheets(file: File, content: bytes, expected: Expected) -> dict[str, Callable[[], Table]]:
    """How to read each sheet that is shown and holds something."""
    with file.reading(KIND):
        book = _opened(file, content)
        sheets = {title: _sheet(book, title) for title in _shown(book)}
    return {
        title: partial(_table, replace(file, part=f"sheet {title!r}", notes=[]), sheet, expected)
        for title, sheet in sheets.items()
        if sheet.start
    }


def _opened(file: File, content: bytes) -> Any:
    from python_calamine import CalamineWorkbook

    if content.startswith(b"PK"):
        file.check_archive(io.BytesIO(content), limits.MAX_DOCUMENT_BYTES)
    return CalamineWorkbook.from_filelike(io.BytesIO(content))


def _shown(book: Any) -> list[str]:
    return [each.name for each in book.sheets_metadata if str(each.visible).endswith(".Visible")]


def _table(file: File, sheet: Any, expected: Expected) -> Table:
    with file.reading(KIND):
        limits.check_table_size(str(file), sheet.height, sheet.width)
        cells = [
            each for each in zip(*sheet.to_python(), strict=True) if any(c != "" for c in each)
        ]
    head = [
        [_text(cell) for cell in row] for row in zip(*(c[:HEAD_ROWS] for c in cells), strict=True)
    ]
    start = find_start(head, expected, str(file), file.notes)
    cells = [column[start.first :] for column in cells]
    row_numbers = sheet.start[0] + np.arange(start.first, sheet.height) + 1
    return tidy_table(file, start, [_column(each) for each in cells], row_numbers)


def _text(cell: Any) -> str:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    return str(cell).strip()


def _column(cells: tuple[Any, ...]) -> Cells:
    """Among numbers, a typed 1.234 is written 1.2340, which no convention takes for 1234."""
    text = [_text(cell) for cell in cells]
    if 2 * sum(map(looks_numeric, text)) > sum(map(bool, text)):
        is_unclear = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}").fullmatch
        pairs = zip(cells, text, strict=True)
        text = [t + "0" if isinstance(cell, float) and is_unclear(t) else t for cell, t in pairs]
    return pa.array([each or None for each in text], TEXT)


def _sheet(book: Any, title: str) -> Any:
    return book.get_sheet_by_name(title, load_merged_cells=False)


def _choose_sheet(book: Any, file: File, expected: Expected) -> Any:
    """By its name; failing that, the only one that looks like the table that is wanted."""
    shown = _shown(book)
    named = [title for title in shown if expected.role.removesuffix("s") in folded(title)]
    sheets = {title: _sheet(book, title) for title in named or shown}
    sheets = {title: sheet for title, sheet in sheets.items() if sheet.start}
    if not sheets:
        raise InputError(f"{file} is empty; save or export it again")
    tops = {
        title: [{folded(cell) for cell in row} - {""} for row in sheet.to_python(nrows=HEAD_ROWS)]
        for title, sheet in sheets.items()
    }
    tables = [title for title, top in tops.items() if sum(len(row) > 1 for row in top) > 1]
    fitting = [title for title in tables if any(expected.names & row for row in tops[title])]
    if len(titles := fitting or tables or list(tops)) > 1:
        raise InputError(
            f"{file} has the sheets {listed(titles)}; call the one to read '{expected.role}', "
            "or save it as a file of its own"
        )
    return sheets[titles[0]]
