"""What the tables of a search for links have besides: maybe no nodes, and the edges' own split."""

from dataclasses import replace

import numpy as np

from egnas.core.errors import InputError
from egnas.core.pairs import pair_keys
from egnas.data.cells import (
    distinct,
    filled,
    is_missing_word,
    plain_spelling,
    quoted,
    spread,
)
from egnas.data.names import LABEL_NAMES, folded, stem
from egnas.data.numbers import read_numbers
from egnas.data.options import DataOptions
from egnas.data.raw import Layout, RawGraph
from egnas.data.read import time_columns, times
from egnas.data.read.edge_columns import EdgeColumns
from egnas.data.read.edges import holds_numbers
from egnas.data.read.supervision import choose_split_columns, read_parts
from egnas.data.summary import ColumnRole
from egnas.data.table import NODE, Table

EDGES = "edges"
COUNTS_EDGES = "follows the number of a node's edges"
# The rank correlation with the degree that such a column has, over at least so many nodes.
AGREEMENT, FEWEST_NODES = 0.95, 15
LINK_NAMES = {*LABEL_NAMES, "link", "linked", "exists", "isedge", "islink", "islinked"}


def sources_as_nodes(edges: Table, column: str) -> Table:
    """The targets that these lack are added later, unless they prove to be another kind of node."""
    spelt, codes = distinct(edges[column])
    text, merged = distinct(plain_spelling(spelt))
    # Each id's first row. The last place takes the blanks.
    first, codes = np.zeros(len(text) + 1, int), spread(merged, codes, -1)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    if not len(named := first[:-1][filled(text) & ~is_missing_word(text)]):
        raise InputError(f"{edges.name} has no rows of edges; save or export it again")
    own = edges.only([column]).take(named)
    originals = {NODE: own.originals[column]} if column in own.originals else {}
    name = f"the column {quoted(column)}"
    return replace(own, name=name, columns={NODE: own[column]}, originals=originals, notes=[])


def add_edge_roles(
    raw: RawGraph,
    edges: Table,
    roles: EdgeColumns,
    unused: list[str],
    options: DataOptions,
    layout: Layout | None,
) -> None:
    """Give `raw` the times and the split of these complete `edges`, and drop those of weight 0."""
    clock, split = times.TimeReader(layout, False, raw.drift), []
    if layout:
        column = layout.edge_time and edges.require(layout.edge_time, "the edges' time in training")
    else:
        split = choose_split_columns(edges, options, {*edges.names} - {*unused})
        free = [name for name in unused if name not in split]
        _check_for_non_edges(edges, free)
        column = time_columns.edge_time(EDGES, edges, free, options, must_be_sure=False)
    raw.edge_parts = read_parts(edges, split) if split else None
    if column:
        raw.edge_times = clock.of_rows(EDGES, edges, column, [])
        if blank := int(np.isnan(raw.edge_times).sum()):
            raw.notes.append(f"{blank:,} edge(s) have no time, and count as the earliest.")
    if roles.weight:
        raw.weights = (read_numbers(edges, roles.weight) != 0).astype(np.float32)
    found = {column: ("time", ""), roles.weight: ("weight", "0 is no edge; others count alike")}
    found |= dict.fromkeys(split, ("split", ""))
    raw.roles = [
        ColumnRole(e.name, EDGES, *found[e.name]) if e.table == EDGES and e.name in found else e
        for e in raw.roles
    ]
    raw.layout = raw.layout.model_copy(update={"edge_time": column, "clocks": clock.clocks})


def leave_out_degrees(raw: RawGraph) -> None:
    """Such a column still counts an edge that is hidden, and so gives it away."""
    if not raw.tables or not (nodes := raw.tables[0].table).names:
        return
    ends = np.column_stack([raw.senders, raw.receivers])
    keys = np.sort(pair_keys(ends))
    counted = *ends.T, ends.ravel(), keys[np.diff(keys, prepend=-1) > 0].view(np.int32)
    degrees = [np.bincount(each, minlength=len(raw.ids))[: len(nodes)] for each in counted]
    for name in nodes.names:
        values = _numbers(nodes, name)
        if values is not None and any(_rise_together(values, each) for each in degrees):
            raw.tables[0] = replace(raw.tables[0], table=raw.tables[0].table.without([name]))
            raw.roles.append(ColumnRole(name, "nodes", "unused", COUNTS_EDGES))
            raw.notes.append(
                f"The column {quoted(name)} {COUNTS_EDGES}, the held-out ones too, so it is left "
                "out. --keep-leaks keeps it."
            )


def _rise_together(values: np.ndarray, degrees: np.ndarray) -> bool:
    from scipy.stats import spearmanr

    rows = np.flatnonzero((degrees > 0) & np.isfinite(values))[:20_000]
    if len(rows) < FEWEST_NODES or np.ptp(values[rows]) == 0 or len(np.unique(degrees[rows])) < 3:
        return False
    return bool(abs(spearmanr(values[rows], degrees[rows]).statistic) >= AGREEMENT)


def _check_for_non_edges(edges: Table, free: list[str]) -> None:
    for name in (name for name in free if stem(name) in LINK_NAMES):
        values = {folded(each) for each in plain_spelling(distinct(edges[name])[0]).to_pylist()}
        for no, yes in (("0", "1"), ("false", "true"), ("no", "yes")):
            if values == {no, yes}:
                raise InputError(
                    f"{edges.place(name)} may say that some rows are no edges; pass --edge-filter "
                    f"{quoted(f'{name}={yes}')} to keep the others, or --ignore {quoted(name)}"
                )


def _numbers(nodes: Table, name: str) -> np.ndarray | None:
    try:
        return read_numbers(nodes, name) if holds_numbers(nodes[name]) else None
    except InputError:
        return None
