"""One graph from a table of nodes and one of edges. `layout` is given when predicting."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data.cells import TEXT, as_integers, as_text, matches, quoted
from egnas.data.names import is_as_of_name, position
from egnas.data.options import LINKS, DataOptions
from egnas.data.raw import Described, Layout, RawGraph
from egnas.data.read import node_columns
from egnas.data.read.database.edge_labels import as_examples
from egnas.data.read.database.of_edges import Timing, add_database
from egnas.data.read.edge_columns import EdgeColumns, choose_edge_columns
from egnas.data.read.edge_tables import direction_column
from egnas.data.read.edges import Links, apply_filter, link, read_weights
from egnas.data.read.feature_files import add_features, has_feature_table
from egnas.data.read.formats.network import DIRECTION
from egnas.data.read.ids import NodeIndex, exact_ids, near_miss, row_index, without_repeats
from egnas.data.read.kinds import kind_name, other_kind, with_kind
from egnas.data.read.links import add_edge_roles
from egnas.data.read.roles import IdCandidates, choose_id
from egnas.data.summary import ColumnRole
from egnas.data.table import INDEX, NODE, Table


def is_about_edges(options: DataOptions, layout: Layout | None) -> bool:
    return layout.has_links or layout.has_edge_labels if layout else options.asks_about_edges


def edge_columns_of(
    edges: Table, ids: IdCandidates, options: DataOptions, ignored: list[str], layout: Layout | None
) -> EdgeColumns:
    """A label is neither an endpoint nor the weight."""
    label = (
        [] if options.edge_label is None else [edges.require(options.edge_label, "--edge-label")]
    )
    return choose_edge_columns(edges, ids, options, ignored + label, layout)


def join_tables(
    name: str, nodes: Table, edges: Table, options: DataOptions, layout: Layout | None
) -> RawGraph:
    nodes, edges = (replace(table, ignorable=layout is None) for table in (nodes, edges))
    notes = [*nodes.notes, *edges.notes]
    ignored_nodes, ignored_edges = _ignored(nodes, edges, options) if layout is None else ([], [])
    of_pairs = is_about_edges(options, layout)
    if layout is None:
        choose = node_columns.without_labels if of_pairs else node_columns.for_training
        roles = choose(nodes, options, ignored_nodes)
    else:
        own = layout.model_copy(update={"wants_labels": False}) if of_pairs else layout
        roles = node_columns.for_prediction(nodes, options, own)
    may_repeat = bool(options.as_of or any(map(is_as_of_name, nodes.names)))
    candidates = IdCandidates(nodes, roles.id, roles.taken, may_repeat)
    edges = apply_filter(edges, options.edge_filter, must_match=layout is None)
    edge_roles = edge_columns_of(edges, candidates, options, ignored_edges, layout)
    id_column = roles.id
    if layout is None or (id_column is None and layout.first_row is None):
        id_column = choose_id(candidates, edges, edge_roles.endpoints)
    unused = [role.name for role in edge_roles.roles(edges) if role.role == "unused"]
    free = [name for name in nodes.names if name not in {*roles.taken, id_column}]
    has_links = layout.has_links if layout else options.task == LINKS
    timing = (
        Timing(None, None) if of_pairs else Timing.of(nodes, free, edges, unused, options, layout)
    )
    labels = roles.labels_after(id_column, nodes, timing.column)

    rows, node_of_row, first_row = nodes, np.arange(len(nodes)), None
    ends, kind, as_given = edge_roles.endpoints, layout.other_kind if layout else None, edges
    if id_column is None:
        if (
            ends
            and layout is None
            and other_kind(edges, ends, row_index(len(nodes) + 1), name, options.bipartite)
            is not None
        ):
            raise InputError(
                f"{edges.name} joins two kinds of node, so {nodes.name} needs an id column; add one"
            )
        first_row, links = _link_by_row(nodes, edges, edge_roles.endpoints, layout, notes)
        index, ids = row_index(len(nodes), first_row), node_of_row + first_row
    else:
        may_differ = [*roles.ignored, INDEX, *(labels if options.multi_label else ())]
        may_differ += rows.names if timing.as_of else ()
        nodes, node_of_row = without_repeats(rows, id_column, may_differ + _unread(rows, layout))
        index = NodeIndex(nodes[id_column])
        if ends and layout is None:
            end = other_kind(
                edges, ends, index, f"{id_column} {Path(name).stem}", options.bipartite
            )
            kind = None if end is None else (end, kind_name(edges, ends[end]))
        if ends and kind:
            edges = replace(edges, columns=with_kind(edges, ends[kind[0]], kind[1]))
            notes.append(
                f"{edges.place(ends[kind[0]])} names another kind of node than {nodes.name}"
                + f", so its ids are written as in {quoted(edges[ends[kind[0]]][0])}"
                * (not of_pairs)
                + "."
                + " --no-bipartite keeps them together." * (layout is None)
            )
        links = _link(edges, ends, index)
        ids = exact_ids(nodes, id_column, links.added)
    notes += _link_notes(
        nodes if timing.as_of else rows,
        nodes,
        index,
        links._replace(added=links.added[:0])
        if kind or (of_pairs and nodes.names == [NODE])
        else links,
    )

    if skipped := int((~links.complete).sum()):
        verb = "No history is read for" if of_pairs and not has_links else "Skipped"
        notes.append(f"{verb} {skipped:,} edge row(s) with a missing endpoint.")

    raw = RawGraph(
        name, ids, links.senders, links.receivers, notes=notes, unlisted=len(links.added)
    )
    direction = direction_column(edges) if has_links or not of_pairs else None
    carried = [*edge_roles.filtered, *unused, *filter(None, [edge_roles.weight])]
    raw.edge_table = edges.only(carried if {*carried} - {edge_roles.weight} or timing.as_of else [])
    if raw.edge_table.names and not links.complete.all():
        raw.edge_table = raw.edge_table.take(np.flatnonzero(links.complete))
    if edge_roles.weight and not (timing.as_of or of_pairs):
        raw.weights = read_weights(edges, edge_roles.weight, notes)[links.complete]
    is_symmetric, edge_rows = False, np.flatnonzero(links.complete) if has_links else np.arange(0)
    if direction and (direction == DIRECTION or layout is None or layout.direction):
        one_way = matches(as_text(edges[direction]), "(?i:directed)")[links.complete]
        turned = _follow_directions(raw, one_way, options)
        edge_rows = np.append(edge_rows, edge_rows[turned]) if has_links else edge_rows
        is_symmetric = not (one_way.any() or options.directed)
    raw.layout = layout or Layout(
        other_kind=kind,
        direction=direction,
        id=id_column,
        first_row=first_row,
        endpoints=edge_roles.endpoints,
        weight=edge_roles.weight,
        edge_filter=options.edge_filter,
        labels=tuple(labels),
        ragged=roles.labels is None,
        node_columns=tuple(nodes.names),
        node_header=nodes.has_header,
        split=tuple(roles.split),
    )
    role_of = roles.by_column(id_column, labels, timing.column)
    raw.roles = [ColumnRole(column, "nodes", role) for column, role in role_of.items()]
    raw.roles += edge_roles.roles(edges)
    free = [column for column in nodes.names if column not in role_of and column != INDEX]
    raw.tables.append(Described("nodes", nodes.only(free), np.arange(len(nodes))))
    if options.features is not None:
        everyone = NodeIndex(pa.concat_arrays([index.text, links.added]))
        unfound = [key for key in options.ignore if not (nodes.find(key) or edges.find(key))]
        add_features(raw, options, everyone, nodes, unfound if layout is None else [])
    if has_links:
        add_edge_roles(
            raw, edges.without(ends or ()).take(edge_rows), edge_roles, unused, options, layout
        )
        return raw
    if of_pairs:
        if not (ends and len(edges)):
            raise InputError(f"{edges.name} has no rows of edges; save or export it again")
        raw.layout = raw.layout.model_copy(update={"has_edge_labels": True})
        everyone = NodeIndex(pa.concat_arrays([index.text, links.added]))
        as_examples(
            raw, as_given, ends, links.complete, everyone.cells, options, layout and raw.layout
        )
        return raw
    if layout.tables if layout else timing.as_of or {*unused, *edge_roles.filtered} - {direction}:
        everyone = NodeIndex(pa.concat_arrays([index.text, links.added]))
        described = Described("nodes", rows, node_of_row)
        add_database(raw, described, free, everyone.cells, timing, is_symmetric, options, layout)
        node_of_row = np.arange(len(rows)) if timing.as_of else node_of_row
    node_columns.supervise(raw, rows, node_of_row, roles, labels, options, layout is None)
    return raw


def _follow_directions(raw: RawGraph, one_way: np.ndarray, options: DataOptions) -> np.ndarray:
    """Under `--directed`, an edge that has no direction counts both ways. It returns those."""
    if not options.directed:
        raw.notes += ["The edges have directions, which count only with --directed."] * bool(
            one_way.any()
        )
        return np.arange(0)
    turned = np.flatnonzero(~one_way & (raw.senders != raw.receivers))
    ends = raw.senders, raw.receivers
    raw.senders, raw.receivers = (np.append(a, b[turned]) for a, b in (ends, ends[::-1]))
    rows = np.append(np.arange(len(one_way)), turned)
    raw.weights = None if raw.weights is None else raw.weights[rows]
    raw.edge_table = raw.edge_table.take(rows) if raw.edge_table and raw.edge_table.names else None
    return turned


def _ignored(nodes: Table, edges: Table, options: DataOptions) -> tuple[list[str], list[str]]:
    """A name is ignored wherever it occurs. A position means the nodes, if it is free there."""
    in_nodes, in_edges = [], []
    in_use = {nodes.find(key) for key in (options.id, options.label, options.split_column)}
    for key in options.ignore:
        of_nodes = None if nodes.find(key) in in_use else nodes.find(key)
        of_edges = None if of_nodes and position(key) is not None else edges.find(key)
        if of_nodes is None and of_edges is None:
            if nodes.find(key):
                raise InputError(f"{nodes.name}: {quoted(key)} has a role; drop it from --ignore")
            if not has_feature_table(options):
                raise nodes.lacks(key, "--ignore")
        in_nodes += [of_nodes] if of_nodes else []
        in_edges += [of_edges] if of_edges else []
    return in_nodes, in_edges


def _unread(nodes: Table, layout: Layout | None) -> list[str]:
    """The label columns, when predicting."""
    if layout is None:
        return []
    return nodes.names[1:] if layout.ragged else [*filter(None, map(nodes.named, layout.labels))]


def _link(edges: Table, endpoints: tuple[str, str] | None, index: NodeIndex) -> Links:
    if endpoints is None:
        none = np.zeros(0, np.int32)
        return Links(none, none, np.zeros(0, bool), pa.array([], TEXT))
    return link(edges, endpoints, index)


def _link_by_row(
    nodes: Table,
    edges: Table,
    endpoints: tuple[str, str] | None,
    layout: Layout | None,
    notes: list[str],
) -> tuple[Literal[0, 1], Links]:
    first: Literal[0, 1] = 1 if layout and layout.first_row else 0
    links = _link(edges, endpoints, row_index(len(nodes), first))
    has_gaps = nodes.row_numbers[-1] - nodes.row_numbers[0] >= len(nodes)
    beyond = as_integers(links.added)
    if layout is None and not has_gaps and beyond is not None and beyond.tolist() == [len(nodes)]:
        from_one = _link(edges, endpoints, row_index(len(nodes), 1))
        if not len(from_one.added):
            first, links = 1, from_one
    if len(links.added):
        raise InputError(
            f"{edges.name}: the endpoint {quoted(links.added[0])} is no row number of "
            f"{nodes.name}, which has {len(nodes):,} rows{' that are not empty' * bool(has_gaps)} "
            "and no id column; add one, or name it with --id"
        )
    notes.append(f"{nodes.name} has no id column, so endpoints are its row numbers, from {first}.")
    return first, links


def _link_notes(rows: Table, nodes: Table, index: NodeIndex, links: Links) -> list[str]:
    notes = []
    if len(rows) > len(nodes):
        notes.append(f"{len(rows) - len(nodes):,} row(s) of {nodes.name} repeat a node.")
    if len(links.added):
        notes.append(
            f"{len(links.added):,} endpoint(s) missing from {nodes.name}, such as "
            f"{quoted(links.added[0])}, became nodes without features."
            + near_miss(index, links.added)
        )
    return notes
