"""The training labels that a network with `label_input` reads, and finding their nodes again."""

import hashlib
from typing import Self

import numpy as np
from pydantic import BaseModel, NonNegativeInt
from scipy import sparse

from egnas.core.graph import Graph
from egnas.core.problem import Labelled
from egnas.core.task import Task


class KnownLabels(BaseModel):
    """Classes by a digest of the node's id, so that a model file lists nobody."""

    classes: dict[str, list[NonNegativeInt]]
    # Row numbers recur in any other graph, so there a node's features must match as well.
    by_features: bool

    @classmethod
    def of(
        cls, graph: Graph, ids: np.ndarray, task: Task, train: Labelled, has_features: bool
    ) -> Self:
        names = _names(ids)
        are_rows = any(names == [str(first + row) for row in range(len(ids))] for first in (0, 1))
        by_features = are_rows and has_features
        keys = _keys(graph, names, train.nodes.tolist(), by_features)
        held = (np.flatnonzero(row).tolist() for row in task.indicators(train.labels))
        return cls(classes=dict(zip(keys, held, strict=True)), by_features=by_features)

    def found_in(self, graph: Graph, ids: np.ndarray, task: Task) -> Labelled:
        keys = _keys(graph, _names(ids), [*range(graph.nodes)], self.by_features)
        nodes = [node for node, key in enumerate(keys) if key in self.classes]
        held = np.zeros((len(nodes), task.classes), bool)
        for row, node in enumerate(nodes):
            held[row, self.classes[keys[node]]] = True
        return Labelled(np.array(nodes, np.int64), held if task.multi_label else held.argmax(1))


def _names(ids: np.ndarray) -> list[str]:
    return [str(name).removesuffix(".0") for name in ids.tolist()]


def _keys(graph: Graph, names: list[str], nodes: list[int], by_features: bool) -> list[str]:
    def digest(node: int) -> str:
        content = names[node].encode(errors="surrogatepass")
        if by_features:
            content += _feature_bytes(graph, node)
        return hashlib.blake2b(content, digest_size=8).hexdigest()

    return [digest(node) for node in nodes]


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
