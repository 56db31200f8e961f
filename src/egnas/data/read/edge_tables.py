"""Tables that hold edges in another shape than one to a row."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from egnas.data.cells import TEXT, as_text, filled, is_list, is_text, matches, sample, split_lists
from egnas.data.names import ENDPOINT_NAMES, stem
from egnas.data.numbers import is_number, read_numbers
from egnas.data.read.formats.matrix_market import edges_of
from egnas.data.read.formats.network import DIRECTION, SOURCE, TARGET
from egnas.data.read.roles import IdCandidates
from egnas.data.table import Table

# A smaller square could as well be a few edges with a few columns.
SMALLEST_MATRIX = 5
CYTOSCAPE_EDGE = r"^(?P<source>.+?) \((?:[^()]*)\) (?P<target>.+)$"


def of_neo4j(table: Table, edges: bool) -> Table:
    """APOC exports nodes and edges in one file, whose rows fill different columns."""
    if not {"_id", "_start", "_end"} <= {*table.names}:
        return table
    table = table.take(np.flatnonzero(filled(table["_start"]) == edges))
    ends = ("_start", "_end") if edges else ()
    kept = (name for name in table.names if name not in ("_start", "_end"))
    # A column that only edges fill is blank here, and so is one that no node has a value in yet.
    return table.only([*ends, *(n for n in kept if not edges or filled(table[n]).any())])


def one_edge_a_row(table: Table, ids: IdCandidates) -> Table:
    table = _from_matrix(of_neo4j(table, edges=True), ids) or of_neo4j(table, edges=True)
    stems = {*map(stem, table.names)}
    name = table.named("shared name") or table.named("name")
    if name and not any(stems >= {*pair} for pair in ENDPOINT_NAMES):
        ends = pc.extract_regex(as_text(table[name]), CYTOSCAPE_EDGE)
        if len(table) and not ends.null_count:
            columns = {SOURCE: ends.field("source"), TARGET: ends.field("target"), **table.columns}
            return replace(table, columns=columns)
    for name in table.names[:SMALLEST_MATRIX]:
        table = _with_lists_spread(table, name, ids)
    return table


def _from_matrix(table: Table, ids: IdCandidates) -> Table | None:
    """A square of numbers, with the nodes' ids above it, beside it, both or neither."""
    width, height = len(table.names), len(table) + table.has_header
    if width < SMALLEST_MATRIX or height - width not in (-1, 0, 1):
        return None
    first, *others = (as_text(cells) for cells in table.columns.values())
    top = pa.array(
        table.names if table.has_header else [c[0].as_py() for c in (first, *others)], TEXT
    )
    side = first if table.has_header else first[1:]
    if height == width and len(top[1:].unique()) == width - 1 and {*top[1:]} == {*side}:
        senders, receivers = side, top[1:]
    elif height != width and len((names := top if height > width else first).unique()) == len(
        names
    ):
        senders = receivers = names
    elif height == width == len(ids.nodes) and not table.has_header:
        own = ids.given or next(iter(ids.named), None)
        senders = receivers = as_text(ids.nodes[own] if own else pa.array(range(width)))
    else:
        return None
    body = table.take(np.arange(len(table) - len(senders), len(table))).only(
        table.names[-len(senders) :]
    )
    if not is_number(
        pa.concat_arrays([as_text(c[:2]) for c in body.columns.values()]).drop_null()
    ).all():
        return None
    if len(ids.nodes) and ids.best_share(receivers.drop_null()) < 0.5:
        return None
    matrix = sparse.coo_array(np.nan_to_num([read_numbers(body, name) for name in body.names]).T)
    edges = edges_of(matrix, senders, table.name)
    return replace(edges, columns={**edges.columns, TARGET: receivers.take(matrix.col)})


def _with_lists_spread(table: Table, column: str, ids: IdCandidates) -> Table:
    """A row for each neighbour, where cells list several."""
    cells = table[column]
    if not is_list(cells):
        shown = sample(cells).drop_null() if is_text(cells) else pa.array([], TEXT)
        shown = shown.filter(matches(shown, r"[\[{(].*|.*[;|, ].*"))
        if not len(shown) or not len(ids.nodes) or ids.best_share(shown.unique()) > 0:
            return table
        # A decimal comma parts a weight into what may look like two ids.
        is_end = table.names.index(column) < 2 and len(table.names) == 2
        if not is_end and is_number(shown).all():
            return table
        # A name of several words, or 1,001, may be one node that the node table lacks.
        listed = split_lists(shown)[1].drop_null()
        has_thousands = (
            matches(shown, "[0-9]{1,3}(,[0-9]{3})+").all() and len(shown) < len(cells) / 4
        )
        if has_thousands or ids.best_share(listed.unique()) <= 0.5:
            return table
    rows, members = split_lists(as_text(cells))
    if ids.best_share(sample(members).unique().drop_null()) < 0.5:
        return table
    spread = table.take(rows)
    spread.notes.append(f"{table.place(column)} lists several neighbours in a cell.")
    return replace(spread, columns={**spread.columns, column: members})


def direction_column(table: Table) -> str | None:
    """Gephi's tables say of each edge whether it has a direction."""
    name = table.named(DIRECTION) or table.named("type")
    says = (
        name
        and len(table)
        and matches(as_text(sample(table[name])), "(?i:(un)?directed|mutual)").all()
    )
    return name if says else None
