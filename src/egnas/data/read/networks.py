"""NetworkX graphs, GML and GraphML, whose attributes are read as two tables."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from egnas.core.errors import InputError
from egnas.data import limits
from egnas.data.cells import quoted
from egnas.data.options import DataOptions
from egnas.data.raw import Layout, RawGraph
from egnas.data.read.files import as_utf8, read_bytes, reading
from egnas.data.read.ids import NodeIndex
from egnas.data.read.tables import join_tables
from egnas.data.table import NODE, Table, table_from_frame

Attributes = dict[Any, Any]

# In brackets, to stay clear of the names of attributes.
SOURCE, TARGET = "(source)", "(target)"
# How Gephi draws a node. Its colour often shows the very class that is to be predicted.
GEPHI_COLOUR = {"r", "g", "b"}
GEPHI_DRAWING = GEPHI_COLOUR | {"x", "y", "z", "size"}


@dataclass(frozen=True)
class Network:
    name: str
    nodes: list[tuple[Any, Attributes]]
    # Each with its attributes and whether it has a direction.
    edges: list[tuple[Any, Any, Attributes, bool]]
    typed: bool = True


def from_networkx(graph: Any, name: str = "the NetworkX graph") -> Network:
    edges = [(a, b, data, graph.is_directed()) for a, b, data in graph.edges(data=True)]
    return Network(name, list(graph.nodes(data=True)), edges)


def from_gml(path: Path) -> Network:
    import networkx

    with reading(path, "GML file"):
        text = as_utf8(read_bytes(path, limits.MAX_DOCUMENT_BYTES), path, []).decode()
        # NetworkX refuses a repeated edge unless the file announces it.
        text = re.sub(r"(?m)(^|\s)graph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
        graph = networkx.parse_gml(text, label=None)
    for _, attributes in graph.nodes(data=True):
        for drawing in ("graphics", "LabelGraphics"):
            attributes.pop(drawing, None)
    return from_networkx(graph, str(path))


def from_graphml(path: Path) -> Network:
    """Every attribute is read as text. NetworkX's reader stops at types that it does not know."""
    with reading(path, "GraphML file"):
        root = ElementTree.fromstring(read_bytes(path, limits.MAX_DOCUMENT_BYTES))
    graph = root.find("{*}graph")
    if graph is None:
        raise InputError(f"{path} holds no <graph> element; export it as GraphML")
    keys = [key for key in root.iterfind("{*}key") if "yfiles.type" not in key.attrib]
    names = {key.get("id"): key.get("attr.name") or key.get("id") for key in keys}
    defaults = {
        kind: {
            names[key.get("id")]: default.strip()
            for key in keys
            if key.get("for", "all") in (kind, "all") and (default := key.findtext("{*}default"))
        }
        for kind in ("node", "edge")
    }

    def attributes(element: ElementTree.Element, kind: str) -> Attributes:
        drawn_label = element.findtext("{*}data/*/{*}NodeLabel", "").strip()
        given = {
            names[data.get("key")]: (data.text or "").strip() or None
            for data in element.iterfind("{*}data")
            if data.get("key") in names
        }
        labelled = drawn_label and "label" not in names.values()
        return {**({"label": drawn_label} if labelled else {}), **defaults[kind], **given}

    by_default = "true" if graph.get("edgedefault") == "directed" else "false"
    nodes = [(node.get("id"), attributes(node, "node")) for node in graph.iterfind(".//{*}node")]
    edges = [
        (
            e.get("source"),
            e.get("target"),
            attributes(e, "edge"),
            e.get("directed", by_default) == "true",
        )
        for e in graph.iterfind(".//{*}edge")
    ]
    return Network(str(path), nodes, edges, typed=False)


def read_network(network: Network, options: DataOptions, layout: Layout | None) -> RawGraph:
    if not network.nodes:
        raise InputError(f"{network.name} has no nodes")
    links = [(a, b, data) for a, b, data, _ in network.edges]
    if options.directed:
        links += [(b, a, data) for a, b, data, one_way in network.edges if not one_way and a != b]
    nodes = _table(network, ({NODE: key, **data} for key, data in network.nodes))
    edges = _table(network, ({SOURCE: a, TARGET: b, **data} for a, b, data in links))

    ignore = options.ignore
    if not network.typed and set(nodes.names) >= GEPHI_COLOUR:
        in_use = {nodes.find(key) for key in (options.label, options.id)}
        ignore += tuple(name for name in nodes.names if name in GEPHI_DRAWING - in_use)
    id_key = options.id
    if id_key is None and layout and layout.id:
        id_key = nodes.named(layout.id)
    id_column = NODE if id_key is None else nodes.require(id_key, "--id")
    if id_column != NODE:
        edges = _with_ids(edges, nodes, id_column)
        nodes = nodes.only(name for name in nodes.names if name != NODE)

    options = replace(options, id=id_column, source=SOURCE, target=TARGET, ignore=ignore)
    raw = join_tables(Path(network.name).name, nodes, edges, options, layout)
    if not options.directed and any(one_way for *_, one_way in network.edges):
        raw.notes.append("The edges have directions, which count only with --directed.")
    return raw


def _table(network: Network, records: Iterable[Attributes]) -> Table:
    import pandas as pd

    rows = list(records)
    names = list(dict.fromkeys(name for row in rows for name in row))
    limits.check_table_size(network.name, len(rows), len(names))
    columns = {
        name: pd.Series([_plain(row.get(name)) for row in rows], dtype=object) for name in names
    }
    table = table_from_frame(pd.DataFrame(columns), network.name)
    return replace(table, typed=network.typed, row_numbers=np.arange(1, len(rows) + 1))


def _plain(value: Any) -> Any:
    """Arrays and tensors as lists, sets in a fixed order."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    return value.tolist() if hasattr(value, "tolist") else value


def _with_ids(edges: Table, nodes: Table, id_column: str) -> Table:
    """The edges, with their endpoints called by an attribute instead of the nodes' keys."""
    index = NodeIndex(nodes[NODE])
    columns = dict(edges.columns)
    for side in (SOURCE, TARGET) if len(edges) else ():
        rows = index.find_cells(edges[side])
        if (rows < 0).any():
            stray = quoted(edges[side][(rows < 0).argmax()])
            raise InputError(f"{edges.name}: the endpoint {stray} is no node; add it, or drop --id")
        columns[side] = nodes[id_column].take(rows)
    return replace(edges, columns=columns)
