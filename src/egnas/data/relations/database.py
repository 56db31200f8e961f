"""Tables as arrays, in the order of time, and which rows refer to which."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from egnas.backends.cpu.kernels.windows import first_from
from egnas.data.cells import TEXT, Cells, as_text
from egnas.data.dates import SECONDS_A_DAY
from egnas.data.features.encoders import Category, Number
from egnas.data.raw import RawDatabase, RawTable, Reference
from egnas.data.read.ids import NodeIndex
from egnas.data.relations.columns import Column


class Index(NamedTuple):
    """For each row of one table, those of another that refer to it, oldest first."""

    starts: np.ndarray
    members: np.ndarray

    def ends(self, groups: np.ndarray, limits: np.ndarray) -> np.ndarray:
        """Where each group's members reach its limit, a row's number."""
        out = np.empty(len(groups), np.int64)
        first_from(*self, groups.astype(np.int32), limits.astype(np.int64), out)
        return out


@dataclass
class Rows:
    """Each array may end before the rows that are only ids."""

    size: int
    columns: dict[str, Column]
    references: dict[str, Reference]
    # Rising, if the table has references.
    times: np.ndarray | None
    ids: Cells | None
    ends: tuple[str, str] | None
    is_symmetric: bool
    follows: str | None
    indexes: dict[str, Index] = field(default_factory=dict)

    @cached_property
    def _by_id(self) -> NodeIndex:
        return NodeIndex(self.ids)

    def row_called(self, name: str) -> float:
        row = self._by_id.find_cells(pa.array([name], TEXT))[0]
        return row if row >= 0 else np.nan

    def name_of(self, row: int) -> str:
        assert self.ids is not None
        return str(as_text(self.ids[row : row + 1])[0].as_py())

    def described(self, row: int) -> str:
        """By its key, or else by its first few values."""
        if self.ids is not None:
            return self.name_of(row)
        shown = []
        for name, (encoder, values) in self.columns.items():
            if isinstance(encoder, Number | Category) and not np.isnan(value := values[row]):
                words = encoder.values[int(value)] if isinstance(encoder, Category) else None
                shown.append(f"{name} {words or format(value, ',.10g')}")
        return ", ".join(shown[:3]) or "a row"


class Database:
    def __init__(self, raw: RawDatabase, columns: Mapping[str, dict[str, Column]]) -> None:
        self.entity, self.is_timed, self.has_dates = (
            raw.entity,
            raw.as_of is not None,
            raw.has_dates,
        )
        tables = {t: _rows(e, columns.get(t, {}), self.is_timed) for t, e in raw.tables.items()}
        moved = {}
        for title, table in tables.items():
            times = table.times
            if table.references and times is not None and (times[1:] < times[:-1]).any():
                tables[title] = _reordered(table, order := times.argsort(kind="stable"))
                if table.ids is not None:
                    moved[title] = np.append(np.arange(table.size, dtype=np.int32), np.int32(-1))
                    moved[title][order] = np.arange(len(order))
        for table in tables.values():
            for column, (target, rows) in table.references.items():
                rows = moved[target][rows] if target in moved else rows.astype(np.int32, copy=False)
                table.references[column] = Reference(target, rows)
                table.indexes[column] = index_of(rows, tables[target].size)
        self.tables = tables
        # For each example, its row of the entity and its time. Without times, all is past.
        self.rows = (
            moved[raw.entity][raw.rows] if raw.entity in moved else raw.rows.astype(np.int32)
        )
        dated = (each.times for each in tables.values() if each.times is not None)
        now = max((each.max(initial=0, where=np.isfinite(each)) for each in dated), default=0)
        self.as_of = (
            np.full(len(raw.rows), now + 1 / SECONDS_A_DAY) if raw.as_of is None else raw.as_of
        )

    def referring(self, target: str) -> Iterator[tuple[str, str]]:
        """The tables and columns that refer to this one."""
        for title, table in self.tables.items():
            for column, reference in table.references.items():
                is_mirror = table.is_symmetric and table.ends and column == table.ends[1]
                if reference.target == target and not is_mirror:
                    yield title, column

    def own_counts(self, examples: np.ndarray | slice) -> Iterator[tuple[str, np.ndarray]]:
        """For each reference to the entity: its table, and how many rows each example sees."""
        rows, as_of = self.rows[examples], self.as_of[examples]
        for title, column in self.referring(self.entity):
            index = self.tables[title].indexes[column]
            ends = index.ends(rows, self.first_unseen(title, as_of, column))
            yield title, ends - index.starts[rows]

    def has_rows(self, examples: np.ndarray | slice) -> dict[str, np.ndarray]:
        """For each table that refers to the entity: which examples see a row of it."""
        found: dict[str, np.ndarray] = {}
        for title, counts in self.own_counts(examples):
            found[title] = found.get(title, False) | (counts > 0)
        return found

    def first_unseen(self, title: str, as_of: np.ndarray, own: str | None = None) -> np.ndarray:
        """For each time, the first row of a table with references that is not before it.

        `own` is the reference by which the rows name the example's own row. Those that take their
        time from that row are a part of it.
        """
        table = self.tables[title]
        if table.times is None or not self.is_timed or (own and own == table.follows):
            return np.full(len(as_of), table.size)
        return table.times.searchsorted(as_of)


def taken(values: np.ndarray, rows: np.ndarray, missing: float) -> np.ndarray:
    """`missing` for the row -1, and for rows past the end."""
    if not len(values):
        return np.full(len(rows), missing, values.dtype)
    found = values.take(rows, mode="clip")
    found[rows.astype(np.int32, copy=False).view(np.uint32) >= len(values)] = missing
    return found


def _rows(raw: RawTable, columns: dict[str, Column], is_timed: bool) -> Rows:
    # A row of unknown time is never before an example's. Without examples' times, it is old.
    unknown = np.inf if is_timed else -np.inf
    times = None if raw.times is None else np.where(np.isnan(raw.times), unknown, raw.times)
    size = len(raw) if raw.ends is None else len(raw.references[raw.ends[0]].rows)
    facts = raw.ids, raw.ends, raw.is_symmetric, raw.follows
    rows = Rows(size, columns, dict(raw.references), times, *facts)
    if raw.is_symmetric and raw.ends:
        source, target = (raw.references[end] for end in raw.ends)
        rows = replace(_reordered(rows, np.arange(size).repeat(2)), size=2 * size)
        both = np.column_stack([source.rows, target.rows])
        for end, order in zip(raw.ends, (both, both[:, ::-1]), strict=True):
            rows.references[end] = Reference(source.target, order.ravel())
    return rows


def _reordered(table: Rows, order: np.ndarray) -> Rows:
    return replace(
        table,
        columns={name: e._replace(values=e.values[order]) for name, e in table.columns.items()},
        references={name: e._replace(rows=e.rows[order]) for name, e in table.references.items()},
        times=None if table.times is None else table.times[order],
        ids=table.ids and table.ids.take(np.append(order, np.arange(len(order), table.size))),
    )


def index_of(targets: np.ndarray, count: int) -> Index:
    """SciPy sorts by counting, which keeps the order within a group."""
    has_one = targets >= 0
    starts = np.append(np.int32(0), has_one.cumsum(dtype=np.int32))
    by_row = np.ones(starts[-1], bool), targets[has_one], starts
    by_target = sparse.csr_array(by_row, shape=(len(targets), count)).tocsc()
    return Index(by_target.indptr.astype(np.int64), by_target.indices.astype(np.int32, copy=False))
