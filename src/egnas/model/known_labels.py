"""The training labels that a network with `label_input` reads, and finding their nodes again."""

import hashlib
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, NonNegativeInt
from scipy import sparse

from egnas.core.graph import Graph
from egnas.core.problem import Labelled
from egnas.core.task import Task

# If fewer of the known row numbers than this keep their marks, the rest match by chance.
SAME_GRAPH_SHARE = 0.5


class KnownNode(BaseModel):
    classes: list[NonNegativeInt]
    mark: str


class KnownLabels(BaseModel):
    """Nodes go by a digest of their id, so that a model file lists no ids."""

    nodes: dict[str, KnownNode]
    # Row numbers recur in any other graph, so there a mark of the node must match as well.
    marked_by: Literal["features", "neighbour"] | None

    @classmethod
    def of(
        cls, graph: Graph, ids: np.ndarray, task: Task, train: Labelled, has_features: bool
    ) -> Self:
        names, known = _names(ids), cls(nodes={}, marked_by=None)
        if any({*names} == {str(first + row) for row in range(len(ids))} for first in (0, 1)):
            known.marked_by = "features" if has_features else "neighbour"
        for node, held in zip(train.nodes.tolist(), task.indicators(train.labels), strict=True):
            classes, mark = np.flatnonzero(held).tolist(), known._mark(graph, names, node)
            known.nodes[_digest(names[node])] = KnownNode(classes=classes, mark=mark)
        return known

    def found_in(self, graph: Graph, ids: np.ndarray, task: Task) -> Labelled:
        names = _names(ids)
        keys = enumerate(map(_digest, names))
        named = {node: self.nodes[key] for node, key in keys if key in self.nodes}
        nodes = [node for node in named if named[node].mark == self._mark(graph, names, node)]
        if len(nodes) < SAME_GRAPH_SHARE * len(named):
            nodes = []
        held = np.zeros((len(nodes), task.classes), bool)
        for row, node in enumerate(nodes):
            held[row, named[node].classes] = True
        return Labelled(np.array(nodes, np.int64), held if task.multi_label else held.argmax(1))

    def _mark(self, graph: Graph, names: list[str], node: int) -> str:
        if self.marked_by == "features":
            return _digest(_feature_bytes(graph, node).hex())
        if self.marked_by == "neighbour":
            return _digest(_lowest_neighbour(graph, names, node))
        return ""


def _names(ids: np.ndarray) -> list[str]:
    return [str(name).removesuffix(".0") for name in ids.tolist()]


def _digest(text: str) -> str:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()


def _lowest_neighbour(graph: Graph, names: list[str], node: int) -> str:
    """It stays the same as a graph gains nodes, which get higher numbers."""
    senders = graph.adjacency.indices[slice(*graph.adjacency.indptr[node : node + 2])]
    others = (names[sender] for sender in senders.tolist() if sender != node)
    return min(others, key=lambda name: (len(name), name), default="")


def _feature_bytes(graph: Graph, node: int) -> bytes:
    """Alike for dense and sparse storage, and too coarse to mind another machine's rounding."""
    features = graph.features
    if isinstance(features, sparse.csr_array):
        row = slice(*features.indptr[node : node + 2])
        columns, values = features.indices[row], features.data[row]
    else:
        columns = np.flatnonzero(features[node])
        values = features[node, columns]
    return columns.astype("<i4").tobytes() + (values.view(np.uint32) >> 16).astype("<u2").tobytes()
