"""A table from the text below a header, without the rows that hold no data."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.data.cells import (
    TEXT,
    Cells,
    as_text,
    byte_range,
    filled,
    flags,
    is_text,
    matches,
    sample,
)
from egnas.data.numbers import decimal_mark, is_number, plain_numbers
from egnas.data.read.files import File
from egnas.data.read.formats.header import Start
from egnas.data.table import Table, unique_names

# Wide files are sampled, since any column with decimals shows the mark.
SAMPLED_COLUMNS = 200
TOTAL = "(grand )?(totals?|average|mean|sum|summe|gesamt|totale|totaal|suma|razem"
TOTAL += "|итого|合[计計]|总计|합계)"


def tidy_table(file: File, start: Start, columns: list[Cells], row_numbers: np.ndarray) -> Table:
    header = start.header or []
    while columns[1:] and not "".join(header[len(columns) - 1 :]) and not filled(columns[-1]).any():
        columns.pop()
    names = (header + [""] * len(columns))[: len(columns)] if header else range(len(columns))
    named = dict(zip(unique_names(names, str(file)), columns, strict=True))
    table = Table(str(file), named, row_numbers, bool(header), typed=False, notes=file.notes)
    table = _without_totals(_without_empty_rows(table, start))
    shown = [as_text(sample(cells, 100)) for cells in [*table.columns.values()][:SAMPLED_COLUMNS]]
    return replace(table, decimal=decimal_mark(pa.concat_arrays(shown)))


def _without_empty_rows(table: Table, start: Start) -> Table:
    """Comments go too. In a single column, an empty row is a blank value and stays."""
    first, *others = table.columns.values()
    rest = np.zeros(len(table), bool)
    comments = matches(first, r"#+( .*)?") if byte_range(first)[0] <= ord("#") else rest.copy()
    for cells in others if first.null_count or comments.any() else ():
        rest |= filled(cells)
    keep = filled(first) | rest
    if not others and keep.any():
        keep[: np.flatnonzero(keep)[-1]] = True
    for row in np.flatnonzero(comments & rest):
        comments[row] = not start.is_value(first[row].as_py())
    if comments.any():
        row = table.row_numbers[comments.argmax()]
        table.notes.append(f"{table.name}: skipped {comments.sum():,} comment(s), first row {row}.")
    keep &= ~comments
    if table.has_header and others:
        # Files that were joined repeat their header.
        for row in np.flatnonzero(flags(pc.equal(first, table.names[0]))):
            keep[row] &= [cells[row].as_py() for cells in table.columns.values()] != table.names
    return table if keep.all() else table.take(np.flatnonzero(keep))


def _without_totals(table: Table) -> Table:
    """Last rows that say so, or that have no first cell and sum a column."""
    columns = [*table.columns.values()][:SAMPLED_COLUMNS]
    last = [as_text(cells[-1:])[0].as_py() for cells in columns] if len(table) > 1 else [""]
    word, *others = [cell for cell in last if cell] or [""]
    if word[:1] != word[:1].lower() or not word.isascii():
        is_total = bool(re.fullmatch(rf"{TOTAL}:?( \(.*\))?", word.lower()))
    else:
        # In lower case it may well be a word that is a node.
        is_total = word in ("total", "sum") and None in last
    if is_total:
        recurs = (
            sum(int(flags(pc.equal(cells, word)).sum()) for cells in columns if is_text(cells)) > 1
        )
        is_total = not recurs and bool(is_number(pa.array(others, TEXT)).all())
    elif last[0] is None and len(table) > 3:
        amounts = (
            plain_numbers(as_text(cells)) for cells, cell in zip(columns, last, strict=True) if cell
        )
        is_total = any(
            each is not None and each[-1] and np.isclose(np.nansum(each[:-1]), each[-1], rtol=1e-6)
            for each in amounts
        )
    if not is_total:
        return table
    table.notes.append(f"{table.name}: skipped row {table.row_numbers[-1]}, which holds totals.")
    return _without_totals(table.take(np.arange(len(table) - 1)))
