"""The aggregates that a database allows: first guesses, new draws and mutations."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from egnas.core.space import pick
from egnas.data.features.encoders import DAYS_A_YEAR, Category, Number, Words
from egnas.data.relations.aggregates import Aggregate, Condition, Field, Part, Path
from egnas.data.relations.database import Rows
from egnas.data.relations.views import View, Views

DAYS = (1 / 24, 0.25, 1, 3, 7, 14, 30, 60, 90, 180, 365, 730, 1825, 3650)
LAST = (1, 2, 3, 5, 10, 20, 50)
MOST_JOINS, MOST_CONDITIONS = 2, 2
# A statistic that is listed twice is drawn twice as often.
OF_NUMBERS = ("mean", "mean", "mean", "sum", "highest", "lowest", "spread", "median")
OF_CODES = ("distinct", "distinct", "commonest")
OF_ROWS = ("count", "share")
OF_GAPS = ("mean gap", "shortest gap", "longest gap")
OF_TIMES = ("recency", "age", *OF_GAPS, "busiest hour", "busiest day")
# The bounds of a range lie at these quantiles, closer in the tails.
QUANTILES = np.unique(np.r_[1:6, 95:100, 0.5, 99.5, 5:100:5]) / 100
# A filter is chosen on about so many rows.
SHOWN_ROWS = 50_000


class Genes:
    def __init__(self, views: Views, paths: list[Path]) -> None:
        self.views, self.paths = views, paths
        self.fields = {path: [*fields_of(views[path])] for path in paths}
        self._windows = {path: _windows(views[path]) for path in paths}
        # For each example, what the model so far has left to explain.
        self.residuals = np.zeros(len(views.examples))
        # The examples that filters are chosen on.
        self.is_shown = np.ones(len(views.examples), bool)

    def plain(self, path: Path) -> Iterator[Aggregate]:
        """What a person would try first."""
        windows, is_dated = self._windows[path], len(self._windows[path]) > 1
        numbers = [each for each in self.fields[path] if each.part not in ("code", "words")]
        if not path:
            yield from (Aggregate(path, "latest", each) for each in numbers)
            return
        yield from (Aggregate(path, "count", days=days) for days, last in windows[::2] if not last)
        yield from (Aggregate(path, each) for each in OF_TIMES * is_dated)
        for field in self.fields[path]:
            if field in numbers:
                yield Aggregate(path, "mean", field)
            if field.part == "value" and not field.joins:
                yield from (Aggregate(path, each, field) for each in ("sum", "highest", "lowest"))
                yield from [Aggregate(path, "mean", field, last=n) for n in (1, 5)] * is_dated
            elif field.part == "code" and not field.joins:
                yield Aggregate(path, "distinct", field)

    def filtered(self, path: Path, field: Field, random: np.random.Generator) -> Aggregate:
        return self._with_condition(Aggregate(path, "share"), random, field)

    def drawn(self, path: Path, random: np.random.Generator) -> Aggregate:
        days, last = pick(self._windows[path], random)
        aggregate = self._with_statistic(Aggregate(path, "count", days=days, last=last), random)
        needs_one = aggregate.statistic == "share" or random.random() < 0.3
        return self._with_condition(aggregate, random) if needs_one else aggregate

    def mutated(self, parent: Aggregate, mate: Aggregate, random: np.random.Generator) -> Aggregate:
        path, choice = parent.path, random.random()
        if choice < 0.25:
            days, last = pick(self._windows[path], random)
            return replace(parent, days=days, last=last)
        if choice < 0.4:
            return self._with_statistic(parent, random, parent.field)
        if choice < 0.5:
            return self._with_statistic(parent, random)
        if choice < 0.7:
            return self._with_condition(parent, random)
        if choice < 0.8 and parent.where:
            at = int(random.integers(len(parent.where)))
            fewer = replace(parent, where=parent.where[:at] + parent.where[at + 1 :])
            is_moved = random.random() < 0.7
            return (
                self._with_condition(fewer, random, parent.where[at].field) if is_moved else fewer
            )
        moved = replace(parent, path=pick(self._alike(parent), random), per=None)
        if choice < 0.88:
            return moved
        wider = replace(parent, days=None, last=None, per=None)
        count = replace(parent, statistic="count", field=None, per=None)
        whole = replace(parent, where=(), per=None)
        return replace(
            parent, per=pick([moved, wider, count, whole, replace(mate, per=None)], random)
        )

    def simpler(self, aggregate: Aggregate) -> Iterator[Aggregate]:
        path, where = aggregate.path, aggregate.where
        if aggregate.per:
            yield from (replace(aggregate, per=None), aggregate.per)
        elif path[1:] and path[:1] in self._alike(aggregate):
            yield replace(aggregate, path=path[:1])
        if aggregate.field and where:
            yield replace(aggregate, statistic="count", field=None)
        for at in range(len(where)) if aggregate.statistic != "share" or where[1:] else ():
            yield replace(aggregate, where=where[:at] + where[at + 1 :])

    def _alike(self, aggregate: Aggregate) -> list[Path]:
        """The paths that end in the same table, and have the fields that it reads."""
        used = {field for _, field in replace(aggregate, per=None).fields()}
        ends = [step.table for step in aggregate.path[-1:]]
        same = (path for path in self.paths if [step.table for step in path[-1:]] == ends)
        return [path for path in same if used <= {*self.fields[path]}]

    def _field(self, path: Path, random: np.random.Generator) -> Field | None:
        fields = self.fields[path]
        odds = np.array([0.3 ** len(e.joins) * (2 if e.part == "value" else 1) for e in fields])
        return fields[random.choice(len(fields), p=odds / odds.sum())] if fields else None

    def _with_statistic(
        self, aggregate: Aggregate, random: np.random.Generator, field: Field | None = None
    ) -> Aggregate:
        path, is_dated = aggregate.path, len(self._windows[aggregate.path]) > 1
        if field is None and (not path or random.random() < 0.7):
            field = self._field(path, random)
        if field is None or field.part == "words" or (field.part == "code" and not path):
            names, field = (OF_ROWS * 4 + OF_TIMES * is_dated if path else ("share",)), None
        elif field.part == "code":
            names = OF_CODES
        else:
            names = OF_NUMBERS + ("latest", "trend") * is_dated if path else ("latest",)
        return replace(aggregate, statistic=pick(names, random), field=field)

    def _with_condition(
        self, aggregate: Aggregate, random: np.random.Generator, field: Field | None = None
    ) -> Aggregate:
        """The filter on a field that best parts the rows by their examples' residuals."""
        view, field = self.views[aggregate.path], field or self._field(aggregate.path, random)
        if field is None or (aggregate.field and not aggregate.path):
            return aggregate
        where = tuple(each for each in aggregate.where if each.field != field)[
            1 - MOST_CONDITIONS :
        ]
        rows = np.flatnonzero(view.chosen(where) & (view.ages <= (aggregate.days or np.inf)))
        rows = rows[view.starts[1:][view.owners[rows]] - rows <= (aggregate.last or np.inf)]
        rows = rows[self.is_shown[view.owners[rows]]]
        rows = rows[:: len(rows) // SHOWN_ROWS + 1]
        owners = view.owners[rows]
        # An example counts about the same however many rows it has.
        weights = np.bincount(owners)[owners] ** -0.5
        found = _best_condition(view, field, rows, self.residuals[owners], weights)
        if found and field == Field("age") and not found.low and (found.high or 0) >= 1:
            days = min(round(found.high or 0), aggregate.days or np.inf)
            return replace(aggregate, where=where, days=days)
        return replace(aggregate, where=(*where, found)) if found else aggregate


def fields_of(view: View) -> Iterator[Field]:
    database, table, path = view.database, view.table, view.path
    came_by = path[-1].column if path else None
    is_dated = table.times is not None if path else database.is_timed
    if is_dated:
        times = view.times[np.isfinite(view.times)]
        yield from [Field("age")] * bool(path)
        if database.has_dates and len(times):
            yield Field("weekday")
            yield from [Field("hour")] * bool(np.ptp(times % 1) > 0.01)
            yield from [Field("season")] * bool(np.ptp(times) > 3 * DAYS_A_YEAR)
    for column, (target, _) in table.references.items() if path else ():
        if column != came_by:
            yield Field("popularity", column)
            yield from [Field("own", column)] * (target == database.entity and len(path) > 1)
        for other in table.references if is_dated and len(path) == 1 else ():
            if table.references[other].target == target and came_by in (column, other):
                yield Field("gap", pair=(column, other))
                numbers = (n for n, e in table.columns.items() if isinstance(e.encoder, Number))
                yield from (Field("change", n, pair=(column, other)) for n in [*numbers][:3])
    yield from _columns(view, table, (), came_by)


def _columns(
    view: View, table: Rows, joins: tuple[str, ...], skipped: str | None
) -> Iterator[Field]:
    for name, (encoder, values) in table.columns.items():
        if isinstance(encoder, Number):
            yield Field("value", name, joins)
            shown = values[:: len(values) // 1000 + 1]
            if not joins and view.path and (np.abs(shown) > 100).any() and (shown % 1 > 0).any():
                yield Field("roundness", name)
        else:
            kinds: dict[type, Part] = {Category: "code", Words: "words"}
            yield Field(kinds.get(type(encoder), "age"), name, joins)
    for name, (target, _) in table.references.items():
        if name != skipped:
            yield Field("code", name, joins)
            if len(joins) < MOST_JOINS:
                yield from _columns(view, view.database.tables[target], (*joins, name), None)


def _windows(view: View) -> list[tuple[float | None, int | None]]:
    """Those that hold some of the rows and not all, as days and as a number of rows."""
    if not view.path or view.table.times is None or not len(view):
        return [(None, None)]
    ages, longest = view.ages[:: len(view) // SHOWN_ROWS + 1], np.diff(view.starts).max()
    days = [each for each in DAYS if 0.01 < (ages <= each).mean() < 0.9]
    spans = [(each, None) for each in days if each >= 1 or view.database.has_dates]
    return [(None, None), *spans, *((None, each) for each in LAST if each < longest), (None, None)]


def _best_condition(
    view: View, field: Field, rows: np.ndarray, residuals: np.ndarray, weights: np.ndarray
) -> Condition | None:
    if len(rows) < 2:
        return None
    residuals = (residuals - np.average(residuals, weights=weights)) * weights
    weights = np.square(weights)

    def gains(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        return np.square(sums) / ((sizes * (1 - sizes / weights.sum())).clip(0) + 5)

    if field.part == "words":
        table, joined = view.joined(field.joins)
        ticks, joined = table.columns[str(field.column)].values, joined[rows]
        known = (joined >= 0) & (joined < ticks.shape[0])
        by_row = (
            np.bincount(joined[known], e[known], ticks.shape[0]) for e in (residuals, weights)
        )
        best = gains(*(each @ (ticks > 0) for each in by_row)).argmax()
        return Condition(field, view.spelt(field, int(best)))
    values = view.values(field)[rows]
    if not (known := ~np.isnan(values)).any():
        return None
    if field.part == "code":
        codes, bins = np.unique(values[known], return_inverse=True)
        best = gains(*(np.bincount(bins, each[known]) for each in (residuals, weights))).argmax()
        return Condition(field, view.spelt(field, int(codes[best])))
    ordered = np.sort(values[known])
    cuts = np.unique([float(f"{x:.3g}") for x in ordered[(QUANTILES * len(ordered)).astype(int)]])
    bins = cuts.searchsorted(values[known], "right") + 1
    sums, sizes = (
        np.bincount(bins, e[known], len(cuts) + 2).cumsum() for e in (residuals, weights)
    )
    found = np.triu(gains(sums - sums[:, None], sizes - sizes[:, None]))
    # Two bounds fit noise more easily than one.
    found[1:, :-1] *= 0.8
    low, high = np.unravel_index(found.argmax(), found.shape)
    bounds = [None, *cuts.tolist(), None]
    return Condition(field, low=bounds[low], high=bounds[high]) if low < high else None
