"""Features that are kept apart from the nodes: a table, or JSON index lists."""

import json
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from egnas.core.errors import InputError
from egnas.data import limits
from egnas.data.cells import TEXT, as_text, distinct, quoted, sample
from egnas.data.names import COUNTER_NAMES, ID_NAMES, is_id_name, stem
from egnas.data.options import ColumnKey, DataOptions
from egnas.data.raw import Described, RawGraph
from egnas.data.read.files import File
from egnas.data.read.formats.header import Expected
from egnas.data.read.ids import NodeIndex, row_index, without_repeats
from egnas.data.read.supervision import is_split
from egnas.data.read.table_sources import read_table
from egnas.data.summary import ColumnRole
from egnas.data.table import Table


def has_feature_table(options: DataOptions) -> bool:
    source = options.features
    is_json = isinstance(source, str | PathLike) and File(Path(source)).suffix == ".json"
    return source is not None and not is_json


def add_features(
    raw: RawGraph,
    options: DataOptions,
    index: NodeIndex,
    node_table: Table,
    unfound: list[ColumnKey],
) -> None:
    """`index` holds every node, of which the first are the rows of `node_table`.

    `unfound` are the columns to ignore that neither the nodes nor the edges have.
    """
    source = options.features
    if isinstance(source, str | PathLike) and not has_feature_table(options):
        _add_index_lists(raw, File(Path(source).expanduser(), options.encoding, raw.notes), index)
        return

    def has_id(row: list[str]) -> bool:
        return index.share_of(pa.array(row[:1], TEXT)) > 0

    table = read_table(source, Expected("features", (raw.layout.id,), has_id), options.encoding)
    raw.notes += table.notes
    counters = [name for name in table.names if _is_row_counter(table, name, node_table, index)]
    table = table.without(counters)
    table = replace(table, ignorable=node_table.ignorable)
    id_column = _id_column(table, raw.layout.id, index, len(node_table))
    if id_column is None:
        nodes = np.arange(len(table))
    else:
        table = without_repeats(table, id_column, [])[0]
        nodes = index.find_cells(table[id_column])
        _check_coverage(raw, table.name, nodes)
        if (nodes < 0).any():
            table, nodes = table.take(np.flatnonzero(nodes >= 0)), nodes[nodes >= 0]
        raw.roles.append(ColumnRole(id_column, "features", "id"))
    # A copy of the label or of the split must not come back in through this file.
    labels = [table.named(name) for name in raw.layout.labels if raw.layout.node_header]
    ignored = [table.named(str(key)) for key in options.ignore if table.has_header]
    ignored += [table.require(key, "--ignore") for key in unfound]
    left_out = {*labels, *ignored, *(name for name in table.names if is_split(table, name))}
    raw.roles += [
        ColumnRole(name, "features", "ignored") for name in table.names if name in left_out
    ]
    kept = [name for name in table.names if name not in left_out and name != id_column]
    raw.tables.append(Described("features", table.only(kept), nodes))


def _is_row_counter(table: Table, column: str, nodes: Table, index: NodeIndex) -> bool:
    """Whether this is an index that pandas left behind, whose numbers only look like ids."""
    if stem(column) not in COUNTER_NAMES or len(table) != len(nodes):
        return False
    text = as_text(table[column])
    if (twin := nodes.named(column)) and text.equals(as_text(nodes[twin])):
        return True
    return text.equals(row_index(len(table)).text) and bool((index.find(text) < 0).any())


def _id_column(table: Table, node_id: str | None, index: NodeIndex, rows: int) -> str | None:
    """None: the rows are those of the node table, in order."""
    if not table.names:
        return None
    if table.has_header:
        named = [name for name in table.names if stem(name) in ID_NAMES]
        named.sort(key=lambda name: stem(name) in COUNTER_NAMES)
        if found := (node_id and table.named(node_id)) or next(iter(named), None):
            return found
    first = table.names[0]
    values = distinct(as_text(sample(table[first])))[0]
    mostly_distinct = len(values) > 0.9 * len(sample(table[first]))
    if is_id_name(first) or (mostly_distinct and index.share_of(values) > 0.5):
        return first
    if len(table) != rows:
        raise InputError(
            f"{table.name} has {len(table):,} rows for {rows:,} nodes, and no column of node ids; "
            "add one called 'id', or give one row for each node, in order"
        )
    return None


def _add_index_lists(raw: RawGraph, path: File, index: NodeIndex) -> None:
    with path.reading("JSON file"):
        lists = json.loads(
            path.text(), object_pairs_hook=lambda pairs: _without_conflicts(pairs, path)
        )
    example = 'expected an object such as {"node id": [0, 17, 52]}'
    if not isinstance(lists, dict):
        raise InputError(f"{path}: {example}")
    for key, indices in lists.items():
        if not isinstance(indices, list) or not all(type(i) is int and i >= 0 for i in indices):
            raise InputError(f"{path}, node {quoted(key)}: not a list of indices; {example}")
    width = max(chain.from_iterable(lists.values()), default=0) + 1
    limits.refuse_past(limits.MAX_FEATURES, width, "features", str(path), "number them from 0")
    nodes = index.find(pa.array(list(lists), TEXT))
    _check_coverage(raw, str(path), nodes)
    rows = nodes.repeat([len(indices) for indices in lists.values()])
    columns = np.fromiter(chain.from_iterable(lists.values()), np.int32)[rows >= 0]
    ones = np.ones(len(columns), np.float32)
    matrix = sparse.csr_array((ones, (rows[rows >= 0], columns)), (len(index), width))
    matrix.data[:] = 1
    raw.matrix, raw.matrix_scaling = matrix, "indices"
    raw.roles.append(ColumnRole(path.path.name, "features", "feature", f"{width:,} indices"))


def _without_conflicts(pairs: list[tuple[str, object]], path: File) -> dict[str, object]:
    lists = dict(pairs)
    for key, value in pairs:
        if lists[key] != value:
            raise InputError(f"{path}: the node {quoted(key)} has two different lists; keep one")
    return lists


def _check_coverage(raw: RawGraph, place: str, nodes: np.ndarray) -> None:
    found = int((nodes >= 0).sum())
    if not found:
        raise InputError(f"{place}: none of its ids is a node's; write ids as the nodes have them")
    if found < len(nodes):
        raw.notes.append(f"{place}: skipped {len(nodes) - found:,} id(s) that are no nodes.")
    if found < len(raw.ids):
        raw.notes.append(f"{place} has no features for {len(raw.ids) - found:,} node(s).")
