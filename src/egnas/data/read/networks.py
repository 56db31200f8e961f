"""Graphs that come whole, from a file or from NetworkX."""

from dataclasses import replace
from pathlib import Path

from egnas.core.errors import InputError
from egnas.data.options import DataOptions
from egnas.data.raw import Layout, RawGraph
from egnas.data.read.formats.network import Network
from egnas.data.read.joining import join_tables
from egnas.data.read.tables import with_ids
from egnas.data.table import NODE

# How Gephi draws a node. Its colour often shows the very class that is to be predicted.
GEPHI_COLOUR = {"r", "g", "b"}
GEPHI_DRAWING = GEPHI_COLOUR | {"x", "y", "z", "size"}


def read_network(network: Network, options: DataOptions, layout: Layout | None) -> RawGraph:
    nodes, edges = network
    if not len(nodes):
        raise InputError(f"{nodes.name} has no nodes")
    if layout is None and not options.asks_about_edges and {*nodes.names} <= {NODE, "name"}:
        raise InputError(
            f"{nodes.name} holds no labels; give it as --edges, and a table as --nodes"
        )
    ignore = options.ignore
    if not nodes.typed and set(nodes.names) >= GEPHI_COLOUR:
        in_use = {nodes.find(key) for key in (options.label, options.id)}
        ignore += tuple(name for name in nodes.names if name in GEPHI_DRAWING - in_use)
    id_key = options.id
    if id_key is None and layout and layout.id:
        id_key = nodes.named(layout.id)
    id_column = NODE if id_key is None else nodes.require(id_key, "--id")
    if id_column != NODE:
        edges = with_ids(network, id_column)
        nodes = nodes.only(name for name in nodes.names if name != NODE)
    options = replace(options, id=id_column, ignore=ignore)
    return join_tables(Path(nodes.name).name, nodes, edges, options, layout)
