"""A trained model, with all that it takes to score a graph that it has never seen."""

import sys
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from egnas.core.devices import resolved
from egnas.core.errors import InputError
from egnas.core.graph import Graph
from egnas.core.task import Task
from egnas.data import DataOptions, Encoding
from egnas.model import file
from egnas.model.ensemble import Member, combined
from egnas.model.known_labels import KnownLabels
from egnas.model.predictions import prediction_table
from egnas.training import prepare
from egnas.training.objective import label_columns

if TYPE_CHECKING:
    from torch import nn
    from torch_geometric.data import Data


@dataclass(frozen=True, eq=False)
class Model:
    members: list[Member] = field(repr=False)
    task: Task
    # The user's labels, in the order of the outputs.
    classes: list[Any]
    encoding: Encoding = field(repr=False)
    # Only if a member takes the training labels as input.
    known: KnownLabels | None = field(default=None, repr=False)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a model file. Nothing in it is run as code."""
        return cls(*file.read(Path(path)))

    def save(self, path: str | PathLike[str]) -> None:
        file.write(
            Path(path),
            file.Contents(self.members, self.task, self.classes, self.encoding, self.known),
        )

    def predict(
        self, graph: Any = None, *, device: str = "cpu", quiet: bool = False, **options: Any
    ) -> pd.DataFrame:
        """A row per node: its `id`, the `prediction` and a probability `p_CLASS` per class.

        The data is given as to `egnas.search`. Columns keep the roles they had in training.
        Notes on the data, such as skipped rows, go to standard error unless `quiet`.
        """
        encoded, ids = self._encode(graph, options, quiet)
        prepare(device := resolved(device))
        known = self.known.found_in(encoded, ids, self.task) if self.known else None
        logits = [member.logits(encoded, self.task, device, known) for member in self.members]
        summed = combined([member.weight for member in self.members], logits)
        return prediction_table(ids, self.task.probabilities(summed), self.task, self.classes)

    def encode(self, graph: Any = None, *, quiet: bool = False, **options: Any) -> "Data":
        """The inputs of `to_torch()`: `x`, `edge_index` and `edge_weight`, and the rows' `ids`."""
        import torch
        from torch_geometric.data import Data

        encoded, ids = self._encode(graph, options, quiet)
        edge_index, edge_weight = encoded.edge_list()
        x = encoded.dense_features()
        if self.known:
            known = self.known.found_in(encoded, ids, self.task)
            x = np.hstack([x, label_columns(encoded.nodes, self.task, known)])
        return Data(
            x=torch.tensor(x),
            edge_index=torch.tensor(edge_index),
            edge_weight=torch.tensor(edge_weight),
            ids=ids.tolist(),
        )

    def to_torch(self) -> "nn.Module":
        """A plain module in evaluation mode: `forward(x, edge_index, edge_weight=None)`.

        It returns logits. Their softmax, or with several labels per node their sigmoid, is what
        `predict` gives.
        """
        from egnas.model.torch_module import Ensemble

        return Ensemble(self.members, self.encoding.width, self.task.classes).eval()

    def _encode(self, graph: Any, options: dict[str, Any], quiet: bool) -> tuple[Graph, np.ndarray]:
        known = [option.name for option in fields(DataOptions)]
        for name in options:
            if name not in known:
                raise InputError(f"unknown option {name!r}; the options are {', '.join(known)}")
        notes: list[str] = []
        encoded = self.encoding.encode(graph, DataOptions(**options), notes)
        for note in () if quiet else notes:
            print(f"Note: {note}", file=sys.stderr)
        return encoded
