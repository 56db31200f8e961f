"""A database with some of its rows or values changed, to see what a model makes of them."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np
from scipy import sparse

from egnas.core.graph import Graph
from egnas.core.neighbourhood import without_edges
from egnas.data.features.encoders import Category
from egnas.data.relations.database import Database, Rows, index_of, taken

# A category with more values is no type.
MOST_TYPES = 12
# How databases export a blank, in lower case.
NULL = "\\n"


def edge_types(database: Database) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each with its table, its name, and whether each row is of it."""
    for title, table in database.tables.items():
        for name, (encoder, codes) in table.columns.items():
            has_types = table.references and title != database.entity
            if has_types and isinstance(encoder, Category) and encoder.width <= MOST_TYPES:
                for code, value in enumerate(encoder.values):
                    is_one = taken(codes, np.arange(table.size), np.nan) == code
                    yield title, f"{name} = {'(blank)' if value == NULL else value}", is_one


def without_rows(
    graph: Graph, database: Database, title: str, gone: np.ndarray
) -> tuple[Graph, Database]:
    """Those rows refer to nothing, and nothing to them. The graph loses its edges among them."""
    tables = {}
    for name, table in database.tables.items():
        references, indexes = dict(table.references), dict(table.indexes)
        for column, (target, rows) in table.references.items():
            if title in (name, target):
                is_cut = gone[: len(rows)] if name == title else taken(gone, rows, False)
                references[column] = references[column]._replace(rows=np.where(is_cut, -1, rows))
                indexes[column] = index_of(references[column].rows, database.tables[target].size)
        tables[name] = replace(table, references=references, indexes=indexes)
    if (edges := database.tables[title]).ends and graph.edges:
        ends = np.array([edges.references[end].rows for end in edges.ends])
        keys = np.sort(ends, axis=0).astype(np.int64).T @ [1 << 32, 1]
        is_last = gone & (ends >= 0).all(axis=0) & ~np.isin(keys, keys[~gone])
        graph = without_edges(graph, ends[:, is_last])
    return graph, _with_tables(database, tables)


def shuffled(database: Database, title: str, name: str) -> Database:
    table = database.tables[title]
    values = table.columns[name].values
    order = np.random.default_rng(0).permutation(values.shape[0])
    columns = table.columns | {name: table.columns[name]._replace(values=values[order])}
    return _with_tables(database, database.tables | {title: replace(table, columns=columns)})


def with_value_of(database: Database, name: str, rows: np.ndarray, donor: int | None) -> Database:
    """These rows of the entity take the donor's value in a column. Without a donor, a blank."""
    table = database.tables[database.entity]
    column = table.columns[name]
    if sparse.issparse(values := column.values):
        order = np.arange(values.shape[0])
        padded = sparse.vstack([values, sparse.csr_array((1, values.shape[1]))], "csr")
    else:
        order = np.arange(len(values))
        padded = np.append(values, getattr(column.encoder, "centre", np.nan))
    order[rows[rows < len(order)]] = len(order) if donor is None else min(donor, len(order))
    values = padded[order].tocsc() if sparse.issparse(values) else padded[order]
    changed = replace(table, columns=table.columns | {name: column._replace(values=values)})
    return _with_tables(database, database.tables | {database.entity: changed})


def _with_tables(database: Database, tables: dict[str, Rows]) -> Database:
    changed = copy(database)
    changed.tables = tables
    return changed
