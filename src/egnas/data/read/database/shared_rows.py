"""Without times: a graph of the entity's rows, the examples first, and of the rows they share."""

import numpy as np

from egnas.core.errors import InputError
from egnas.data.cells import as_text, quoted
from egnas.data.raw import RawGraph
from egnas.data.table import Table


def lay_out(raw: RawGraph, asked: Table, id_column: str | None, may_repeat: bool) -> np.ndarray:
    """It fills the ids and edges of `raw`, and returns each example's node."""
    assert raw.database
    tables, title, rows = raw.database.tables, raw.database.entity, raw.database.rows
    entity, first = tables[title], np.sort(np.unique(rows, return_index=True)[1])
    if len(first) < len(rows) and not may_repeat:
        row = np.setdiff1d(np.arange(len(rows)), first)[0]
        raise InputError(
            f"{asked.place(str(id_column), row)}: the key {quoted(asked[str(id_column)][row])} "
            "repeats; keep one example of it, or give each its time with --as-of"
        )
    raw.database.rows = np.append(rows[first], np.setdiff1d(np.arange(len(entity)), rows))
    nodes = {title: np.argsort(raw.database.rows)}
    own = np.arange(len(entity)) if entity.ids is None else as_text(entity.ids).to_numpy(False)
    ids, pairs = [own[raw.database.rows].astype(object)], []
    for name, table in tables.items():
        references = [*table.references.values()]
        starts = [each.rows for each in references if each.target == title]
        starts += [np.arange(len(table.columns))] * (name == title)
        pairs += [(a, each) for a in starts for each in references if a is not each.rows]
    ends = [np.zeros((2, 0), int)]
    for start, (target, end) in pairs:
        if target not in nodes:
            names = as_text(tables[target].ids).to_pylist()
            nodes[target] = sum(map(len, ids)) + np.arange(len(names))
            ids.append(np.array([f"{target}:{name}" for name in names], object))
        both = (start >= 0) & (end >= 0)
        ends.append(np.stack([nodes[title][start[both]], nodes[target][end[both]]]))
    raw.ids, (raw.senders, raw.receivers) = np.concatenate(ids), np.hstack(ends).astype(np.int32)
    raw.unlisted = len(raw.ids) - len(entity)
    raw.weights = sharing_weights(raw.receivers)
    return nodes[title][rows]


def sharing_weights(receivers: np.ndarray) -> np.ndarray:
    """What few rows share says more about them than what many do."""
    return np.bincount(receivers)[receivers] ** -0.5
