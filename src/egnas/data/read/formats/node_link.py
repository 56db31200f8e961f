"""Node-link JSON, as NetworkX, D3 and Cytoscape write it."""

import json

from egnas.core.errors import InputError
from egnas.data.read.files import File
from egnas.data.read.formats.network import Network, network_of


def read(file: File) -> Network:
    with file.reading("node-link JSON file"):
        top = json.loads(file.text())
        graph = top.get("elements", top) if isinstance(top, dict) else {}
        if "nodes" not in graph or not graph.keys() & {"links", "edges"}:
            raise InputError(f'{file}: expected an object with "nodes", and "links" or "edges"')
        nodes, edges = (
            [dict(each["data"]) if "elements" in top else each for each in records]
            for records in (graph["nodes"], graph["links" if "links" in graph else "edges"])
        )
        keys = [node.pop("id", row) for row, node in enumerate(nodes)]
        ends = [[edge.pop(side) for side in ("source", "target")] for edge in edges]
        # Older files give a node's position in the list, even where nodes have ids.
        by_position = any(isinstance(key, str) for key in keys) and not any(
            isinstance(key, int) for key in keys
        )
        if by_position and all(type(end) is int for pair in ends for end in pair):
            is_id = {*keys}.issuperset(str(end) for pair in ends for end in pair)
            ends = ends if is_id else [[keys[end] for end in pair] for pair in ends]
    one_way = bool(top.get("directed", True))
    links = ((a, b, data, one_way) for (a, b), data in zip(ends, edges, strict=True))
    return network_of(str(file), zip(keys, nodes, strict=True), links)
