"""From the tables as they were read to what the search for aggregates needs."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from egnas.core.errors import InputError
from egnas.data.features.columns import LEFT_OUT
from egnas.data.features.edge_leaks import EdgeLeaks
from egnas.data.raw import RawGraph
from egnas.data.relations.columns import OVERWRITTEN, Column, fit_table
from egnas.data.relations.database import Database


class Search(NamedTuple):
    """All that the search for aggregates may know, but for the training labels."""

    raw: RawGraph
    database: Database
    # For each of the database's examples.
    is_unlabelled: np.ndarray
    keeps_leaks: bool


def prepare_search(
    raw: RawGraph, leaks: EdgeLeaks, unlabelled: np.ndarray, keeps_leaks: bool
) -> Search | None:
    """Adds each column's role to `raw`. None where the edges have no column of any use."""
    layout, known = raw.layout, leaks.removed_from(raw).database
    if known is None:
        return None
    edges = next((title for title, table in known.tables.items() if table.ends), None)
    columns = {edges: fit_table(edges, raw, ())} if edges else {}
    if edges and not layout.is_timed:
        own = layout.tables[edges]
        if not (columns[edges].keys() - {layout.weight} or own.time or len(own.references) > 2):
            return None
    left_out = {each.name for each in raw.roles if each.detail in LEFT_OUT}
    for title in (title for title in layout.tables if title != edges):
        columns[title] = fit_table(title, raw, left_out if title == layout.entity else ())
    database = Database(known, columns)
    if layout.is_timed:
        raw.notes += _doubts(raw, columns)
        seen = database.has_rows(np.s_[:])
        if seen and not any(each.any() for each in seen.values()):
            raise InputError(
                f"no row of {' or '.join(seen)} names an example before its time; write the ids "
                "alike, and check --as-of and --event-time"
            )
    return Search(raw, database, unlabelled[: len(database.rows)], keeps_leaks)


def _doubts(raw: RawGraph, columns: Mapping[str, dict[str, Column]]) -> Iterator[str]:
    """Where the future may lie that no time can keep out."""
    assert raw.database
    tables, remedy = raw.database.tables.items(), "pass --ignore with that column or table"
    if undated := [t for t, e in tables if e.times is None and (columns[t] or e.references)]:
        yield (
            f"Every example sees all of these tables, as they have no time: {', '.join(undated)}. "
            f"If one holds what was learnt later, such as a total, {remedy}."
        )
    if following := [title for title, table in tables if table.follows]:
        yield (
            f"These tables have no time of their own, and take that of a row that they refer to: "
            f"{', '.join(following)}. If a row can come later than that one, {remedy}."
        )
    if changed := dict.fromkeys(each.table for each in raw.roles if each.detail == OVERWRITTEN):
        yield (
            f"Rows of {', '.join(changed)} were changed after the examples' time. If a column "
            "holds what was learnt later, such as a total or a status, pass --ignore with it."
        )
