"""For training: the entity, the schema of what is joined to it, and the examples' roles."""

from collections.abc import Collection
from dataclasses import replace
from typing import Final, NamedTuple

from egnas.core.errors import InputError
from egnas.data.cells import quoted
from egnas.data.names import LABEL_NAMES, stem
from egnas.data.options import DataOptions
from egnas.data.raw import (
    TableSchema,
)
from egnas.data.read import node_columns, time_columns, times
from egnas.data.read.database import schema as schemas
from egnas.data.read.database.keys import column_for, find_keys
from egnas.data.read.database.schema import Schema, no_table, table_named
from egnas.data.read.database.sources import Source
from egnas.data.read.node_columns import NodeColumns
from egnas.data.summary import ColumnRole, listed
from egnas.data.table import Table

EXAMPLES: Final = "examples"


class Understanding(NamedTuple):
    entity: str
    schema: Schema
    roles: NodeColumns
    as_of: times.AsOf | None


def without_ignored(
    examples: Table | None, tables: dict[str, Table], options: DataOptions, roles: list[ColumnRole]
) -> tuple[Table | None, dict[str, Table]]:
    """Each name is a column's wherever it occurs, or is "table.column", or a table's."""
    everything = tables | ({"": examples} if examples else {})
    for key in map(str, options.ignore):
        places = {
            title: table.find_in(title or EXAMPLES, key) for title, table in everything.items()
        }
        for title, name in places.items():
            if name:
                table = everything[title]
                everything[title] = table.without([name])
                roles.append(ColumnRole(name, title or EXAMPLES, "ignored"))
        if (
            not any(places.values())
            and everything.pop(table_named(key, tables) or key, None) is None
        ):
            raise InputError(f"no table or column is called {quoted(key)} (--ignore)")
    return everything.pop("", None), everything


def understand(
    source: Source,
    given: Schema | None,
    examples: Table | None,
    tables: dict[str, Table],
    options: DataOptions,
) -> Understanding:
    declared, entity = dict(source.declared), table_named(options.entity or "", given or tables)
    if examples is None:
        if not options.entity:
            labelled = [title for title, table in tables.items() if _has_label(table, options)]
            entity = _only(labelled, "the table with the --label")
        if entity not in tables:
            raise no_table(source.name, str(options.entity), "--entity", tables)
    asked = examples or tables[str(entity)]
    roles = node_columns.for_training(asked, options, [])
    if examples is None and roles.id:
        stated = declared.get(str(entity), TableSchema())
        declared[str(entity)] = stated.model_copy(update={"key": roles.id})
    # The entity's own copy of the label refers to nothing either.
    usable = {
        title: _without(e, roles.taken if title == entity else ()) for title, e in tables.items()
    }
    schema = given or find_keys(usable, declared, entity)
    entity = entity or _entity_of(asked, tables, schema, source, options)
    if entity in tables:
        usable[entity] = _without(tables[entity], roles.taken)
    schema = schemas.joined_to(entity, _within(tables, usable, schema))
    if len(schema) == 1:
        raise InputError(
            f"no table refers to {quoted(entity)} by {quoted(schema[entity].key or 'a key')}, and "
            "it refers to none; name the keys and references in a --schema"
        )
    if given and options.event_time:
        raise InputError("the --schema names each table's time; leave out --event-time")
    time_columns.check_named(options, tables)
    free = [name for name in asked.names if name not in {*roles.taken, roles.id}]
    as_of = time_columns.as_of(asked, free, options, None, examples is not None)
    timed = schema if given else schemas.with_times(schema, usable, entity, options, as_of)
    if (
        as_of
        and as_of.counts_steps
        and not options.as_of
        and not any(e.time for e in timed.values())
    ):
        as_of = None
    if examples is None and options.as_of is None and not as_of and _is_an_event(entity, timed):
        as_of = time_columns.as_of(
            asked, (), replace(options, as_of=timed[entity].time), None, False
        )
        timed = schema if given else schemas.with_times(schema, usable, entity, options, as_of)
    if examples is None and as_of and as_of.column:
        timed = schemas.timed_by_examples(timed, entity, as_of.column)
    return Understanding(entity, timed, roles, as_of)


def _has_label(table: Table, options: DataOptions) -> bool:
    is_unnamed = options.label is None and LABEL_NAMES & {*map(stem, table.names)}
    return bool(is_unnamed or table.find(options.label))


def _without(table: Table, names: Collection[str]) -> Table:
    hidden = {*map(table.named, names)}
    return table.without(hidden)


def _entity_of(
    examples: Table, tables: dict[str, Table], schema: Schema, source: Source, options: DataOptions
) -> str:
    if options.entity:
        if not (entity := table_named(options.entity, schema)):
            raise no_table(source.name, options.entity, "--entity", schema)
        return entity
    keys = {title: key_of(title, tables, schema) for title in schema}
    able = [title for title in schema if keys[title] is not None or schema[title].ids_only]
    asked = examples.only([examples.require(options.id, "--id")]) if options.id else examples
    named, fitting = ([t for t in able if column_for(t, keys[t], asked, e)] for e in (True, False))
    return _only(named or fitting, "the table whose key the examples hold")


def key_of(title: str, tables: dict[str, Table], schema: Schema) -> Table | None:
    key, table = schema[title].key, tables.get(title)
    return table.only([table.require(key, "its key")]) if table is not None and key else None


def _is_an_event(entity: str, schema: Schema) -> bool:
    """Such as an order: it has a date of its own, belongs to something, and has no history."""
    own, named = schema[entity], [e for e in schema.values() if entity in e.references.values()]
    has_history = any(each.time and not each.time.startswith(f"{entity}.") for each in named)
    return (
        bool(own.time and time_columns.is_plain(own.time, entity) and own.references)
        and not has_history
    )


def _only(titles: list[str], what: str) -> str:
    if len(titles) != 1:
        choice = f": it could be {listed([quoted(title) for title in titles])}" * bool(titles)
        raise InputError(f"cannot tell {what}{choice}; name it with --entity")
    return titles[0]


def _within(tables: dict[str, Table], usable: dict[str, Table], schema: Schema) -> Schema:
    """Without the tables that are ignored, and the references that are the label."""
    kept = {title: each for title, each in schema.items() if each.ids_only or title in tables}

    def holds(title: str, column: str, target: str) -> bool:
        return target in kept and bool(
            usable[title].named(column) or not tables[title].named(column)
        )

    return {
        title: each.model_copy(
            update={"references": {c: t for c, t in each.references.items() if holds(title, c, t)}}
        )
        for title, each in kept.items()
    }
