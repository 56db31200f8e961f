"""How a graph's values become a model's inputs, in training and ever after."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from egnas.core.errors import InputError
from egnas.core.graph import Graph
from egnas.data.digits import read_digits
from egnas.data.options import DataOptions
from egnas.data.planetoid import FOLDERS, read_planetoid
from egnas.data.raw import RawGraph


def read(graph: object) -> RawGraph:
    if graph == "digits":
        return read_digits()
    if graph in FOLDERS:
        return read_planetoid(str(graph))
    raise InputError(f"unknown graph {graph!r}; choose from digits, {', '.join(FOLDERS)}")


@dataclass(frozen=True)
class Encoding:
    width: int
    directed: bool = False
    has_own_features: bool = True

    def to_dict(self) -> dict[str, Any]:
        return {"width": self.width, "directed": self.directed}

    @classmethod
    def from_dict(cls, stored: object) -> Self:
        if not isinstance(stored, dict) or set(stored) != {"width", "directed"}:
            raise InputError("the model's feature encoding is damaged")
        return cls(**stored)

    def encode(self, graph: object, options: DataOptions) -> tuple[Graph, np.ndarray]:
        encoded = self.apply(read(graph))
        return encoded, np.arange(encoded.nodes)

    def apply(self, raw: RawGraph) -> Graph:
        features = raw.matrix
        if not isinstance(features, np.ndarray):
            features = sparse.diags_array(1 / features.sum(axis=1).clip(1e-12)) @ features
        return Graph.from_edges(features, raw.senders, raw.receivers, directed=self.directed)
