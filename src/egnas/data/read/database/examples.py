"""Examples about the rows of one of several tables. `layout` is given when predicting."""

from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Final

import numpy as np

from egnas.core.errors import InputError
from egnas.data.cells import as_text, quoted
from egnas.data.names import LABEL_NAMES, folded, is_as_of_name, stem
from egnas.data.options import DataOptions
from egnas.data.raw import (
    Described,
    Keys,
    Layout,
    RawDatabase,
    RawGraph,
    RawTable,
    TableSchema,
)
from egnas.data.read import node_columns, times
from egnas.data.read.database import schema as schemas
from egnas.data.read.database.keys import column_for, find_keys
from egnas.data.read.database.linking import link_tables, refer, without_repeated_keys
from egnas.data.read.database.of_edges import without_dates
from egnas.data.read.database.schema import Schema, no_table, table_named
from egnas.data.read.database.sources import Source, open_tables
from egnas.data.read.formats.header import Expected
from egnas.data.read.ids import exact_ids
from egnas.data.read.node_columns import NodeColumns
from egnas.data.read.table_sources import read_table
from egnas.data.summary import ColumnRole, listed
from egnas.data.table import INDEX, Table

EXAMPLES: Final = "examples"


def read_database(options: DataOptions, layout: Layout | None) -> RawGraph:
    raw = RawGraph("", np.zeros(0), np.zeros(0, np.int32), np.zeros(0, np.int32))
    keys = (options.id, options.label, *((layout.id, *layout.labels) if layout else ()))
    keys = tuple(key for key in keys if key is not None)
    source = open_tables(options.tables, options.examples, keys, options.encoding)
    given = (
        layout.tables if layout else options.schema and schemas.read_schema(Path(options.schema))
    )
    examples = _read_examples(source, options, keys)
    tables = _read_tables(source, given or None, raw.notes, layout is None)
    raw.name = Path(
        examples.name if options.examples is not None and examples else source.name
    ).name
    raw.notes += examples.notes if examples else ()
    if layout:
        assert layout.entity
        raw.layout, entity, schema = layout, layout.entity, layout.tables
        asked = _table_of_examples(examples, tables, entity)
        id_column = _id_column(examples, tables, entity, schema, options.id or layout.id)
        named = replace(options, id=id_column or asked.names[0])
        roles = node_columns.for_prediction(asked, named, layout)
        as_of = times.as_of(asked, (), options, layout, False)
    else:
        examples, tables = _without_ignored(examples, tables, options, raw.roles)
        entity, schema, roles, as_of = _understand(source, given or None, examples, tables, options)
        asked = _table_of_examples(examples, tables, entity)
        id_column = _id_column(examples, tables, entity, schema, options.id)
        if apart := [title for title in tables if title not in schema]:
            raw.notes.append(f"Left out, as no key joins them to {entity}: {listed(apart)}.")
    tables = without_repeated_keys({t: tables[t] for t in schema if t in tables}, schema, entity)
    if examples is None and len(asked) > len(tables[entity]):
        raw.notes.append(f"{len(asked) - len(tables[entity]):,} row(s) of {asked.name} repeat.")
    clock, faults = times.TimeReader(layout), raw.drift if layout else []
    linked = link_tables(tables, schema, clock, raw.notes, faults)
    rows = _entity_rows(linked[entity], asked, id_column, raw.notes, faults)
    if faults and not layout:
        raise InputError(f"{faults[0]}; write the keys alike, or --ignore the column")

    column = as_of.column if as_of else None
    labels = roles.labels_after(id_column, asked, column)
    role_of = roles.by_column(id_column, labels, column)
    own = tables.get(entity, linked[entity].columns)
    # The entity's own copy of the label is no feature either.
    hidden = {*(role_of if examples is None else map(own.named, labels)), INDEX}
    linked[entity].columns = linked[entity].columns.only(
        name for name in linked[entity].columns.names if name not in hidden
    )
    own = own.only(name for name in own.names if name not in (*hidden, schema[entity].key))
    raw.roles += [ColumnRole(n, EXAMPLES if examples else entity, r) for n, r in role_of.items()]
    raw.database = RawDatabase(linked, entity, rows)
    ids = exact_ids(asked, id_column, as_text(asked[id_column][:0])) if id_column else rows
    if as_of:
        raw.database.as_of, written = clock.of_examples(asked, as_of)
        raw.ids, raw.examples, node_of_row = ids, Keys(ids, written), np.arange(len(rows))
        if examples is None and column:
            # A row says what was known at its time, so others see it only from then on.
            linked[entity].times = known = np.full(len(own), np.nan)
            known[rows] = raw.database.as_of
    else:
        node_of_row = _lay_out(raw, asked, id_column, examples is None)
        raw.examples = Keys(ids[np.unique(node_of_row, return_index=True)[1]])
    has_row = np.flatnonzero(raw.database.rows < len(own))
    raw.tables = [Described("nodes", own.take(raw.database.rows[has_row]), has_row, entity, own)]
    if examples is not None:
        free = (name for name in asked.names if name not in (*role_of, INDEX))
        raw.tables.append(Described(EXAMPLES, asked.only(free), node_of_row))
    if layout is None:
        raw.tables = [without_dates(e, raw.roles) if as_of else e for e in raw.tables]
        raw.layout = Layout(
            id=id_column,
            labels=tuple(labels),
            split=tuple(roles.split),
            tables=schema,
            entity=entity,
            has_tables=True,
            is_timed=bool(as_of),
            as_of=column,
            clocks=clock.clocks,
        )
    raw.database.has_dates = clock.has_dates
    node_columns.supervise(raw, asked, node_of_row, roles, labels, options, layout is None)
    return raw


def _read_examples(source: Source, options: DataOptions, keys: tuple) -> Table | None:
    """They may be one of the tables, which then is not seen as data."""
    given = options.examples
    if given is None:
        return None
    is_name = isinstance(given, str | PathLike) and not Path(given).expanduser().exists()
    if title := is_name and table_named(Path(str(given)).name, source.readers):
        table = source.readers.pop(title)()
    else:
        expected = Expected(EXAMPLES, (*keys, options.as_of or None), exact=keys)
        table = read_table(given, expected, options.encoding)
    if not len(table):
        raise InputError(f"{table.name} has no rows of examples; save or export it again")
    return table


def _read_tables(
    source: Source, schema: Schema | None, notes: list[str], is_training: bool
) -> dict[str, Table]:
    titles = {title: title for title in source.readers}
    if schema:
        titles = {}
        for title, each in schema.items():
            if unknown := [target for target in each.references.values() if target not in schema]:
                raise no_table("the schema", unknown[0], f"which {quoted(title)} refers to", schema)
            if not each.ids_only:
                if not (found := table_named(title, source.readers)):
                    raise no_table(source.name, title, "which the schema names", source.readers)
                titles[title] = found
        if is_training and (apart := [t for t in source.readers if t not in titles.values()]):
            notes.append(f"Left out, as the schema does not name them: {listed(apart)}.")
    if not titles:
        raise InputError(f"{source.name} holds no table; give --tables a folder of CSV files")
    tables = {
        title: replace(source.readers[at](), ignorable=is_training) for title, at in titles.items()
    }
    notes += [note for table in tables.values() for note in table.notes]
    return tables


def _without_ignored(
    examples: Table | None, tables: dict[str, Table], options: DataOptions, roles: list[ColumnRole]
) -> tuple[Table | None, dict[str, Table]]:
    """Each name is a column's wherever it occurs, or is "table.column", or a table's."""
    everything = tables | ({"": examples} if examples else {})
    for key in map(str, options.ignore):
        places = []
        for title, table in everything.items():
            prefix = f"{title or EXAMPLES}."
            is_qualified = folded(key).startswith(folded(prefix)) and not table.named(key)
            if name := table.named(key[len(prefix) :] if is_qualified else key):
                places.append((title, name))
        for title, name in places:
            table = everything[title]
            everything[title] = table.only(each for each in table.names if each != name)
            roles.append(ColumnRole(name, title or EXAMPLES, "ignored"))
        if not places and everything.pop(table_named(key, tables) or key, None) is None:
            raise InputError(f"no table or column is called {quoted(key)} (--ignore)")
    return everything.pop("", None), everything


def _understand(
    source: Source,
    given: Schema | None,
    examples: Table | None,
    tables: dict[str, Table],
    options: DataOptions,
) -> tuple[str, Schema, NodeColumns, times.AsOf | None]:
    """The entity, the schema of what is joined to it, and the roles of the examples' columns."""
    declared, entity = dict(source.declared), table_named(options.entity or "", given or tables)
    if examples is None and not (entity or options.entity):
        entity = _only(
            [
                title
                for title, table in tables.items()
                if table.find(options.label)
                or (options.label is None and LABEL_NAMES & {*map(stem, table.names)})
            ],
            "the table with the --label",
        )
    if examples is None and entity not in tables:
        raise no_table(source.name, str(options.entity), "--entity", tables)
    asked = examples or tables[str(entity)]
    roles = node_columns.for_training(asked, options, [])
    if examples is None and roles.id:
        stated = declared.get(str(entity), TableSchema())
        declared[str(entity)] = stated.model_copy(update={"key": roles.id})
    taken = {*roles.taken, *([asked.find(options.as_of or None)] if examples is None else ())}

    def usable(title: str) -> Table:
        table = tables[title]
        hidden = {*map(table.named, map(str, taken))} if title == entity else ()
        return table.only(name for name in table.names if name not in hidden)

    schema = given or find_keys({title: usable(title) for title in tables}, declared, entity)
    if entity is None and options.entity:
        if not (entity := table_named(options.entity, schema)):
            raise no_table(source.name, options.entity, "--entity", schema)
    elif entity is None:
        fitting = (t for t in schema if _id_column(examples, tables, t, schema, None, False))
        entity = _only([*fitting], "the table whose key the examples hold")
    schema = _within(tables, {title: usable(title) for title in tables}, schema)
    schema = schemas.joined_to(entity, schema)
    if len(schema) == 1:
        key = schema[entity].key or "a key"
        raise InputError(
            f"no table refers to {quoted(entity)} by {quoted(key)}, and it refers to none; "
            "name the keys and references in a --schema"
        )
    free = [name for name in asked.names if name not in {*roles.taken, roles.id}]
    is_dated = any(each.time for each in schema.values())
    if not given:
        found = schemas.with_times(schema, {t: usable(t) for t in tables}, entity, options, False)
        is_dated = any(each.time for each in found.values())
    free = [name for name in free if is_dated or is_as_of_name(name)]
    as_of = times.as_of(asked, free, options, None, examples is not None)
    if not given:
        times.check_named(options, [*tables.values()])
        taken |= {as_of.column} if as_of and examples is None else set()
        dated = {title: usable(title) for title in tables}
        schema = schemas.with_times(schema, dated, entity, options, bool(as_of))
    elif options.event_time:
        raise InputError("the --schema names each table's time; leave out --event-time")
    return entity, schema, roles, as_of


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


def _table_of_examples(examples: Table | None, tables: dict[str, Table], entity: str) -> Table:
    if examples is None and entity not in tables:
        raise InputError(f"{quoted(entity)} has no table of its own; give --examples")
    table = tables[entity] if examples is None else examples
    if not len(table):
        raise InputError(f"{table.name} has no rows; save or export it again")
    return table


def _id_column(
    examples: Table | None,
    tables: dict[str, Table],
    entity: str,
    schema: Schema,
    named: str | int | None,
    is_needed: bool = True,
) -> str | None:
    key, own = schema[entity].key, tables.get(entity)
    keyed = own.only([own.require(key, "its key")]) if own is not None and key else None
    if examples is None:
        return keyed.names[0] if keyed is not None else None
    if keyed is None and own is not None:
        if not is_needed:
            return None
        raise InputError(f"{own.name} has no key for the examples to name; name one in a --schema")
    if (found := examples.find(named) or column_for(entity, keyed, examples)) or not is_needed:
        return found
    purpose = f"the key of {quoted(entity)}; name the column that holds it with --id"
    raise examples.lacks(named or key or entity, purpose)


def _entity_rows(
    entity: RawTable, asked: Table, id_column: str | None, notes: list[str], faults: list[str]
) -> np.ndarray:
    if id_column is None:
        return np.arange(len(asked), dtype=np.int32)
    rows = refer(entity, asked, id_column, notes, faults)
    if (rows < 0).any():
        place = asked.place(id_column, (rows < 0).argmax())
        raise InputError(f"{place}: the key is blank; fill it in, or delete the row")
    return rows


def _lay_out(raw: RawGraph, asked: Table, id_column: str | None, may_repeat: bool) -> np.ndarray:
    """Without times, the nodes are the entity's rows, the examples first, and what they share.

    It returns each example's node.
    """
    assert raw.database
    tables, title, rows = raw.database.tables, raw.database.entity, raw.database.rows
    entity, first = tables[title], np.sort(np.unique(rows, return_index=True)[1])
    if len(first) < len(rows) and not may_repeat:
        row = np.setdiff1d(np.arange(len(rows)), first)[0]
        raise InputError(
            f"{asked.place(str(id_column), row)}: the key {quoted(asked[str(id_column)][row])} "
            "repeats; keep one example of it, or give each its time with --as-of"
        )
    raw.database.rows = np.append(rows[first], np.setdiff1d(np.arange(len(entity)), rows))
    nodes = {title: np.argsort(raw.database.rows)}
    own = np.arange(len(entity)) if entity.ids is None else as_text(entity.ids).to_numpy(False)
    ids, pairs = [own[raw.database.rows].astype(object)], []
    for name, table in tables.items():
        references = [*table.references.values()]
        starts = [each.rows for each in references if each.target == title]
        starts += [np.arange(len(table.columns))] * (name == title)
        pairs += [(a, each) for a in starts for each in references if a is not each.rows]
    ends = [np.zeros((2, 0), int)]
    for start, (target, end) in pairs:
        if target not in nodes:
            names = as_text(tables[target].ids).to_pylist()
            nodes[target] = sum(map(len, ids)) + np.arange(len(names))
            ids.append(np.array([f"{target}:{name}" for name in names], object))
        both = (start >= 0) & (end >= 0)
        ends.append(np.stack([nodes[title][start[both]], nodes[target][end[both]]]))
    raw.ids, (raw.senders, raw.receivers) = np.concatenate(ids), np.hstack(ends).astype(np.int32)
    raw.unlisted = len(raw.ids) - len(entity)
    # What few rows share says more about them than what many do.
    raw.weights = np.bincount(raw.receivers)[raw.receivers] ** -0.5
    return nodes[title][rows]
