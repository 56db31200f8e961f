"""Finding nodes by their ids, which stay exactly as the user wrote them."""

from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.data.cells import (
    EXACT_FLOATS,
    TEXT,
    Cells,
    as_integers,
    as_text,
    distinct,
    filled,
    floats,
    is_text,
    matches,
    plain_spelling,
    positions_in,
    quoted,
    spread,
)
from egnas.data.table import Table

NONE_ADDED = pa.nulls(0, TEXT)


class NodeIndex:
    def __init__(self, ids: Cells) -> None:
        self.cells = ids

    def __len__(self) -> int:
        return len(self.cells)

    @cached_property
    def text(self) -> Cells:
        return as_text(self.cells)

    def find(self, text: Cells) -> np.ndarray:
        """Each value's node, or -1. The exact spelling wins; failing that, 8.38e+02 is 838."""
        nodes = positions_in(text, self.text)
        unfound = np.flatnonzero((nodes < 0) & filled(text))
        if len(unfound):
            nodes[unfound] = positions_in(plain_spelling(text.take(unfound)), self._plain)
        return nodes

    def find_cells(self, cells: Cells) -> np.ndarray:
        if self.by_number is not None and (numbers := as_integers(cells)) is not None:
            # Its first and last entries stand for all numbers beyond the ids.
            return self.by_number.take(numbers + 1, mode="clip")
        text, codes = distinct(cells)
        return spread(self.find(text), codes, -1)

    def share_of(self, text: Cells) -> float:
        """The share of these few distinct values that are ids."""
        plain = plain_spelling(text)
        if self.by_number is not None and as_integers(plain) is not None and len(text):
            return float((self.find_cells(plain) >= 0).mean())
        # Hashing the few and scanning the many is much quicker than the reverse.
        present = self._plain.filter(pc.is_in(self._plain, plain))
        return float((positions_in(plain, present) >= 0).mean()) if len(text) else 0.0

    @cached_property
    def by_number(self) -> np.ndarray | None:
        """For ids that count: the node of each number plus 1. It is far quicker than hashing."""
        numbers = as_integers(self.cells) if len(self) else None
        if numbers is None or numbers.min() < 0 or numbers.max() > 8 * len(numbers) + 10_000:
            return None
        nodes = np.full(numbers.max() + 3, -1, np.int32)
        nodes[numbers[::-1] + 1] = np.arange(len(numbers))[::-1]
        return nodes

    @cached_property
    def _plain(self) -> Cells:
        return plain_spelling(self.text)


def check_precision(table: Table, column: str, text: Cells, codes: np.ndarray) -> None:
    """Refuse long ids that went through a float, since they may now name another node."""
    cells = table[column]
    if pa.types.is_floating(cells.type):
        rounded = np.abs(floats(cells)) > (2**24 if cells.type == pa.float32() else EXACT_FLOATS)
    else:
        rounded = spread(matches(text, r"[0-9]\.[0-9]+[eE]\+(1[6-9]|[2-9][0-9])"), codes, False)
    if rounded.any():
        row = rounded.argmax()
        raise InputError(
            f"{table.place(column, row)}: the id {quoted(cells[row])} was stored as a rounded "
            "number and has lost digits; store the column as text or as integers"
        )


def without_repeats(
    table: Table,
    id_column: str,
    may_differ: list[str],
    remedy: str = "or name another column with --id",
) -> tuple[Table, np.ndarray]:
    """One row for each id, and the new position of each old row."""
    by_number = NodeIndex(table[id_column]).by_number
    if by_number is not None and np.count_nonzero(by_number >= 0) == len(table):
        return table, np.arange(len(table))
    text, codes = distinct(table[id_column])
    check_precision(table, id_column, text, codes)
    blank = spread(~filled(text), codes, True)
    if blank.any():
        raise InputError(
            f"{table.place(id_column, blank.argmax())}: the id is blank; fill it in or delete "
            f"the row, {remedy}"
        )
    if len(text) == len(table):
        return table, codes
    # Codes count up in order of first appearance.
    first = np.unique(codes, return_index=True)[1]
    repeats = np.flatnonzero(first[codes] != np.arange(len(table)))
    for column in table.names:
        if column not in may_differ:
            values = distinct(
                as_text(table[column].take(np.append(repeats, first[codes[repeats]])))
            )
            later, earlier = values[1].reshape(2, -1)
            if (later != earlier).any():
                row = repeats[(later != earlier).argmax()]
                raise InputError(
                    f"{table.name}, rows {table.row_numbers[first[codes[row]]]} and "
                    f"{table.row_numbers[row]}: both have the id {quoted(text[codes[row]])} but "
                    f"differ in column {quoted(column)}; keep one of them, {remedy}"
                )
    return table.take(first), codes


def exact_ids(table: Table, column: str, added: Cells = NONE_ADDED) -> np.ndarray:
    """The ids of the table and of the nodes `added` to it, in the type that the user gave them."""
    cells = table[column]
    if not table.typed:
        text = pa.concat_arrays([as_text(cells), added])
        numbers = as_integers(text)
        return text.to_numpy(zero_copy_only=False) if numbers is None else numbers
    own = cells.to_numpy(zero_copy_only=False)
    if not pa.types.is_integer(cells.type):
        own = table.originals.get(column, own)
    if not len(added):
        return own
    all_text = is_text(cells) and all(isinstance(value, str) for value in own)
    numbers = None if all_text else as_integers(added)
    if numbers is not None and own.dtype.kind in "if":
        return np.append(own, numbers)
    others = added.to_numpy(zero_copy_only=False) if numbers is None else numbers
    return np.append(own.astype(object), others.astype(object))


def near_miss(index: NodeIndex, added: Cells) -> str:
    """Words about an unknown endpoint that is a node's id but for letter case or leading zeros."""

    def loosely(text: Cells) -> Cells:
        return pc.utf8_ltrim(pc.utf8_lower(text), "0")

    twins = positions_in(loosely(added), loosely(index.text))
    if (twins < 0).all():
        return ""
    first = (twins >= 0).argmax()
    return f" {quoted(added[first])} is not the same id as {quoted(index.text[twins[first]])}."


def row_index(rows: int, first: int = 0) -> NodeIndex:
    return NodeIndex(pa.array(np.arange(first, first + rows)).cast(TEXT))
