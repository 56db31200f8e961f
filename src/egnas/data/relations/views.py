"""The rows at the end of a path as each example sees them, and their aggregates."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from egnas.backends.cpu.kernels.windows import summarise
from egnas.data.features.encoders import DAYS_A_WEEK, DAYS_A_YEAR, Category, Words
from egnas.data.relations.aggregates import STATISTICS, Aggregate, Condition, Field, Path
from egnas.data.relations.database import Database, Rows, taken
from egnas.data.relations.paths import Reached, TooManyRowsError, reach, table_at

# So many examples are worked on at a time, or fewer where they reach more rows than this.
CHUNK_EXAMPLES, CHUNK_ROWS = 16_384, 4_000_000
# 1970 began on a Thursday.
MONDAY = 4


class View:
    def __init__(
        self, database: Database, path: Path, examples: np.ndarray, reached: Reached
    ) -> None:
        self.database, self.path, self.examples = database, path, examples
        self.owners, self.rows = self.reached = reached
        self.table = database.tables[table_at(database, path)]
        self.starts = np.append(0, np.bincount(self.owners, minlength=len(examples)).cumsum())
        self.memo: dict[object, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def as_of(self) -> np.ndarray:
        return self.database.as_of[self.examples][self.owners]

    @cached_property
    def times(self) -> np.ndarray:
        times = self.table.times if self.path else None
        return self.as_of if times is None else times[self.rows]

    @cached_property
    def ages(self) -> np.ndarray:
        return self.as_of - self.times

    @cached_property
    def _everything(self) -> np.ndarray:
        return np.ones(len(self), bool)

    def summary(self, aggregate: Aggregate) -> np.ndarray:
        """A value for each example, before it is divided by anything."""
        values = self.values(aggregate.field) if aggregate.field else self.ages
        window = float(aggregate.days or np.inf), aggregate.last or len(self)
        statistic, out = STATISTICS[aggregate.statistic], np.empty(len(self.examples))
        chosen, scratch = self.chosen(aggregate.where), np.empty(2 * self._longest + 2)
        summarise(self.starts, self.ages, values, chosen, *window, statistic, scratch, out)
        return out

    @cached_property
    def _longest(self) -> int:
        return int(np.diff(self.starts).max(initial=0))

    def chosen(self, where: tuple[Condition, ...]) -> np.ndarray:
        chosen = self._everything
        for condition in where:
            chosen = chosen & self._holds(condition)
        return chosen

    def values(self, field: Field) -> np.ndarray:
        """For each row, with NaN where the example cannot know it."""
        if field not in self.memo:
            with np.errstate(all="ignore"):
                self.memo[field] = self._values(field).astype(np.float64, copy=False)
        return self.memo[field]

    def joined(self, joins: tuple[str, ...]) -> tuple[Rows, np.ndarray]:
        """The table that references lead to, and its rows: -1 where one is not yet known."""
        table = self.table
        for join in joins:
            table = self.database.tables[table.references[join].target]
        if joins and joins not in self.memo:
            before, rows = self.joined(joins[:-1])
            rows = taken(before.references[joins[-1]].rows, rows, -1)
            if table.times is not None and self.database.is_timed:
                rows[taken(table.times, rows, np.inf) >= self.as_of] = -1
            self.memo[joins] = rows
        return table, self.memo[joins] if joins else self.rows

    def spelt(self, field: Field, code: int) -> str:
        """The category, the id or the word that a code stands for."""
        table, column = self.joined(field.joins)[0], str(field.column)
        if column in table.references:
            return self.database.tables[table.references[column].target].name_of(code)
        return _terms(table, column)[code]

    def _holds(self, condition: Condition) -> np.ndarray:
        field, name = condition.field, condition.equals
        if name is None:
            low, high = condition.low, condition.high
            values = self.values(field)
            return (values >= (-np.inf if low is None else low)) & (
                values < (np.inf if high is None else high)
            )
        (table, rows), column = self.joined(field.joins), str(field.column)
        if column in table.references:
            target = self.database.tables[table.references[column].target]
            return self.values(field) == target.row_called(name)
        code = _terms(table, column).index(name)
        if field.part == "code":
            return self.values(field) == code
        return np.isin(rows, table.columns[column].values[:, [code]].indices, kind="table")

    def _values(self, field: Field) -> np.ndarray:
        (table, rows), part, column = self.joined(field.joins), field.part, field.column
        if field.pair:
            first, second = (
                table.references[field.pair[0]].rows[rows],
                table.indexes[field.pair[1]],
            )
            ends = second.ends(first.clip(0), rows)
            has_one = (first >= 0) & (ends > second.starts[first])
            previous = np.where(has_one, taken(second.members, ends - 1, -1), -1)
            values = table.columns[column].values if column else table.times
            assert values is not None
            now, before = taken(values, rows, np.nan), taken(values, previous, np.nan)
            return finite(now - before if part == "gap" else now / before)
        if column in table.references:
            return self._of_reference(table, taken(table.references[column].rows, rows, -1), field)
        values = taken(table.columns[column].values, rows, np.nan) if column else self.times
        if part == "roundness":
            return sum((values % 10**power == 0 for power in range(4)), values * 0)
        if part == "age":
            ages = self.as_of - values
            # A date that has not come yet is as unknown as a blank.
            return finite(np.where(ages > 0, ages, np.nan) if self.database.is_timed else ages)
        if part == "hour":
            return np.floor(values % 1 * 24 + 1e-6)
        if part == "weekday":
            return (np.floor(values) - MONDAY) % DAYS_A_WEEK
        return np.floor(values % DAYS_A_YEAR) if part == "season" else values

    def _of_reference(self, table: Rows, targets: np.ndarray, field: Field) -> np.ndarray:
        values: np.ndarray = targets
        if field.part == "own":
            values = targets == self.database.rows[self.examples][self.owners]
        elif field.part == "popularity":
            index, title = table.indexes[str(field.column)], table_at(self.database, self.path)
            limits = self.database.first_unseen(title, self.database.as_of[self.examples])
            if len(index.members):
                values = index.ends(targets.clip(0), limits[self.owners]) - index.starts[targets]
        return np.where(targets < 0, np.nan, values)


class Views:
    """Those of some examples, each made once."""

    def __init__(self, database: Database, examples: np.ndarray, each: int, most: float) -> None:
        self.database, self.examples, self.limits = database, examples, (each, most)
        self.made: dict[Path, View] = {}

    def __getitem__(self, path: Path) -> View:
        if path not in self.made:
            reached = reach(self.database, path, self.examples, *self.limits)
            self.made[path] = View(self.database, path, self.examples, reached)
        return self.made[path]

    def values(self, aggregate: Aggregate) -> np.ndarray:
        values = finite(self[aggregate.path].summary(aggregate))
        return ratio(values, self.values(aggregate.per)) if aggregate.per else values

    def release(self) -> None:
        for view in self.made.values():
            view.memo.clear()


def in_chunks(database: Database, path: Path, examples: np.ndarray, each: int) -> Iterator[View]:
    """Of bounded size, in the examples' order."""
    try:
        most = CHUNK_ROWS if len(examples) > 1 else np.inf
        yield View(database, path, examples, reach(database, path, examples, each, most))
    except TooManyRowsError:
        for half in np.array_split(examples, 2):
            yield from in_chunks(database, path, half, each)


@np.errstate(all="ignore")
def ratio(values: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    return finite(values / divisors)


def finite(values: np.ndarray) -> np.ndarray:
    values[np.isinf(values)] = np.nan
    return values


def _terms(table: Rows, column: str) -> tuple[str, ...]:
    encoder = table.columns[column].encoder
    assert isinstance(encoder, Category | Words)
    return encoder.values if isinstance(encoder, Category) else encoder.words
