"""The tables of a folder, a workbook, a database file or a dictionary, each read when asked for."""

import sqlite3
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data import limits
from egnas.data.names import folded
from egnas.data.raw import TableSchema
from egnas.data.read.files import PACKED_SUFFIXES, TOO_LARGE, File
from egnas.data.read.formats import TABLE_READERS, workbook
from egnas.data.read.formats.header import Expected
from egnas.data.read.table_sources import read_table
from egnas.data.table import Table, plain_columns, table_from_frame, unique_names

TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".txt", ".parquet", ".xlsx", ".xls", ".ods")
NO_TABLES = ("readme", "license", "licence", "notes")
# A database file can then name no other file, and fetch no extension.
DUCKDB_SETTINGS: dict[str, Any] = dict.fromkeys(
    ("enable_external_access", "autoinstall_known_extensions", "autoload_known_extensions"), False
)


class Source(NamedTuple):
    name: str
    readers: dict[str, Callable[[], Table]]
    declared: Mapping[str, TableSchema] = {}


def open_tables(source: object, examples: object, keys: tuple[Any, ...], encoding: Any) -> Source:
    """The `examples` may lie among the tables, and are none of them."""
    if isinstance(source, Mapping):
        given = {str(name): each for name, each in source.items() if not _same(each, examples)}
        return Source("the tables", _readers(given, keys, encoding))
    if not isinstance(source, str | PathLike):
        kind = type(source).__name__
        raise InputError(f"tables must be a path or a dict of DataFrames, not {kind}")
    file = File(Path(source).expanduser(), encoding)
    with file.reading():
        if file.path.is_dir():
            return Source(str(file), _readers(_files_in(file.path, examples), keys, encoding))
        with file.path.open("rb") as stream:
            start = stream.read(16)
        limits.refuse_past(
            limits.MAX_FILE_BYTES, file.path.stat().st_size, "bytes", str(file), TOO_LARGE
        )
    if start.startswith(b"SQLite format 3"):
        return _sqlite(file)
    if start[8:12] == b"DUCK":
        return _duckdb(file)
    if TABLE_READERS.get(start[:4]) is workbook.read and file.path.suffix.lower() != ".zip":
        sheets = workbook.read_sheets(file, file.content(), Expected("tables", keys))
        return Source(str(file), sheets)
    raise InputError(
        f"{file} is no folder, workbook, SQLite file or DuckDB file; give --tables one of these"
    )


def _same(source: object, other: object) -> bool:
    if isinstance(source, str | PathLike) and isinstance(other, str | PathLike):
        return Path(source).expanduser().resolve() == Path(other).expanduser().resolve()
    return source is other


def _readers(sources: Mapping[str, Any], keys: tuple[Any, ...], encoding: Any) -> dict[str, Any]:
    return {
        name: partial(read_table, source, Expected(repr(name), keys, exact=keys), encoding)
        for name, source in sources.items()
    }


def _files_in(folder: Path, examples: object) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        is_table = any(path.rglob("*.parq*")) or File(path).suffix in TABLE_SUFFIXES
        title = title_of(path)
        if not is_table or path.name[0] in ".~" or folded(title) in NO_TABLES:
            continue
        if not _same(path, examples) and found.setdefault(title, path) != path:
            raise InputError(f"{found[title]} and {path} are both the table {title!r}; move one")
    return found


def title_of(path: Path) -> str:
    return Path(path.stem).stem if path.suffix.lower() in PACKED_SUFFIXES else path.stem


def _identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _declared(keys: list[str], references: list[tuple[list[str], str]]) -> TableSchema:
    """Keys of several columns are passed over."""
    single = {columns[0]: target for columns, target in references if len(columns) == 1}
    return TableSchema(key=keys[0] if len(keys) == 1 else None, references=single)


def _sqlite(file: File) -> Source:
    def rows(query: str, *values: str) -> list[Any]:
        address = f"{file.path.absolute().as_uri()}?mode=ro"
        with file.reading("SQLite file"), closing(sqlite3.connect(address, uri=True)) as opened:
            opened.execute("PRAGMA trusted_schema = OFF")
            return opened.execute(query, values).fetchall()

    def read(title: str) -> Table:
        import pandas as pd

        place = str(replace(file, part=f"table {title!r}"))
        names = [name for (name,) in rows("SELECT name FROM pragma_table_info(?)", title)]
        source = _identifier(title)
        limits.check_table_size(place, rows(f"SELECT count(*) FROM {source}")[0][0], len(names))
        values = rows(f"SELECT {', '.join(map(_identifier, names))} FROM {source}")
        table = table_from_frame(pd.DataFrame(values, columns=names, dtype=object), place)
        return replace(table, row_numbers=table.row_numbers + 1)

    # Views and virtual tables would run what the file says.
    titles = rows(
        "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0 "
        "AND name NOT LIKE 'sqlite!_%' ESCAPE '!' ORDER BY name"
    )
    declared = {}
    for (title,) in titles:
        keys = [key for (key,) in rows("SELECT name FROM pragma_table_info(?) WHERE pk", title)]
        single = 'SELECT "from", "table" FROM pragma_foreign_key_list(?) GROUP BY id '
        references = rows(single + "HAVING count(*) = 1", title)
        declared[title] = _declared(keys, [([column], target) for column, target in references])
    return Source(str(file), {title: partial(read, title) for title in declared}, declared)


def _duckdb(file: File) -> Source:
    import duckdb

    def result(query: str) -> pa.Table:
        with (
            file.reading("DuckDB file"),
            duckdb.connect(str(file.path.absolute()), True, DUCKDB_SETTINGS) as opened,
        ):
            return opened.sql(query).to_arrow_table()

    def rows(query: str) -> list[Any]:
        return [[*row.values()] for row in result(query).to_pylist()]

    def read(schema: str, title: str) -> Table:
        place = str(replace(file, part=f"table {title!r}"))
        query = f"SELECT * FROM {_identifier(schema)}.{_identifier(title)}"
        stored = result(query)
        names = unique_names(stored.column_names, place)
        columns = plain_columns(dict(zip(names, stored.columns, strict=True)))
        return Table(place, columns, np.arange(1, len(stored) + 1, dtype=np.int32))

    readers: dict[str, Callable[[], Table]] = {}
    listing = "SELECT schema_name, table_name, estimated_size, column_count FROM duckdb_tables()"
    for schema, title, *size in rows(f"{listing} ORDER BY table_name"):
        if title in readers:
            raise InputError(f"{file} has two tables called {title!r}; rename one")
        limits.check_table_size(f"{file}, table {title!r}", *size)
        readers[title] = partial(read, schema, title)
    constraints = rows(
        "SELECT table_name, constraint_type, constraint_column_names, referenced_table "
        "FROM duckdb_constraints()"
    )
    declared = {}
    for title in readers:
        own = [each[1:] for each in constraints if each[0] == title]
        keys = [name for kind, columns, _ in own if kind == "PRIMARY KEY" for name in columns]
        references = [(columns, target) for kind, columns, target in own if kind == "FOREIGN KEY"]
        declared[title] = _declared(keys, references)
    return Source(str(file), readers, declared)
