"""Columns that hold a vector in each cell."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.data import limits
from egnas.data.cells import Cells, is_list, is_text, matches, sample, split_lists
from egnas.data.cells import replace as replaced
from egnas.data.numbers import is_number
from egnas.data.raw import Described

NUMBER = r"([-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?|(?i:nan))"
NUMBERS = rf"{NUMBER}((\s*[,;|]\s*|\s+){NUMBER})"
VECTOR = rf"[\[({{]\s*{NUMBERS}*\s*[\])}}]|{NUMBERS}+"


def with_vectors_spread(described: Described, wanted: Collection[str] | None = None) -> Described:
    """Each becomes a column for each element. A model names the `wanted` ones."""
    table, columns = described.table, {}
    for name, cells in table.columns.items():
        may_spread = (wanted is None or name.casefold() in wanted) and cells.type != pa.float64()
        if not may_spread:
            columns[name] = cells
            continue
        lists = _from_text(cells, wanted is not None) if is_text(cells) else cells
        kind = lists.type.value_type if is_list(lists) else pa.null()
        if not (pa.types.is_floating(kind) or pa.types.is_integer(kind)):
            columns[name] = cells
            continue
        lengths = pc.list_value_length(lists)
        # Whole numbers in lists of any length are tags. An empty list of decimals is a blank.
        lists = (
            pc.if_else(pc.equal(lengths, 0), None, lists) if pa.types.is_floating(kind) else lists
        )
        shortest, width = pc.min_max(pc.list_value_length(lists)).as_py().values()
        if shortest == width:
            limits.check_table_size(table.place(name), len(table), width or 0)
            columns |= {f"{name}[{at}]": pc.list_element(lists, at) for at in range(width or 0)}
        elif is_list(cells) and pa.types.is_floating(kind):
            raise InputError(f"{table.place(name)}: its vectors differ in length; make them equal")
        else:
            columns[name] = cells
    return replace(described, table=replace(table, columns=columns))


def _from_text(cells: Cells, is_wanted: bool) -> Cells:
    """Without brackets or decimals, a few numbers are more often a code or a list of tags."""
    first = (cells.drop_null() if cells.null_count else cells)[:1].to_pylist()
    if not first or not any(mark in first[0] for mark in " ,;|[({"):
        return cells
    shown = sample(cells.drop_null(), 200)
    if not matches(shown, VECTOR).all() or is_number(shown).all():
        return cells
    if not (is_wanted or matches(shown, r"(?s)[\[({].*|.*\..*").any()):
        return cells
    is_vector = matches(cells, VECTOR)
    if is_vector.sum() < len(cells) - cells.null_count:
        return cells
    rows, members = split_lists(replaced(cells, r"[\s,;|]+", "|"))
    rows, members = rows[members.is_valid()], members.drop_null()
    offsets = np.searchsorted(rows, np.arange(len(cells) + 1))
    numbers = replaced(members, r"^\+", "").cast(pa.float64())
    return pa.LargeListArray.from_arrays(offsets, numbers, mask=pa.array(~is_vector))
