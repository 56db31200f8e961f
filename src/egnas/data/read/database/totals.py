"""Finds columns that count or sum all of a row's history, the examples' future included."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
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
    numbers = cache(lambda title: dict(_numbers(database.tables[title].columns)))
    for title, table in database.tables.items():
        if table.times is None:
            continue
        is_late = table.times >= database.as_of.min()
        for column, (target, rows) in table.references.items():
            size = len(database.tables[target].columns)
            named = (rows >= 0) & (rows < size)
            changing = np.flatnonzero(np.bincount(rows[named & is_late]))
            # Rows that take their time from a row are no later than it.
            if column == table.follows or len(changing) < FEWEST_ROWS or not numbers(target):
                continue
            for values in (np.ones(len(rows)), *numbers(title).values()):
                totals = np.bincount(rows[named], np.nan_to_num(values[named]), size)[changing]
                for name, stated in numbers(target).items() if len(np.unique(totals)) > 2 else ():
                    if np.isclose(stated[changing], totals, 1e-3, 0.01).mean() >= AGREEING:
                        yield target, name, title


def _numbers(table: Table) -> Iterator[tuple[str, np.ndarray]]:
    for name in islice((n for n in table.names if holds_numbers(table[n])), MOST_COLUMNS):
        with suppress(InputError):
            yield name, read_numbers(table, name)
