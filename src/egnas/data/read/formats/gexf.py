"""Gephi's GEXF, through NetworkX."""

import io
from xml.etree import ElementTree

from egnas.data.read.files import File
from egnas.data.read.formats.network import Network, network_of

OWN_LABEL = "(label)"


def read(file: File) -> Network:
    import networkx

    with file.reading("GEXF file"):
        root = ElementTree.fromstring(file.content().lstrip())
        # NetworkX stops at a blank number, and puts a node's name over an attribute called label.
        for attribute in root.iterfind(".//{*}attributes[@class='node']/{*}attribute"):
            title = attribute.get("title", "")
            attribute.attrib |= {
                "type": "string",
                "title": OWN_LABEL if title == "label" else title,
            }
        # It also refuses edges of both kinds in one graph.
        top = root.find("{*}graph")
        usual = "undirected" if top is None else top.attrib.pop("defaultedgetype", "undirected")
        if top is not None:
            top.set("defaultedgetype", "directed")
        one_way = {}
        for number, edge in enumerate(root.iterfind(".//{*}edge")):
            edge.set("id", str(number))
            one_way[str(number)] = edge.attrib.pop("type", usual) == "directed"
        graph = networkx.read_gexf(io.BytesIO(ElementTree.tostring(root)))
    nodes, has_own_label = [], root.find(f".//*[@title='{OWN_LABEL}']") is not None
    for key, given in graph.nodes(data=True):
        data = {**graph.graph.get("node_default", {}), **given}
        if has_own_label:
            data["label"] = data.pop(OWN_LABEL, None)
        nodes.append((key, {name: value or None for name, value in data.items() if name != "viz"}))
    edges = ((a, b, data, one_way[data.pop("id")]) for a, b, data in graph.edges(data=True))
    return network_of(str(file), nodes, edges, typed=False)
