"""An aggregate's genes: a path through the schema, a window, a filter and a statistic."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from egnas.backends.cpu.kernels import windows

# By name, its number in the kernel.
STATISTICS = {
    "count": windows.COUNT,
    "share": windows.SHARE,
    "sum": windows.SUM,
    "distinct": windows.DISTINCT,
    "busiest hour": windows.BUSIEST_HOUR,
    "busiest day": windows.BUSIEST_DAY,
    "mean": windows.MEAN,
    "spread": windows.SPREAD,
    "lowest": windows.LOWEST,
    "highest": windows.HIGHEST,
    "median": windows.MEDIAN,
    "commonest": windows.COMMONEST,
    "latest": windows.LATEST,
    "trend": windows.TREND,
    "recency": windows.RECENCY,
    "age": windows.AGE,
    "mean gap": windows.MEAN_GAP,
    "shortest gap": windows.SHORTEST_GAP,
    "longest gap": windows.LONGEST_GAP,
}


@dataclass(frozen=True)
class Step:
    """To the rows of `table` whose `column` names one of the rows at hand."""

    table: str
    column: str
    # First follow this reference of the rows at hand, or with `latest`, of the latest one alone.
    via: str | None = None
    latest: bool = False


# From an example's row of the entity. The empty path stays there.
type Path = tuple[Step, ...]
type Part = Literal[
    # Of a column: a number, how many zeros end it, a category or an id, a text's words.
    "value",
    "roundness",
    "code",
    "words",
    # Of a date, or without a column, of the row's time.
    "age",
    "hour",
    "weekday",
    "season",
    # Of a reference: whether it names the example's own row, and how many rows name the same.
    "own",
    "popularity",
    # Against the previous row: the time since, and a number as a multiple of that row's.
    "gap",
    "change",
]


@dataclass(frozen=True)
class Field:
    """Something that is known of each row at the end of a path."""

    part: Part
    column: str | None = None
    # The references that lead from the row to the one that has the column.
    joins: tuple[str, ...] = ()
    # Two references: the previous row is the latest whose second names what this row's first does.
    pair: tuple[str, str] | None = None


@dataclass(frozen=True)
class Condition:
    field: Field
    # A category, an id or a word, or else a range that holds `low` and not `high`.
    equals: str | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Aggregate:
    path: Path
    statistic: str
    field: Field | None = None
    where: tuple[Condition, ...] = ()
    # The window: rows of so many days before the example, and at most so many of the latest.
    days: float | None = None
    last: int | None = None
    # What it is divided by.
    per: "Aggregate | None" = None

    def fields(self) -> Iterator[tuple[Path, Field]]:
        own = [self.field, *(each.field for each in self.where)]
        yield from ((self.path, each) for each in own if each)
        yield from self.per.fields() if self.per else ()
