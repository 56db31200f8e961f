"""Aggregates in words, such as "payments out, mean amount, last 30 days"."""

import re

from egnas.data.relations.aggregates import Aggregate, Condition, Field, Path, Step
from egnas.data.relations.database import Database
from egnas.data.relations.paths import table_at

_STATISTICS = {
    "count": "count",
    "share": "share",
    "sum": "sum of {field}",
    "distinct": "distinct {field}",
    "busiest hour": "most within an hour",
    "busiest day": "most within a day",
    "spread": "spread of {field}",
    "commonest": "share of the commonest {field}",
    "trend": "trend of {field}",
    "recency": "{unit}s since the latest",
    "age": "{unit}s since the first",
    **{name: name + " between them" for name in ("mean gap", "shortest gap", "longest gap")},
}
_PARTS = {
    "roundness": "roundness of {column}",
    "age": "{unit}s since {column}",
    "hour": "hour",
    "weekday": "weekday (Monday is 0)",
    "season": "day of the year",
    "own": "{column} being itself",
    "popularity": "number of {table} with that {column}",
    "gap": "{unit}s since {previous}",
    "change": "{column} as a multiple of {previous}",
}


def in_words(aggregate: Aggregate, database: Database) -> str:
    path, unit = aggregate.path, _unit(database)
    field = _field(aggregate.field, path, database) if aggregate.field else ""
    where = " and ".join(_condition(each, path, database) for each in aggregate.where)
    if path:
        statistic = _STATISTICS.get(aggregate.statistic, aggregate.statistic + " {field}")
        what = statistic.format(field=field, unit=unit) + f" where {where}" * bool(where)
        text = ", ".join([path_in_words(path, database), what, *_window(aggregate, database)])
    else:
        text = field or where
    return f"({text}) divided by ({in_words(aggregate.per, database)})" if aggregate.per else text


def path_in_words(path: Path, database: Database) -> str:
    text = ""
    for step in path:
        rows = _step(step, database)
        if step.via:
            owner = f" of {'the latest of ' * step.latest}{text}" if text else ""
            via = _thing(step.via)
            text = f"{rows} of {'the' if step.latest or not text else 'each'} {via}{owner}"
        else:
            text = f"{rows} of {text}" if text else rows
    return text


def _step(step: Step, database: Database) -> str:
    table = database.tables[step.table]
    if table.ends and step.column in table.ends:
        way = "out" if step.column == table.ends[0] else "in"
        return step.table if table.is_symmetric else f"{step.table} {way}"
    targets = [each.target for each in table.references.values()]
    is_clear = targets.count(table.references[step.column].target) == 1
    return step.table if is_clear else f"{step.table} as {step.column}"


def _thing(reference: str) -> str:
    """Such as "race" for "raceId"."""
    return re.sub(r"(?<=..)([_ ](?i:id|key)|I[dD])$", "", reference)


def _unit(database: Database) -> str:
    return "day" if database.has_dates else "time step"


def _window(aggregate: Aggregate, database: Database) -> list[str]:
    spans = [(aggregate.last, "row")] if aggregate.last else []
    if days := aggregate.days:
        is_short = days < 1 and database.has_dates
        spans.append((round(24 * days), "hour") if is_short else (round(days), _unit(database)))
    return [f"last {count:,} {unit}s" if count > 1 else f"last {unit}" for count, unit in spans]


def _field(field: Field, path: Path, database: Database) -> str:
    previous, table = "", table_at(database, path)
    if field.pair:
        first, second = field.pair
        ends, way = database.tables[table].ends or (), f"as {_thing(second)}"
        way = dict(zip(ends, ("out", "in"), strict=False)).get(second, way * (first != second))
        previous = f"the {_thing(first)}'s previous one {way}".strip()
    if field == Field("age"):
        return f"age in {_unit(database)}s"
    column = "'s ".join([*map(_thing, field.joins), str(field.column)])
    names = {"column": column, "unit": _unit(database), "previous": previous, "table": table}
    text = _PARTS.get(field.part, "{column}").format(**names)
    return text if path or field.column else f"{text} of the prediction"


def _condition(condition: Condition, path: Path, database: Database) -> str:
    field, low, high = _field(condition.field, path, database), condition.low, condition.high
    if condition.field.part == "own" and (low or high) is not None:
        return field.replace(" being ", " is " if low else " is not ")
    if condition.equals is not None:
        return f"{field} {'has' if condition.field.part == 'words' else 'is'} {condition.equals!r}"
    bounds = [f"at least {low:,.10g}"] if low is not None else []
    bounds += [f"under {high:,.10g}"] if high is not None else []
    return f"{field} is {' and '.join(bounds) or 'known'}"
