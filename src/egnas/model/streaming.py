"""Scoring molecules a part at a time, on every core."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from egnas.backends.plugins import ADDITIONS
from egnas.core.devices import resolved
from egnas.core.errors import InputError
from egnas.data import DataOptions, Encoding
from egnas.data.cells import as_integers
from egnas.data.raw import Keys, Layout
from egnas.data.read.chosen import ExampleIndex
from egnas.data.read.graphs.molecules import expected_of, id_of, smiles_column, unreadable
from egnas.data.read.ids import exact_ids
from egnas.data.read.parts import table_parts
from egnas.data.read.table_sources import read_table
from egnas.data.summary import SHOWN_NAMES, without_control_codes
from egnas.data.table import Table
from egnas.executors.machine import default_workers
from egnas.executors.pool import in_processes

PART = 1000
# It takes the options and where to put notes, and gives the predictions.
Score = Callable[[dict[str, Any], Callable[[str], None]], pd.DataFrame]


def scored_molecules(
    score: Score,
    encoding: Encoding,
    data: DataOptions,
    options: dict[str, Any],
    note: Callable[[str], None],
    tell: Callable[[str], None],
) -> Iterator[pd.DataFrame]:
    layout, has_columns = encoding.layout, bool(encoding.columns)
    tables = table_parts(data.molecules, expected_of(data, layout), data.encoding)
    # Another process would lack the user's operators, and would crowd the GPU.
    is_alone = ADDITIONS or resolved(options.get("device")) != "cpu"
    workers = 1 if is_alone else default_workers("cpu")
    parts = ({**options, **own} for own in _parts(tables, data, layout, has_columns))
    done, blank, first, noted = 0, 0, list[Any](), set[str]()
    for table, rows, own, notes in in_processes(partial(_scored, score), parts, workers):
        for line in (each for each in notes if each not in noted):
            noted.add(line)
            note(line)
        if own["is_sample"]:
            continue
        if own["id"] is None:
            table["id"] += done
        lacking = np.flatnonzero(table.iloc[:, -1].isna())
        texts = table["smiles"].iloc[lacking].fillna("")
        first = [*first, *zip(rows[lacking], texts, strict=True)][:SHOWN_NAMES]
        done, blank = done + len(table), blank + len(lacking)
        tell(f"{done:,} molecules scored")
        yield table
    if blank and not options.get("quiet"):
        note(f"Note: {without_control_codes(unreadable(blank, first))}")


def with_chosen_molecules(
    data: DataOptions, layout: Layout, chosen: Any
) -> tuple[DataOptions, np.ndarray]:
    """So that no other molecule is read. With their ids, which may be their rows' numbers."""
    table = read_table(data.molecules, expected_of(data, layout), data.encoding)
    if not len(table):
        raise InputError(f"{table.name} has no rows of molecules; save or export it again")
    smiles = smiles_column(table, data, layout)
    name = id_of(table, data, layout, smiles)
    ids = exact_ids(table, name) if name else np.arange(len(table))
    rows = np.unique(ExampleIndex(Keys(ids)).rows(chosen, layout, data.encoding))
    taken: Any = table.take(rows)
    return replace(data, molecules=taken, smiles=smiles), ids[rows]


def _parts(
    tables: Iterator[Table], data: DataOptions, layout: Layout, has_columns: bool
) -> Iterator[dict[str, Any]]:
    """The options of each. The first table settles the columns, and whether they have drifted."""
    roles: dict[str, Any] = {}
    for table in tables:
        if is_first := not roles:
            smiles = smiles_column(table, data, layout)
            roles = {"smiles": smiles, "id": id_of(table, data, layout, smiles)}
        if (name := roles["id"]) and not table.typed:
            # Once for all parts, or some would have numbers and others text.
            ids = {
                name: table[name] if as_integers(table[name]) is None else table[name].cast("int64")
            }
            table = replace(table, columns=table.columns | ids, typed=True)
        rows = np.arange(len(table))
        if is_first and has_columns and len(rows) > PART:
            # In a sorted file, one part may be unlike the whole.
            yield {
                **roles,
                "molecules": table.take(rows[:: 4 * len(rows) // PART]),
                "is_sample": True,
            }
            roles |= {"anyway": True, "quiet": True}
        for part in np.split(rows, range(PART, len(rows), PART)):
            yield {**roles, "molecules": table.take(part), "is_sample": False}


def _scored(score: Score, options: dict[str, Any]) -> tuple[Any, ...]:
    own, notes = {"is_sample": options.pop("is_sample"), "id": options["id"]}, list[str]()
    return score(options, notes.append), options["molecules"].row_numbers, own, notes
