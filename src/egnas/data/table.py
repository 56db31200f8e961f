"""A table from any source, which knows how to name its places in a message."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data.cells import TEXT, Cells, is_list, quoted
from egnas.data.limits import check_table_size
from egnas.data.names import folded, position, untyped
from egnas.data.options import ColumnKey
from egnas.data.summary import listed

if TYPE_CHECKING:
    from pandas import DataFrame

# The column made of a DataFrame's index, where that has no name.
INDEX = "(index)"
# The column made of a network's node keys.
NODE = "(node)"


@dataclass(frozen=True)
class Table:
    name: str
    columns: dict[str, Cells]
    # Each row's number as the user sees it.
    row_numbers: np.ndarray
    # Without a header, the columns are called "0", "1" and so on.
    has_header: bool = True
    # Whether text was stored as text, rather than being all that the format can hold.
    typed: bool = True
    # The decimal mark, where the table shows it. "?": there is reason to expect either.
    decimal: str | None = None
    # The Python values of columns that mix kinds, which `columns` holds as text.
    originals: dict[str, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # False when predicting, since a trained model needs its columns.
    ignorable: bool = True
    # Whether the file says that the two ends of its edges are different kinds of node.
    bipartite: bool = False

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __getitem__(self, name: str) -> Cells:
        return self.columns[name]

    @cached_property
    def names(self) -> list[str]:
        return list(self.columns)

    def find(self, key: ColumnKey | None) -> str | None:
        """The column with this name, in whatever letter case, or at this position."""
        if key is None:
            return None
        name = str(key) if str(key) in self.columns else self._by_folded_name.get(folded(key))
        index = position(key)
        if name is None and index is not None and -len(self.columns) <= index < len(self.columns):
            return self.names[index]
        return name

    def find_in(self, title: str, key: ColumnKey) -> str | None:
        """Where this table has that title, the key may also be "title.column"."""
        is_qualified = folded(key).startswith(f"{folded(title)}.")
        return self.find(key) or (self.named(str(key)[len(title) + 1 :]) if is_qualified else None)

    def named(self, name: str) -> str | None:
        """Like `find`, but a number is only ever a name."""
        return name if name in self.columns else self._by_folded_name.get(folded(name))

    def require(self, key: ColumnKey, purpose: str) -> str:
        name = self.find(key)
        if name is None:
            raise self.lacks(key, purpose)
        return name

    def lacks(self, key: ColumnKey, purpose: str) -> InputError:
        if not self.names:
            remedy = "it has no columns, or was not given"
        elif self.has_header:
            close = get_close_matches(str(key), self.names, n=1)
            remedy = f"its columns are {listed([quoted(name) for name in self.names], 12)}"
            remedy += f". Did you mean {quoted(close[0])}?" if close else ""
        else:
            remedy = f"it has no header, so give a position from 0 to {len(self.columns) - 1}"
        return InputError(f"{self.name} has no column {quoted(key)} ({purpose}); {remedy}")

    def place(self, column: str, row: int | np.integer | None = None) -> str:
        at_row = "" if row is None else f", row {self.row_numbers[row]}"
        return f"{self.name}{at_row}, column {quoted(column)}"

    def or_ignore(self, column: str) -> str:
        """The end of a remedy for a faulty column."""
        return f", or pass --ignore {quoted(column)}" if self.ignorable else ""

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            columns={name: cells.take(rows) for name, cells in self.columns.items()},
            row_numbers=self.row_numbers[rows],
            originals={name: values[rows] for name, values in self.originals.items()},
        )

    def only(self, names: Iterable[str]) -> Self:
        return replace(self, columns={name: self[name] for name in names})

    def without(self, names: Collection[str | None]) -> Self:
        return self.only(name for name in self.names if name not in names)

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        exact = {folded(name): name for name in reversed(self.columns)}
        return {untyped(key): name for key, name in exact.items()} | exact


def unique_names(header: Iterable[object], place: str) -> list[str]:
    names = [str(name).strip() or f"unnamed {index}" for index, name in enumerate(header)]
    seen = set()
    for name in names:
        if name in seen:
            raise InputError(f"{place}: two columns are called {quoted(name)}; rename one")
        seen.add(name)
    return names


def table_from_frame(frame: "DataFrame", name: str) -> Table:
    """An index that says more than the row number becomes the first column."""
    import pandas as pd

    check_table_size(name, *frame.shape)
    row_numbers = np.arange(len(frame))
    if any(frame.index.names) or not frame.index.equals(pd.RangeIndex(len(frame))):
        labels = [level or INDEX for level in frame.index.names]
        if not set(labels) & set(frame.columns) and len(set(labels)) == len(labels):
            frame = frame.reset_index(names=labels)
    columns: dict[str, Cells] = {}
    originals = {}
    for column, (_, values) in zip(unique_names(frame.columns, name), frame.items(), strict=True):
        if isinstance(values.dtype, pd.SparseDtype):
            values = pd.Series(values.to_numpy())
        try:
            columns |= plain_columns({column: pa.array(values, from_pandas=True)})
        except (pa.ArrowException, OverflowError, TypeError):
            text = [None if gap else str(v) for v, gap in zip(values, values.isna(), strict=True)]
            columns[column] = pa.array(text, TEXT)
        if values.dtype == object:
            originals[column] = values.to_numpy()
    return Table(name, columns, row_numbers, originals=originals)


def plain_columns(columns: dict[str, Any]) -> dict[str, Cells]:
    """Each as one array, of a type that every later step can take. A struct's fields part."""
    plain: dict[str, Cells] = {}
    for name, cells in columns.items():
        if pa.types.is_struct(cells.type) and cells.type.num_fields:
            names = (f"{name}.{each.name}" for each in cells.type)
            plain |= plain_columns(dict(zip(names, cells.flatten(), strict=True)))
        else:
            cells = _plain_cells(cells)
            plain[name] = cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    return plain


def _plain_cells(cells: Any) -> Any:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    kind = cells.type.value_type if is_list(cells) else cells.type
    if "binary" in str(kind) and not pa.types.is_nested(kind):
        with suppress(pa.ArrowException):
            return cells.cast(pa.large_list(TEXT) if is_list(cells) else TEXT)
    if pa.types.is_nested(kind) or isinstance(kind, pa.BaseExtensionType) or "binary" in str(kind):
        values = (v.hex() if isinstance(v, bytes) else v for v in cells.to_pylist())
        return pa.array([v if v is None else str(v) for v in values], TEXT)
    if cells.type in (pa.string(), pa.string_view(), pa.null()):
        return cells.cast(TEXT)
    return cells.cast(pa.float32()) if cells.type == pa.float16() else cells
