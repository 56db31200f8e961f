"""Finds columns that count or sum all of a row's history, the examples' future included."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

import numpy as np

from egnas.core.errors import InputError
from egnas.data.numbers import read_numbers
from egnas.data.raw import RawDatabase
from egnas.data.read.edges import holds_numbers
from egnas.data.table import Table

# A total may be a little out of date, and few rows can agree by chance.
AGREEING, FEWEST_ROWS, MOST_COLUMNS = 0.8, 20, 30


def running_totals(database: RawDatabase) -> Iterator[tuple[str, str, str]]:
    """Each as its table, its column, and the table that it sums."""
    assert database.as_of is not None
    for title, table in database.tables.items():
        if table.times is None or not (is_late := table.times >= database.as_of.min()).any():
            continue
        for target, rows in table.references.values():
            parent = database.tables[target].columns
            if not (own := dict(_numbers(parent))):
                continue
            named = (rows >= 0) & (rows < len(parent))
            changing = np.unique(rows[named & is_late])
            for _, values in (("", np.ones(len(rows))), *_numbers(table.columns)):
                totals = np.bincount(rows[named], np.nan_to_num(values[named]), len(parent))[
                    changing
                ]
                if len(changing) >= FEWEST_ROWS and len(np.unique(totals)) > 2:
                    for name, stated in own.items():
                        if np.isclose(stated[changing], totals, 1e-3, 0.01).mean() >= AGREEING:
                            yield target, name, title


def _numbers(table: Table) -> Iterator[tuple[str, np.ndarray]]:
    for name in islice((n for n in table.names if holds_numbers(table[n])), MOST_COLUMNS):
        with suppress(InputError):
            yield name, read_numbers(table, name)
