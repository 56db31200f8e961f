"""The pairs that a model for links is asked about."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data.cells import TEXT, as_text, filled, quoted
from egnas.data.options import DataOptions
from egnas.data.raw import Keys, RawGraph
from egnas.data.read.formats.header import Expected
from egnas.data.read.ids import NodeIndex, exact_ids, near_miss
from egnas.data.read.kinds import with_kind
from egnas.data.read.roles import IdCandidates, choose_endpoints
from egnas.data.read.table_sources import read_table
from egnas.data.table import Table


def read_pairs(source: object, raw: RawGraph, options: DataOptions) -> tuple[np.ndarray, Keys]:
    """Each row's two nodes, and its ids as they were given."""
    ids = pa.array(map(str, raw.ids.tolist()), TEXT)
    nodes = IdCandidates(Table(raw.name, {"id": ids}, np.arange(len(ids))), "id", ())
    trained, kind = raw.layout.endpoints or (None, None), raw.layout.other_kind
    expected = Expected("pairs", (*trained, options.source, options.target), nodes.has_id)
    table = replace(read_table(source, expected, options.encoding), ignorable=False)
    raw.notes += table.notes
    # The names of the edges' columns are a hint; a table of pairs may have others.
    hints = (options.source, options.target), *[trained] * table.has_header
    names = next((each for each in hints if all(map(table.find, each))), (None, None))
    if not len(table):
        raise InputError(f"{table.name} has no rows of pairs; save or export it again")
    columns = choose_endpoints(table, nodes, DataOptions(source=names[0], target=names[1]), ())
    keys = [exact_ids(table, column, ids[:0]) for column in columns]
    named = replace(table, columns=with_kind(table, columns[kind[0]], kind[1])) if kind else table
    index = NodeIndex(ids)
    ends = np.column_stack([index.find_cells(named[column]) for column in columns])
    if (ends < 0).any():
        row, end = np.argwhere(ends < 0)[0]
        place, cell = table.place(columns[end], row), as_text(table[columns[end]][row : row + 1])
        if not filled(cell)[0]:
            raise InputError(f"{place}: the id is blank; fill it in, or delete the row")
        more = (ends < 0).any(axis=1).sum() - 1
        raise InputError(
            f"{place}: {quoted(cell[0])} is no node of the graph"
            + f", and {more:,} more row(s) name none" * bool(more)
            + "; list a node that has no edge yet in --nodes."
            + near_miss(index, cell)
        )
    return ends.astype(np.int32), Keys(keys[0], targets=keys[1])
