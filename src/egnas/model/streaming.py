"""Scoring molecules a part at a time, on every core."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from egnas.backends.plugins import ADDITIONS
from egnas.core.devices import resolved
from egnas.data import DataOptions
from egnas.data.raw import Layout
from egnas.data.read.graphs.molecules import expected_of, id_of, smiles_column, unreadable
from egnas.data.read.parts import table_parts
from egnas.data.summary import SHOWN_NAMES, without_control_codes
from egnas.data.table import Table
from egnas.executors.machine import default_workers
from egnas.executors.pool import in_processes

PART = 1000
# It takes the options and where to put notes, and gives the predictions.
Score = Callable[[dict[str, Any], Callable[[str], None]], pd.DataFrame]


def scored_molecules(
    score: Score,
    layout: Layout,
    data: DataOptions,
    options: dict[str, Any],
    note: Callable[[str], None],
    tell: Callable[[str], None],
) -> Iterator[pd.DataFrame]:
    parts = table_parts(data.molecules, expected_of(data, layout), data.encoding, PART)
    # Another process would lack the user's operators, and would crowd the GPU.
    is_alone = ADDITIONS or resolved(options.get("device")) != "cpu"
    workers = 1 if is_alone else default_workers("cpu")
    work = partial(_scored, score, {**options, "molecules": None})
    done, blank, first, noted = 0, 0, list[Any](), set[str]()
    for table, rows, is_numbered, notes in in_processes(work, _roles(parts, data, layout), workers):
        for line in (each for each in notes if each not in noted):
            noted.add(line)
            note(line)
        if is_numbered:
            table["id"] += done
        lacking = np.flatnonzero(table.iloc[:, -1].isna())
        texts = table["smiles"].iloc[lacking].fillna("")
        first = [*first, *zip(rows[lacking], texts, strict=True)][:SHOWN_NAMES]
        done, blank = done + len(table), blank + len(lacking)
        tell(f"{done:,} molecules scored")
        yield table
    if blank and not options.get("quiet"):
        note(f"Note: {without_control_codes(unreadable(blank, first))}")


def _roles(parts: Iterator[Table], data: DataOptions, layout: Layout) -> Iterator[Any]:
    """The first part settles the columns for all."""
    roles: dict[str, Any] = {}
    for table in parts:
        if not roles:
            smiles = smiles_column(table, data, layout)
            roles = {"smiles": smiles, "id": id_of(table, data, layout, smiles)}
        yield table, roles


def _scored(score: Score, options: dict[str, Any], part: Any) -> tuple[Any, ...]:
    (table, roles), notes = part, list[str]()
    scored = score({**options, **roles, "molecules": table}, notes.append)
    return scored, table.row_numbers, roles["id"] is None, notes
