"""The pairs that a model for links is asked about."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data.cells import TEXT, as_text, filled, is_list, quoted
from egnas.data.names import ENDPOINT_NAMES
from egnas.data.options import DataOptions
from egnas.data.raw import Keys, RawGraph
from egnas.data.read.formats.header import Expected
from egnas.data.read.ids import NodeIndex, exact_ids, near_miss
from egnas.data.read.kinds import are_turned, with_kind
from egnas.data.read.roles import IdCandidates, choose_endpoints
from egnas.data.read.table_sources import read_table
from egnas.data.table import Table


def read_pairs(source: object, raw: RawGraph, encoding: str | None) -> tuple[np.ndarray, Keys]:
    """Each row's two nodes, and its ids as they were given."""
    ids, kind = pa.array(map(str, raw.ids.tolist()), TEXT), raw.layout.other_kind
    nodes = IdCandidates(Table(raw.name, {"id": ids}, np.arange(len(ids))), "id", ())
    if isinstance(source, list | np.ndarray):
        import pandas as pd

        source = pd.DataFrame(source).rename(columns=dict(enumerate(ENDPOINT_NAMES[0])))
    expected = Expected("pairs", raw.layout.endpoints or (), nodes.has_id)
    table = read_table(source, expected, encoding)
    if not len(table):
        raise InputError(f"{table.name} has no rows of pairs; save or export it again")
    # NetworkX may name a node by a tuple.
    tuples = {
        n: pa.array(map(str, e), TEXT) for n, e in table.originals.items() if is_list(table[n])
    }
    table = replace(table, columns=table.columns | tuples)
    columns = _endpoints(table, nodes, raw.layout.endpoints)
    keys = [exact_ids(table, column, ids[:0]) for column in columns]
    named = replace(table, columns=with_kind(table, columns[kind[0]], kind[1])) if kind else table
    index = NodeIndex(ids)
    ends = np.column_stack([index.find_cells(named[column]) for column in columns])
    if (ends < 0).any():
        row, end = np.argwhere(ends < 0)[0]
        place, cell = table.place(columns[end], row), as_text(table[columns[end]][row : row + 1])
        if not filled(cell)[0]:
            raise InputError(f"{place}: the id is blank; fill it in, or delete the row")
        more, is_listed = (ends < 0).any(axis=1).sum() - 1, not kind or kind[0] != end
        raise InputError(
            f"{place}: {quoted(cell[0])} is no node of the graph"
            + f", and {more:,} more row(s) name none" * bool(more)
            + (
                "; list a node that has no edge yet in --nodes."
                if is_listed
                else "; it needs an edge."
            )
            + near_miss(index, as_text(named[columns[end]][row : row + 1]))
        )
    return ends.astype(np.int32), Keys(keys[0], targets=keys[1])


def _endpoints(
    table: Table, nodes: IdCandidates, trained: tuple[str, str] | None
) -> tuple[str, str]:
    """The names of the edges' columns are a hint; a table of pairs may have others."""
    hint = trained if table.has_header else None
    if hint and all(map(table.named, hint)):
        return str(table.named(hint[0])), str(table.named(hint[1]))
    try:
        columns = choose_endpoints(table, nodes, DataOptions(), ())
    except InputError as error:
        remedy = "call the two columns of the pairs 'source' and 'target'"
        raise InputError(f"{str(error).rpartition('; ')[0]}; {remedy}") from None
    return (columns[1], columns[0]) if hint and are_turned(columns, hint) else columns
