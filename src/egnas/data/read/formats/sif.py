"""Cytoscape's simple interaction format: a node, a kind of edge, and any number of targets."""

from egnas.core.errors import InputError
from egnas.data.read.files import File
from egnas.data.read.formats.network import Attributes, Network, network_of


def read(file: File) -> Network:
    text = file.text()
    # Names may hold spaces only in a file with tabs.
    separator = "\t" if "\t" in text else None
    lines = (line.split(separator) for line in text.splitlines())
    rows = [[cell.strip() for cell in line if cell.strip()] for line in lines]
    if short := [number for number, row in enumerate(rows, start=1) if len(row) == 2]:
        raise InputError(f"{file}, line {short[0]}: expected a node, a kind of edge and a target")
    nodes: dict[str, Attributes] = {name: {} for row in rows for name in (*row[:1], *row[2:])}
    edges = ((row[0], end, {"interaction": row[1]}, True) for row in rows for end in row[2:])
    return network_of(str(file), nodes.items(), edges, typed=False)
