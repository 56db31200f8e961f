"""GraphML. Every attribute is read as text, as NetworkX stops at types that it does not know."""

from xml.etree import ElementTree

from egnas.core.errors import InputError
from egnas.data.read.files import File
from egnas.data.read.formats.network import Attributes, Network, network_of


def read(file: File) -> Network:
    with file.reading("GraphML file"):
        root = ElementTree.fromstring(file.content().lstrip())
    graph = root.find("{*}graph")
    if graph is None:
        raise InputError(f"{file} holds no <graph> element; export it as GraphML")
    if graph.find(".//{*}hyperedge") is not None:
        raise InputError(f"{file} has hyperedges; make each a node with an edge to every member")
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

    def is_one_way(edge: ElementTree.Element) -> bool:
        return edge.get("directed", graph.get("edgedefault", "")).lower() in (
            "true",
            "1",
            "directed",
        )

    nodes = [(node.get("id"), attributes(node, "node")) for node in graph.iterfind(".//{*}node")]
    edges = [
        (edge.get("source"), edge.get("target"), attributes(edge, "edge"), is_one_way(edge))
        for edge in graph.iterfind(".//{*}edge")
    ]
    return network_of(str(file), nodes, edges, typed=False)
