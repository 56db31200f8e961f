"""Whole graphs as three tables, of graphs, nodes and edges. `layout` is given when predicting."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.data.cells import TEXT, as_text, filled, quoted
from egnas.data.names import is_id_name, stem
from egnas.data.options import DataOptions
from egnas.data.raw import Layout, RawGraph, RawMembers
from egnas.data.read.edges import apply_filter, link
from egnas.data.read.formats.header import Expected
from egnas.data.read.graphs.examples import Graphs, read_graphs
from egnas.data.read.ids import NodeIndex, near_miss, without_repeats
from egnas.data.read.roles import IdCandidates, choose_endpoints, choose_id
from egnas.data.read.table_sources import read_table
from egnas.data.summary import ColumnRole
from egnas.data.table import INDEX, Table


def read_graph_tables(options: DataOptions, layout: Layout | None) -> RawGraph:
    if isinstance(options.graphs, list | tuple):
        raise InputError("--graphs takes a table; give a list of graphs as the first argument")
    if options.graphs is None and layout is None:
        raise InputError("give --graphs, a table with each graph's label")
    if options.edges is None:
        raise InputError("give the graphs' edges with --edges")
    known = layout or Layout()
    key = known.graph_id if options.graph_id is None else options.graph_id
    ends = options.source, options.target, *(known.endpoints or ())
    edges = _read(options.edges, "edges", (key, *ends), options)
    nodes = _read(options.nodes, "nodes", (key, options.id, known.id), options)
    graphs = _read(options.graphs, "graphs", (key, *options.labels, options.split_column), options)
    edges = apply_filter(edges, options.edge_filter, must_match=layout is None)
    holder = edges if options.nodes is None else nodes
    column = _graph_column(holder, graphs, key)
    if options.graphs is None:
        graphs = holder.only([column]).take(np.flatnonzero(filled(holder[column])))
    own = graphs.named(column) or _only_id(graphs, column)
    graphs = without_repeats(graphs, own, [INDEX], "or name another with --graph-id")[0]

    of_nodes, of_edges, id_column, endpoints = nodes.named(column), edges.named(column), None, None
    given = nodes.find(known.id) if options.id is None else nodes.require(options.id, "--id")
    ids = IdCandidates(nodes, given, [column], repeats=True)
    if len(edges):
        if known.endpoints and ends[:2] == (None, None) and all(map(edges.named, known.endpoints)):
            options = replace(options, source=known.endpoints[0], target=known.endpoints[1])
        taken = filter(None, [of_edges, *map(edges.find, options.ignore)])
        endpoints = choose_endpoints(edges, ids, options, [*taken])
    if len(nodes) and not (id_column := choose_id(ids, edges, endpoints)) and endpoints:
        raise InputError(f"{nodes.name} has no column of ids for the edges; name it with --id")
    notes = [*nodes.notes, *edges.notes]
    members = _linked(graphs, own, nodes, id_column, edges, endpoints, column, notes)
    members.nodes = members.nodes.without([of_nodes, id_column, INDEX])
    members.edges = members.edges.without([of_edges, *(endpoints or ()), INDEX])
    name = Path(options.graphs).name if isinstance(options.graphs, str | PathLike) else "graphs"
    raw = read_graphs(Graphs(name, graphs, members, own), options, layout)
    raw.notes += notes
    used = {"graph_id": column, "id": id_column, "endpoints": endpoints}
    raw.layout = layout or raw.layout.model_copy(update=used | {"edge_filter": options.edge_filter})
    roles = [(of_nodes, "nodes", "graph"), (id_column, "nodes", "id"), (of_edges, "edges", "graph")]
    roles += zip(endpoints or (), ["edges"] * 2, ("source", "target"), strict=False)
    raw.roles += [ColumnRole(name, *role) for name, *role in roles if name]
    return raw


def _read(source: object, role: str, keys: tuple[object, ...], options: DataOptions) -> Table:
    if source is None:
        return Table(f"the {role}", {}, np.arange(0))
    exact = tuple(str(key) for key in keys if key is not None)
    return read_table(source, Expected(role, (*exact, "graph"), exact=exact), options.encoding)


def _graph_column(holder: Table, graphs: Table, key: object) -> str:
    if key is not None:
        return holder.require(str(key), "--graph-id")
    found = [name for name in holder.names if stem(name) == "graph"]
    found = found or [name for name in holder.names if graphs.named(name) and stem(name) != "id"]
    if len(found) != 1:
        raise InputError(f"{holder.name}: name the column that holds the graph with --graph-id")
    return found[0]


def _only_id(graphs: Table, column: str) -> str:
    if len(found := [*filter(is_id_name, graphs.names)]) != 1:
        raise graphs.lacks(column, "--graph-id")
    return found[0]


def _linked(
    graphs: Table,
    own: str,
    nodes: Table,
    id_column: str | None,
    edges: Table,
    endpoints: tuple[str, str] | None,
    column: str,
    notes: list[str],
) -> RawMembers:
    """A node is known by its graph and its id, or by its id alone if the edges name no graph."""
    index = NodeIndex(graphs[own])

    def graph_of(table: Table) -> np.ndarray:
        cells = table[str(table.named(column))] if len(table) else pa.array([], TEXT)
        found = index.find_cells(cells).astype(np.int64)
        if (strays := found < 0).any():
            place, stray = table.place(column, strays.argmax()), as_text(cells.filter(strays))
            if strays.all() or (twin := near_miss(index, stray.drop_null().unique())):
                hint = "" if strays.all() else twin
                raise InputError(f"{place}: {quoted(stray[0])} is no graph of {graphs.name}.{hint}")
            notes.append(f"Skipped {strays.sum():,} row(s) of no listed graph, first {place}.")
        return found

    owners = graph_of(nodes)
    names = as_text(nodes[id_column]) if id_column else pa.array(range(len(nodes))).cast(TEXT)
    if names.null_count:
        raise InputError(f"{nodes.place(str(id_column), filled(names).argmin())}: the id is blank")
    by_name = NodeIndex(pc.unique(names))
    codes, ends = by_name.find(names).astype(np.int64), np.zeros((2, 0), np.int64)
    added = names[:0]
    if endpoints:
        added = (links := link(edges, endpoints, by_name)).added
        ends, edges = np.array(links[:2], np.int64), edges.take(np.flatnonzero(links.complete))
        if skipped := int((~links.complete).sum()):
            notes.append(f"Skipped {skipped:,} edge row(s) with a missing endpoint.")
    if edges.named(column) or not len(edges):
        homes = graph_of(edges)
    else:
        homes = _homes(edges, ends, owners, len(by_name), column)

    keys, first = np.unique((owners << 32 | codes)[owners >= 0], return_index=True)
    if len(first) < len(rows := np.flatnonzero(owners >= 0)):
        row = np.delete(rows, first)[0]
        raise InputError(
            f"{nodes.place(str(id_column), row)}: its graph has the node {quoted(names[row])} "
            "twice; keep one row, or name another column with --id"
        )
    ends = (homes << 32 | ends)[:, homes >= 0]
    every = np.union1d(keys, ends)
    if len(nodes) and len(every) > len(keys):
        notes.append(
            f"{len(every) - len(keys):,} endpoint(s) missing from their graph in {nodes.name} "
            "became nodes without features."
        )
    kept = nodes.take(rows[first]), edges.take(np.flatnonzero(homes >= 0))
    named = np.append(by_name.text.to_numpy(False), added.to_numpy(False))[every & 0xFFFFFFFF]
    return RawMembers(every >> 32, every.searchsorted(ends), *kept, every.searchsorted(keys), named)


def _homes(edges: Table, ends: np.ndarray, owners: np.ndarray, ids: int, column: str) -> np.ndarray:
    if ids < len(owners):
        raise edges.lacks(column, "--graph-id, as the nodes' ids recur")
    homes = np.append(owners, -2)[ends.clip(max=ids)]
    if (faulty := (homes[0] != homes[1]) | (homes[0] == -2)).any():
        raise InputError(
            f"{edges.name}, row {edges.row_numbers[faulty.argmax()]}: the edge does not join two "
            "listed nodes of one graph; mend or delete it"
        )
    return homes[0]
