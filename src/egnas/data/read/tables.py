"""Reading a node table and an edge table. `layout` is given when predicting."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data.cells import TEXT, as_text, quoted, sample
from egnas.data.options import DataOptions
from egnas.data.raw import Layout, RawGraph
from egnas.data.read import node_columns
from egnas.data.read.edge_tables import of_neo4j, one_edge_a_row
from egnas.data.read.edges import apply_filter, filter_conditions
from egnas.data.read.files import File
from egnas.data.read.formats import NETWORK_READERS
from egnas.data.read.formats.header import Expected
from egnas.data.read.formats.network import SOURCE, TARGET, Network
from egnas.data.read.ids import NodeIndex
from egnas.data.read.joining import edge_columns_of, is_about_edges, join_tables
from egnas.data.read.links import sources_as_nodes
from egnas.data.read.roles import IdCandidates
from egnas.data.read.table_sources import read_table
from egnas.data.table import NODE, Table


def read_tables(options: DataOptions, layout: Layout | None) -> RawGraph:
    known, of_pairs = layout or Layout(), is_about_edges(options, layout)
    if of_pairs and options.edges is None:
        raise InputError("the predictions are about edges; give the known ones with --edges")
    if layout is None and not of_pairs and (options.nodes is None or options.edges is None):
        raise InputError(
            "give both --nodes, a table with the labels, and --edges, a table with the endpoints; "
            "the edges alone do for --task links and for --edge-label"
        )
    if options.nodes is None:
        nodes = Table(
            "the nodes", {known.id or "id": pa.array([], TEXT)}, np.arange(0), typed=False
        )
        layout = layout and layout.model_copy(update={"id": nodes.names[0]})
    else:
        keys = (options.id, options.label, options.split_column, *known.node_columns)
        exact = tuple(key for key in (*keys[:3], known.id, *known.labels) if key is not None)
        ragged = known.ragged or (options.multi_label and options.label is None)
        keys += (options.as_of or None,)
        nodes = read_table(
            options.nodes, Expected("nodes", keys, ragged=ragged, exact=exact), options.encoding
        )
        nodes = of_neo4j(nodes, edges=False)
        nodes = node_columns.named_as_in_training(nodes, known)
        if not len(nodes) or not nodes.names:
            raise InputError(f"{nodes.name} has no rows of nodes; save or export it again")
    edges = Table("the edges", {}, np.arange(0))
    if options.edges is not None:
        edges = _read_edges(options, known, IdCandidates(nodes, nodes.find(options.id), ()))
    name = Path(nodes.name).name if isinstance(options.nodes, str | Path) else "graph"
    if of_pairs and options.nodes is None:
        raw = _from_edges_alone(edges, IdCandidates(nodes, None, ()), options, layout)
    else:
        raw = join_tables(name, nodes, edges, options, layout)
    if known.keeps_tables:
        read = {"nodes": nodes, "edges": edges}
        raw.sources = {key: read[key] for key in read if getattr(options, key) is not None}
    return raw


def _from_edges_alone(
    edges: Table, ids: IdCandidates, options: DataOptions, layout: Layout | None
) -> RawGraph:
    ignored = [*filter(None, map(edges.find, options.ignore))]
    ends = edge_columns_of(edges, ids, options, ignored, layout).endpoints
    if not (ends and len(edges)):
        raise InputError(f"{edges.name} has no rows of edges; save or export it again")
    filtered = apply_filter(edges, options.edge_filter, must_match=layout is None)
    # Where the sources were the other kind in training, the targets are the listed nodes.
    listed = ends[1 - layout.other_kind[0]] if layout and layout.other_kind else ends[0]
    named = replace(options, id=NODE, source=ends[0], target=ends[1])
    raw = join_tables("graph", sources_as_nodes(filtered, listed), edges, named, layout)
    raw.name = Path(edges.name).name if isinstance(options.edges, str | Path) else raw.name
    raw.roles = [each for each in raw.roles if each.name != NODE]
    return raw


def _read_edges(options: DataOptions, layout: Layout, ids: IdCandidates) -> Table:
    if isinstance(options.edges, str | PathLike):
        file = File(Path(options.edges).expanduser(), options.encoding)
        if reader := NETWORK_READERS.get(file.suffix):
            network = reader(file)
            # The node table may know a node by its key in the file, or by its name.
            names = [name for name in (NODE, "name", "label") if name in network.nodes.columns]
            shown = {name: as_text(sample(network.nodes[name])).drop_null() for name in names}
            column = max(names, key=lambda name: ids.best_share(shown[name].unique()))
            return replace(
                network.edges if column == NODE else with_ids(network, column), notes=file.notes
            )
    keys = (options.source, options.target, options.weight, *(layout.endpoints or ()))
    keys += (*filter_conditions(options.edge_filter), *options.event_time)
    exact = tuple(
        key
        for key in (options.edge_label, *layout.labels * layout.has_edge_labels)
        if key is not None
    )
    expected = Expected("edges", keys + exact, ids.has_id if len(ids.nodes) else None, exact=exact)
    return one_edge_a_row(read_table(options.edges, expected, options.encoding), ids)


def with_ids(network: Network, id_column: str) -> Table:
    """The edges, with their endpoints called by an attribute instead of the nodes' keys."""
    (nodes, edges), index = network, NodeIndex(network.nodes[NODE])
    columns = dict(edges.columns)
    for side in (SOURCE, TARGET) if len(edges) else ():
        rows = index.find_cells(edges[side])
        if (rows < 0).any():
            stray = quoted(edges[side][(rows < 0).argmax()])
            raise InputError(f"{edges.name}: the endpoint {stray} is no node; add it, or drop --id")
        columns[side] = nodes[id_column].take(rows)
    return replace(edges, columns=columns)
