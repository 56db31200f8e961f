"""From the rows of an edge table to numbered endpoints and weights."""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.data.cells import (
    TEXT,
    Cells,
    as_text,
    distinct,
    filled,
    is_missing_word,
    plain_spelling,
    positions_in,
    quoted,
    sample,
    spread,
    without_missing_words,
)
from egnas.data.names import folded
from egnas.data.numbers import is_number, read_numbers
from egnas.data.read.ids import NodeIndex, check_precision
from egnas.data.summary import listed
from egnas.data.table import Table


class Links(NamedTuple):
    senders: np.ndarray
    receivers: np.ndarray
    # Which rows of the table had both endpoints.
    complete: np.ndarray
    # The ids of endpoints that were no nodes yet. They are numbered after the others.
    added: Cells


def filter_conditions(edge_filter: tuple[str, ...]) -> dict[str, list[str]]:
    conditions: dict[str, list[str]] = {}
    for condition in edge_filter:
        column, equals, value = str(condition).partition("=")
        if not equals or not column.strip():
            raise InputError(f"--edge-filter takes COLUMN=VALUE, not {quoted(condition)}")
        conditions.setdefault(column.strip(), []).append(value.strip())
    return conditions


def apply_filter(edges: Table, edge_filter: tuple[str, ...], must_match: bool) -> Table:
    """Keep the rows that have, in every filtered column, one of the values asked for."""
    for key, wanted in filter_conditions(edge_filter).items():
        if not len(edges):
            break
        column = edges.require(key, "--edge-filter")
        text, codes = distinct(edges[column])
        present = [folded(value or "") for value in plain_spelling(text).to_pylist()]
        asked = [folded(value) for value in plain_spelling(pa.array(wanted, TEXT)).to_pylist()]
        unmatched = [value for value in asked if value and value not in present]
        if unmatched and must_match:
            raise InputError(
                f"{edges.place(column)}: no edge has the value {quoted(unmatched[0])} that "
                f"--edge-filter asks for; the values are {listed(list(map(quoted, present[:50])))}"
            )
        keep = spread(np.array([value in asked for value in present], bool), codes, "" in asked)
        edges = edges.take(np.flatnonzero(keep))
    return edges


def link(edges: Table, endpoints: tuple[str, str], index: NodeIndex) -> Links:
    with ThreadPoolExecutor(2) as pool:
        ends = list(pool.map(index.find_cells, (edges[column] for column in endpoints)))
    complete, strays = np.ones(len(edges), bool), []
    for column, nodes in zip(endpoints, ends, strict=True):
        unfound = edges.only([column]).take(rows := np.flatnonzero(nodes < 0))
        text, codes = distinct(unfound[column])
        check_precision(unfound, column, text, codes)
        # "NA" is an endpoint only if some node is called that.
        complete[rows] &= spread(filled(text) & ~is_missing_word(text), codes, False)
        strays.append((rows, text, codes))
    added = pa.array([], TEXT)
    for nodes, (rows, text, codes) in zip(ends, strays, strict=True):
        rows, codes = rows[complete[rows]], codes[complete[rows]]
        text = plain_spelling(text)
        added = pc.unique(pa.concat_arrays([added, text.take(np.unique(codes))]))
        nodes[rows] = len(index) + positions_in(text, added)[codes]
    senders, receivers = ends if complete.all() else (nodes[complete] for nodes in ends)
    return Links(senders, receivers, complete, added)


def holds_numbers(cells: Cells) -> bool:
    text = without_missing_words(as_text(sample(cells))).drop_null()
    return len(text) > 0 and bool(is_number(text).mean() > 0.5)


def read_weights(edges: Table, column: str, notes: list[str]) -> np.ndarray:
    weights = read_numbers(edges, column)
    if (weights < 0).any():
        row = (weights < 0).argmax()
        raise InputError(
            f"{edges.place(column, row)}: the weight {quoted(edges[column][row])} is negative; "
            f"use weights from 0 up{edges.or_ignore(column)}"
        )
    blank = np.isnan(weights)
    if blank.any():
        notes.append(f"{blank.sum():,} edge(s) have no weight and weigh 1.")
    return np.where(blank, 1, weights) if blank.any() else weights
