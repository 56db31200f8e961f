"""Lists of NetworkX graphs, and of PyG's `Data`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data.options import DataOptions
from egnas.data.raw import RawMembers
from egnas.data.read.formats.network import table_of
from egnas.data.read.graphs.examples import Graphs, named_id
from egnas.data.table import Table

NAME = "the list of graphs"


def from_networkx_list(graphs: Sequence[Any], options: DataOptions) -> Graphs:
    """A graph's label is one of its own attributes, as in `graph.graph["label"]`."""
    nodes: list[Any] = []
    edges: list[Any] = []
    ends = []
    for graph in graphs:
        numbers = {key: len(nodes) + at for at, key in enumerate(graph)}
        nodes += [data for _, data in graph.nodes(data=True)]
        for a, b, data in graph.edges(data=True):
            pairs = [(a, b), (b, a)] if options.directed and not graph.is_directed() else [(a, b)]
            ends += [(numbers[source], numbers[target]) for source, target in pairs]
            edges += [data] * len(pairs)
    table = table_of(NAME, [graph.graph for graph in graphs])
    members = RawMembers(
        np.arange(len(graphs)).repeat([len(graph) for graph in graphs]),
        np.array(ends, int).reshape(-1, 2).T,
        table_of(f"{NAME}, nodes", nodes),
        table_of(f"{NAME}, edges", edges),
        names=np.fromiter((key for graph in graphs for key in graph), object),
    )
    return Graphs("graphs", table, members, named_id(table, options.id, options.labels))


def from_data_list(graphs: Sequence[Any], options: DataOptions) -> Graphs:
    """The label is `y`. A `y` of several values is as many labels."""
    graphs = [e for own in graphs for e in (own.to_data_list() if "ptr" in own else [own])]
    sizes, ends, rows, answers = list[int](), [], list[Any](), dict[str, None]()
    for at, data in enumerate(graphs):
        sizes.append(data.num_nodes or 0)
        own = _array(data.get("edge_index", np.zeros((2, 0)))).astype(int)
        if own.size and (own.ndim != 2 or len(own) != 2 or own.min() < 0 or own.max() >= sizes[-1]):
            raise InputError(f"{NAME}, graph {at}: 'edge_index' must be two rows of its nodes")
        ends.append(own.reshape(2, -1))
        keys = map(
            str,
            (
                *(options.labels or ["y"]),
                options.split_column or "split",
                options.split_by,
                options.id,
            ),
        )
        rows.append(row := dict[str, Any]())
        for turn, key in enumerate(keys):
            values = _array(data[key]).ravel().tolist() if key in data else []
            names = [f"{key}_{place}" for place in range(len(values))] if values[1:] else [key]
            row |= dict(zip(names, values, strict=False))
            answers |= dict.fromkeys(names if values and turn < max(len(options.labels), 1) else ())
    if len({*sizes}) > 1 and [len(row) for row in rows] == sizes:
        raise InputError(f"{NAME}: the labels are those of nodes; give each graph one of its own")
    counts, table = [each.shape[1] for each in ends], table_of(NAME, rows)
    members = RawMembers(
        np.arange(len(graphs)).repeat(sizes),
        np.hstack(ends) + (np.cumsum(sizes) - sizes).repeat(counts),
        _vectors(graphs, ("x",), sizes, "nodes"),
        _vectors(graphs, ("edge_attr", "edge_weight"), counts, "edges"),
    )
    return Graphs(
        "graphs", table, members, named_id(table, options.id, (*table.names,)), (), (*answers,)
    )


def _vectors(graphs: Sequence[Any], keys: tuple[str, ...], sizes: list[int], title: str) -> Table:
    columns = {}
    for key in keys:
        if any(key in data for data in graphs) and any(sizes):
            parts: list[np.ndarray] = []
            for at in np.flatnonzero(sizes).tolist():
                own = _array(graphs[at].get(key, np.zeros(0)))
                parts.append(own.reshape(len(own), -1) if own.size else own)
                if parts[-1].shape != (sizes[at], parts[0].shape[-1]):
                    raise InputError(
                        f"{NAME}, graph {at}: {key!r} needs a row for each of its {title}, as "
                        "wide as in the other graphs"
                    )
            matrix = np.vstack(parts).astype(np.float64)
            columns[key] = pa.FixedSizeListArray.from_arrays(matrix.ravel(), matrix.shape[1])
    return Table(f"{NAME}, {title}", columns, np.arange(sum(sizes)))


def _array(value: Any) -> np.ndarray:
    if not hasattr(value, "detach"):
        return np.asarray(value)
    tensor = value.detach().cpu().to_dense()
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy()
