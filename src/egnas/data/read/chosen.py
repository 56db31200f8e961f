"""The examples that a user asks about, by their ids."""

from copy import copy
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from egnas.core.errors import InputError
from egnas.core.structure import hashed
from egnas.data.cells import as_text, filled, is_list, quoted, tidied
from egnas.data.features.structure import id_hashes
from egnas.data.names import ENDPOINT_NAMES, is_id_name
from egnas.data.raw import Keys, Layout
from egnas.data.read.files import File
from egnas.data.read.formats.header import Expected
from egnas.data.read.table_sources import read_table
from egnas.data.table import INDEX, Table


class ExampleIndex:
    """An id may name several examples, each with its time. An edge's id is its two ends."""

    def __init__(self, keys: Keys) -> None:
        self._ends = 1 + (keys.targets is not None)
        hashes = _hashes([keys.ids] if keys.targets is None else [keys.ids, keys.targets])
        self._rows = hashes.argsort(kind="stable")
        self._hashes = hashes[self._rows]

    def extended(self, ids: np.ndarray) -> Self:
        """With more nodes after the last."""
        hashes, longer = _hashes([ids]), copy(self)
        order = hashes.argsort()
        places = self._hashes.searchsorted(hashes[order])
        longer._hashes = np.insert(self._hashes, places, hashes[order])
        longer._rows = np.insert(self._rows, places, len(self._rows) + order)
        return longer

    def first(self, ids: np.ndarray) -> np.ndarray:
        """The first row of each, or -1."""
        hashes = _hashes([ids])
        places = self._hashes.searchsorted(hashes).clip(max=len(self._rows) - 1)
        return np.where(self._hashes[places] == hashes, self._rows[places], -1)

    def rows(self, chosen: Any, layout: Layout, encoding: str | None = None) -> np.ndarray:
        """In the order of `chosen`, which is a file, a DataFrame, a list or one id."""
        columns = self._columns(chosen, layout, encoding)
        hashes = _hashes(columns)
        starts, ends = (self._hashes.searchsorted(hashes, side) for side in ("left", "right"))
        if len(unfound := np.flatnonzero(starts == ends)):
            raise InputError(
                f"{quoted(', '.join(str(each[unfound[0]]) for each in columns))} is no "
                + ("id", "edge")[self._ends - 1]
                + " of the data"
                + f", nor are {len(unfound) - 1:,} more" * (len(unfound) > 1)
                + "; add it there, or leave it out"
            )
        return self._rows[np.concatenate([*map(np.arange, starts, ends)])]

    def _columns(self, chosen: Any, layout: Layout, encoding: str | None) -> list[np.ndarray]:
        is_file = isinstance(chosen, PathLike) or (
            isinstance(chosen, str) and len(chosen) < 256 and Path(chosen).expanduser().is_file()
        )
        if is_file and (lines := self._lines(File(Path(chosen).expanduser(), encoding))):
            columns = [np.array(lines, object)]
        elif is_file or hasattr(chosen, "columns"):
            names = layout.endpoints or () if self._ends > 1 else (layout.graph_id or layout.id,)
            expected = Expected("ids", names, self._has_id, exact=(*filter(None, names),))
            columns = self._of_table(read_table(chosen, expected, encoding), names)
        else:
            listed: list[Any] = [chosen] if np.isscalar(chosen) else [*chosen]
            if self._ends > 1 and not all(np.shape(each) == (2,) for each in listed):
                raise InputError(
                    "the examples are edges, so name each by its source and its target"
                )
            own = [listed] if self._ends == 1 else zip(*listed, strict=True)
            columns = [np.fromiter(each, object, len(listed)) for each in own]
        if not (columns and len(columns[0])):
            raise InputError("the list of ids is empty; name at least one example")
        return columns

    def _lines(self, file: File) -> list[str]:
        """Those of a file with an id on each, which may hold any separator."""
        if self._ends > 1 or file.path.suffix.lower() not in ("", ".txt", ".csv", ".tsv"):
            return []
        lines = [*filter(None, map(str.strip, file.text().splitlines()))]
        is_id = self.first(np.array(lines, object)) >= 0
        if not (is_id[1:].all() and is_id.any()):
            return []
        # A first line with a digit is a mistyped id sooner than a header.
        return lines if is_id[0] or any(map(str.isdigit, lines[0])) else lines[1:]

    def _has_id(self, row: list[str]) -> bool:
        cells = np.array(row, object)
        found = _hashes([cells] if self._ends == 1 else [cells[:-1], cells[1:]])
        return bool(np.isin(found, self._hashes).any())

    def _of_table(self, table: Table, trained: tuple[str | None, ...]) -> list[np.ndarray]:
        own = table.without([INDEX]) if table.names[1:] else table
        table = table.take(np.flatnonzero(np.any([*map(filled, own.columns.values())], axis=0)))
        hints: list[Any] = [
            ENDPOINT_NAMES[0] if self._ends > 1 else ("id",),
            (*filter(is_id_name, own.names),),
        ]
        hints.insert(INDEX in trained, trained)
        hints.append((*own.names,))
        for hint in (each for each in hints if len(each) == self._ends):
            if all(names := [name and table.named(name) for name in hint]):
                return [_ids(table, str(name)) for name in names]
        wanted = "them 'source' and 'target'" if self._ends > 1 else "it 'id'"
        raise InputError(f"{table.name}: it is unclear which columns hold the ids; name {wanted}")


def _ids(table: Table, column: str) -> np.ndarray:
    if is_list(table[column]) and column in table.originals:
        # NetworkX may name a node by a tuple.
        return table.originals[column]
    if not (has_id := filled(text := as_text(table[column]))).all():
        place = table.place(column, has_id.argmin())
        raise InputError(f"{place}: the id is blank; fill it in, or delete the row")
    return tidied(text).to_numpy(False)


def _hashes(columns: list[np.ndarray]) -> np.ndarray:
    first = id_hashes(columns[0], keeps_zeros=True)
    return hashed(first) + id_hashes(columns[1], keeps_zeros=True) if columns[1:] else first
