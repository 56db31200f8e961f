"""Pajek. NetworkX merges vertices of one name, and misreads a second list of edges."""

import re

from egnas.core.errors import InputError
from egnas.data import limits
from egnas.data.read.files import File
from egnas.data.read.formats.network import Attributes, Network, network_of


def read(file: File) -> Network:
    nodes: dict[str, Attributes] = {}
    edges, section, rows = [], "", 0
    with file.reading("Pajek file"):
        for line in file.text().splitlines():
            first, *rest = [a or b for a, b in re.findall(r'"([^"]*)"|(\S+)', line)] or ["%"]
            if first.startswith("%"):
                continue
            if first.startswith("*"):
                if nodes and first.lower() in ("*partition", "*vector", "*network"):
                    break
                section = first.lower()
                if section == "*vertices":
                    remedy = "check the number of vertices"
                    limits.refuse_past(
                        limits.MAX_DOCUMENT_NODES, int(rest[0]), "nodes", str(file), remedy
                    )
                    nodes = {str(number + 1): {} for number in range(int(rest[0]))}
            elif section == "*vertices":
                # After a vertex's name come its place and shape, and then named values.
                nodes[first] = (
                    {"name": rest[0], **dict(zip(rest[4::2], rest[5::2], strict=False))}
                    if rest
                    else {}
                )
            elif section in ("*edges", "*arcs"):
                weight = {"weight": rest[1]} if rest[1:] and not rest[1].isalpha() else {}
                edges.append((first, rest[0], weight, section == "*arcs"))
            elif section in ("*edgeslist", "*arcslist"):
                edges += [(first, other, {}, section == "*arcslist") for other in rest]
            elif section == "*matrix" and len(rest) + 1 == len(nodes):
                rows += 1
                cells = enumerate([first, *rest], start=1)
                edges += [(str(rows), str(at), {"weight": w}, True) for at, w in cells if float(w)]
            else:
                raise InputError(
                    f"{file}: expected *Vertices, then *Edges, *Arcs or a square *Matrix"
                )
    return network_of(str(file), nodes.items(), edges, typed=False)
