"""Loading yields a problem and a separate holdout, so that a search cannot see test labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from egnas.core.problem import Labelled, Problem
from egnas.core.task import Task
from egnas.data.encoding import Encoding, read
from egnas.data.options import DataOptions
from egnas.data.raw import PARTS
from egnas.data.summary import Summary


@dataclass(frozen=True)
class Dataset:
    problem: Problem
    holdout: Labelled
    ids: np.ndarray
    split: np.ndarray
    classes: list[Any]
    encoding: Encoding
    summary: Summary


def load(graph: object = None, options: DataOptions | None = None, seed: int = 0) -> Dataset:
    """Read a name, a path, a PyG `Data`, a NetworkX graph, or the tables in `options`."""
    options = options or DataOptions()
    raw = read(graph)
    encoding = Encoding(raw.matrix.shape[1], options.directed)
    encoded = encoding.apply(raw)
    train, validation, test = (
        Labelled(nodes, raw.labels[nodes])
        for nodes in (np.flatnonzero(raw.parts == part) for part in range(3))
    )
    counts = np.bincount(np.concatenate([train.labels, validation.labels])).tolist()
    classes = list(range(len(counts)))
    task = Task.for_labels(train.labels, len(classes), options.metric)
    split = dict(zip(PARTS, np.bincount(raw.parts, minlength=4).tolist(), strict=True))
    summary = Summary(
        raw.name,
        encoded.nodes,
        encoded.edges,
        encoded.directed,
        False,
        encoded.width,
        split,
        classes,
        counts,
        [],
        [],
    )
    problem = Problem(encoded, task, train, validation)
    ids = np.arange(encoded.nodes)
    return Dataset(problem, test, ids, np.array(PARTS)[raw.parts], classes, encoding, summary)
