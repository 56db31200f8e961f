"""A graph whose nodes and edges have attributes, as two tables."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from egnas.data import limits
from egnas.data.table import NODE, Table, table_from_frame

Attributes = dict[Any, Any]

# In brackets, to stay clear of the names of attributes.
SOURCE, TARGET, DIRECTION = "(source)", "(target)", "(direction)"


class Network(NamedTuple):
    nodes: Table
    edges: Table


def network_of(
    name: str,
    nodes: Iterable[tuple[Any, Attributes]],
    edges: Iterable[tuple[Any, Any, Attributes, bool]],
    typed: bool = True,
) -> Network:
    """An edge comes with its attributes, and whether it has a direction."""
    records = (
        {SOURCE: a, TARGET: b, **data, DIRECTION: "directed" if one_way else "undirected"}
        for a, b, data, one_way in edges
    )
    keyed = [{NODE: key, **data} for key, data in nodes]
    return Network(
        table_of(name, keyed, [NODE], typed), table_of(name, [*records], [SOURCE, TARGET], typed)
    )


def from_networkx(
    graph: Any, name: str = "the NetworkX graph", drawing: Iterable[str] = ()
) -> Network:
    """How a node is drawn often shows the very class that is to be predicted, and is left out."""
    nodes = (
        (key, {k: v for k, v in data.items() if k not in drawing})
        for key, data in graph.nodes(data=True)
    )
    return network_of(
        name, nodes, ((*edge, graph.is_directed()) for edge in graph.edges(data=True))
    )


def table_of(
    name: str, rows: list[Attributes], keys: Iterable[str] = (), typed: bool = True
) -> Table:
    import pandas as pd

    names = dict.fromkeys([*keys, *(name for row in rows for name in row)])
    limits.check_table_size(name, len(rows), len(names))
    columns = {
        key: pd.Series([_plain(row.get(key)) for row in rows], dtype=object) for key in names
    }
    table = table_from_frame(pd.DataFrame(columns), name)
    return replace(table, typed=typed, row_numbers=np.arange(1, len(rows) + 1))


def _plain(value: Any) -> Any:
    """Arrays and tensors as lists, sets in a fixed order."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else value
