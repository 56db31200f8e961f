"""Changed copies of whole graphs, to see what a model makes of them."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from egnas import chemistry
from egnas.core.graph import Graph
from egnas.data.encoding import Encoding
from egnas.data.raw import RawGraph, RawMembers


def copies(members: RawMembers, graphs: np.ndarray) -> tuple[RawMembers, np.ndarray]:
    """Of these graphs, which may repeat, and the node that each of their nodes is a copy of."""
    count = max(members.owners.max(), graphs.max()) + 1
    (owners, nodes), (homes, edges) = (
        _grouped(each, count)[graphs].nonzero()
        for each in (members.owners, members.owners[members.ends[0]])
    )
    keys = owners.astype(np.int64) << 32 | nodes
    ends = keys.searchsorted(homes.astype(np.int64) << 32 | members.ends[:, edges])
    return _of(members, nodes, edges, owners, ends), nodes


def without_nodes(members: RawMembers, is_gone: np.ndarray) -> RawMembers:
    nodes, edges = np.flatnonzero(~is_gone), np.flatnonzero(~is_gone[members.ends].any(axis=0))
    ends = nodes.searchsorted(members.ends[:, edges])
    return _of(members, nodes, edges, members.owners[nodes], ends)


def encoded(
    encoding: Encoding, graph: Graph, rows: np.ndarray, changed: RawMembers | list[str]
) -> Graph:
    """These `rows` keep their own columns, and get the `changed` nodes and edges, or SMILES."""
    assert encoding.pooling
    none = np.zeros(0, np.int32)
    raw = RawGraph("the graphs", np.arange(len(rows)), none, none, layout=encoding.layout)
    if isinstance(changed, RawMembers):
        raw.members = changed
    else:
        raw.molecules = chemistry.read_molecules(changed, encoding.layout.descriptors)
    own = graph.features[rows, : encoding.width - encoding.pooling.width]
    loops = sparse.eye_array(len(rows), dtype=np.float32, format="csr")
    return encoding.pooling.added_to(Graph(own, loops, encoding.directed), raw)


def _grouped(owners: np.ndarray, count: int) -> sparse.csr_array:
    places = np.ones(len(owners), bool), (owners, np.arange(len(owners)))
    return sparse.csr_array(places, (count, len(owners)))


def _of(
    members: RawMembers, nodes: np.ndarray, edges: np.ndarray, owners: np.ndarray, ends: np.ndarray
) -> RawMembers:
    rows = np.full(len(members.owners), -1)
    listed = np.arange(len(members.nodes))
    rows[listed if members.listed is None else members.listed] = listed
    listed = np.flatnonzero(rows[nodes] >= 0)
    return replace(
        members,
        owners=owners.astype(np.int64),
        ends=ends,
        nodes=members.nodes.take(rows[nodes[listed]]),
        edges=members.edges.take(edges) if len(members.edges) else members.edges,
        listed=listed,
        names=None,
    )
