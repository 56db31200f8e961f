"""Examples about the rows of one of several tables. `layout` is given when predicting."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from egnas.core.errors import InputError
from egnas.data.cells import as_text, quoted
from egnas.data.options import DataOptions
from egnas.data.raw import (
    Described,
    Keys,
    Layout,
    RawDatabase,
    RawGraph,
    RawTable,
)
from egnas.data.read import node_columns, time_columns, times
from egnas.data.read.database import schema as schemas
from egnas.data.read.database.keys import column_for
from egnas.data.read.database.linking import link_tables, refer, without_repeated_keys
from egnas.data.read.database.of_edges import without_dates
from egnas.data.read.database.schema import Schema, no_table, table_named
from egnas.data.read.database.shared_rows import lay_out
from egnas.data.read.database.sources import Source, open_tables
from egnas.data.read.database.totals import running_totals
from egnas.data.read.database.understanding import EXAMPLES, key_of, understand, without_ignored
from egnas.data.read.formats.header import Expected
from egnas.data.read.ids import exact_ids
from egnas.data.read.table_sources import read_table
from egnas.data.summary import ColumnRole, listed
from egnas.data.table import INDEX, Table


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
    raw.name = Path(examples.name if examples else source.name).name
    raw.notes += examples.notes if examples else ()
    if layout:
        assert layout.entity
        raw.layout, entity, schema = layout, layout.entity, layout.tables
        raw.sources = {"tables": tables, "examples": examples} if layout.keeps_tables else {}
        asked = _table_of_examples(examples, tables, entity)
        id_column = _id_column(examples, tables, entity, schema, options.id or layout.id)
        named = replace(options, id=id_column or asked.names[0])
        roles = node_columns.for_prediction(asked, named, layout)
        as_of = time_columns.as_of(asked, (), options, layout, False)
    else:
        examples, tables = without_ignored(examples, tables, options, raw.roles)
        entity, schema, roles, as_of = understand(source, given or None, examples, tables, options)
        asked = _table_of_examples(examples, tables, entity)
        id_column = _id_column(examples, tables, entity, schema, options.id)
        if apart := [title for title in tables if title not in schema]:
            raw.notes.append(
                f"Left out, as they are empty or no key joins them to {entity}: {listed(apart)}."
            )
    tables = without_repeated_keys({t: tables[t] for t in schema if t in tables}, schema, entity)
    if examples is None and len(asked) > len(tables[entity]):
        raw.notes.append(f"{len(asked) - len(tables[entity]):,} row(s) of {asked.name} repeat.")
    clock, faults = times.TimeReader(layout, bool(as_of), raw.drift), raw.drift if layout else []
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
    linked[entity].columns = linked[entity].columns.without(hidden)
    own = own.without((*hidden, schema[entity].key))
    raw.roles += [ColumnRole(n, EXAMPLES if examples else entity, r) for n, r in role_of.items()]
    raw.database = RawDatabase(linked, entity, rows)
    ids = exact_ids(asked, id_column, as_text(asked[id_column][:0])) if id_column else rows
    if as_of:
        raw.database.as_of, written = clock.of_examples(asked, as_of)
        raw.ids, raw.examples, node_of_row = ids, Keys(ids, written), np.arange(len(rows))
    else:
        node_of_row = lay_out(raw, asked, id_column, examples is None)
        raw.examples = Keys(ids[np.unique(node_of_row, return_index=True)[1]])
    has_row = np.flatnonzero(raw.database.rows < len(own))
    raw.tables = [Described("nodes", own.take(raw.database.rows[has_row]), has_row, entity, own)]
    if examples is not None:
        free = (name for name in asked.names if name not in (*role_of, INDEX))
        raw.tables.append(Described(EXAMPLES, asked.only(free), node_of_row))
    if layout is None:
        raw.tables = [without_dates(e, raw.roles) if as_of else e for e in raw.tables]
        if as_of and not options.keep_leaks:
            _leave_out_totals(raw)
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


def _leave_out_totals(raw: RawGraph) -> None:
    assert raw.database
    for (title, column), summed in {e[:2]: e[2] for e in running_totals(raw.database)}.items():
        linked = raw.database.tables[title]
        linked.columns = linked.columns.without([column])
        if title == raw.database.entity:
            raw.tables[0] = replace(raw.tables[0], table=raw.tables[0].table.without([column]))
        raw.roles.append(ColumnRole(column, title, "unused", "a total of later rows too"))
        raw.notes.append(
            f"The column {quoted(column)} of {title} adds up {summed}, later rows too, so it is "
            "left out. --keep-leaks keeps it."
        )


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
) -> str | None:
    key, own = key_of(entity, tables, schema), tables.get(entity)
    if examples is None:
        return None if key is None else key.names[0]
    if key is None and own is not None:
        raise InputError(f"{own.name} has no key for the examples to name; name one in a --schema")
    if found := examples.find(named) or column_for(entity, key, examples):
        return found
    purpose = f"the key of {quoted(entity)}; name the column that holds it with --id"
    raise examples.lacks(named or schema[entity].key or entity, purpose)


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
