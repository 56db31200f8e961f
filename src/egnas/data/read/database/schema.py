"""A schema: as `schema.toml` holds it, as it is printed, and with each table's time."""

import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path

import tomli_w
from pydantic import TypeAdapter, ValidationError

from egnas.core.errors import InputError
from egnas.data.cells import quoted
from egnas.data.names import ENDING_WORDS, LATE_WORDS, folded, singular
from egnas.data.options import DataOptions
from egnas.data.raw import TableSchema
from egnas.data.read.time_columns import event_time
from egnas.data.read.times import AsOf
from egnas.data.summary import listed
from egnas.data.table import Table

type Schema = dict[str, TableSchema]


def read_schema(path: Path) -> Schema:
    try:
        parsed = tomllib.loads(path.expanduser().read_text(encoding="utf-8-sig"))
        schema = TypeAdapter(Schema).validate_python(parsed)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give --schema a TOML file") from None
    except ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))
        raise InputError(
            f"{path}: {place!r} is not as a schema has it; a table's section may hold key, time, "
            'references = { column = "table" } and ids_only'
        ) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    return schema


def as_toml(schema: Schema) -> str:
    return tomli_w.dumps(
        {title: e.model_dump(exclude_defaults=True) for title, e in schema.items()}
    )


def table_named(wanted: str, titles: Collection[str]) -> str | None:
    """In whatever letter case, and in the singular or the plural."""
    for spelling in (str, folded, singular):
        if found := [title for title in titles if spelling(title) == spelling(wanted)]:
            return found[0]
    return None


def no_table(place: str, wanted: str, purpose: str, titles: Collection[str]) -> InputError:
    choice = listed([quoted(title) for title in titles], 12)
    return InputError(
        f"{place}: no table is called {quoted(wanted)} ({purpose}); there are {choice}"
    )


def joined_to(entity: str, schema: Schema) -> Schema:
    """The tables that references lead to from the entity, either way, and the entity first."""
    found = [entity]
    for title in found:
        inward = (other for other, each in schema.items() if title in each.references.values())
        for other in (*schema[title].references.values(), *inward):
            found += [other] * (other not in found)
    return {title: schema[title] for title in found}


def with_times(
    schema: Schema,
    tables: Mapping[str, Table],
    entity: str,
    options: DataOptions,
    as_of: AsOf | None,
) -> Schema:
    """A table without a date takes that of the largest dated table that it refers to."""
    times, named = {}, {t for each in schema.values() for t in each.references.values()}
    for title, each in schema.items():
        if (table := tables.get(title)) is None:
            continue
        free = [name for name in table.names if name not in (each.key, *each.references)]
        # A row that others name is hidden until its time, so a last update would tell of it.
        resorts = ENDING_WORDS if title in named else LATE_WORDS
        is_event = title != entity and each.references
        # When the entity's rows came to be seldom matters, so a doubt is no reason to stop.
        asking = as_of if title != entity else None
        if column := event_time(title, table, free, options, asking, resorts if is_event else ()):
            times[title] = column
    inherited = {}
    for title, each in schema.items():
        targets = [*each.references.values()]
        dated = [t for t in targets if t in times and t != entity and targets.count(t) == 1]
        # What dated rows refer to is a thing, such as a customer, and no event.
        is_thing = any(title in schema[other].references.values() for other in times)
        if dated and title not in times and title != entity and not is_thing:
            parent = max(dated, key=lambda target: len(tables[target]))
            inherited[title] = f"{parent}.{times[parent]}"
    times |= inherited
    return {title: e.model_copy(update={"time": times.get(title)}) for title, e in schema.items()}


def timed_by_examples(schema: Schema, entity: str, column: str) -> Schema:
    """Others see a row of the entity, and the undated rows that belong to it, from its time on."""
    times = {entity: column}
    for title, each in schema.items():
        if title != entity and not each.time and [*each.references.values()].count(entity) == 1:
            times[title] = f"{entity}.{column}"
    return schema | {
        title: schema[title].model_copy(update={"time": t}) for title, t in times.items()
    }


def time_source(title: str, schema: Schema) -> tuple[str, str] | None:
    """Where a table takes its time from another: the reference that leads there, and the column."""
    each = schema[title]
    for column, target in each.references.items():
        if each.time and folded(each.time).startswith(folded(target) + "."):
            return column, each.time[len(target) + 1 :]
    return None


def schema_lines(schema: Schema, sizes: Mapping[str, int]) -> list[str]:
    lines = []
    for title, each in schema.items():
        facts = [f"{sizes[title]:,} {'id(s) without a table' if each.ids_only else 'row(s)'}"]
        facts += [f"{role} {name}" for role in ("key", "time") if (name := getattr(each, role))]
        facts += [f"{column} -> {target}" for column, target in each.references.items()]
        lines.append(f"{title}: {', '.join(facts)}")
    return lines
