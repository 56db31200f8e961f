"""A graph that needs no download: scikit-learn's digits, each linked to those most like it."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa

from egnas.data.cells import as_text
from egnas.data.raw import TEST, TRAIN, VALIDATION, RawGraph, RawLabels

NEIGHBOURS = 8
TRAIN_PER_CLASS = 5
VALIDATION_PER_CLASS = 30


def read_digits() -> RawGraph:
    # Importing scikit-learn would take longer than the shortest search.
    package = find_spec("sklearn")
    assert package and package.origin
    rows = np.loadtxt(Path(package.origin).parent / "datasets/data/digits.csv.gz", delimiter=",")
    pixels, labels = rows[:, :-1], rows[:, -1].astype(int)
    # Whole-number distances, with ties broken by the row, give the same graph on every machine.
    lengths = (pixels**2).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * pixels @ pixels.T
    keys = distances.astype(np.int32) * len(rows) + np.arange(len(rows), dtype=np.int32)
    np.fill_diagonal(keys, np.iinfo(np.int32).max)
    senders = np.sort(keys, axis=1)[:, :NEIGHBOURS].ravel().astype(np.int64) % len(rows)
    receivers = np.arange(len(labels)).repeat(NEIGHBOURS)

    parts = np.full(len(labels), TEST, np.int8)
    random = np.random.RandomState(0)
    for digit in range(10):
        members = random.permutation(np.flatnonzero(labels == digit))
        parts[members[:TRAIN_PER_CLASS]] = TRAIN
        parts[members[TRAIN_PER_CLASS:][:VALIDATION_PER_CLASS]] = VALIDATION
    nodes = np.arange(len(labels))
    return RawGraph(
        "digits",
        nodes,
        senders,
        receivers,
        matrix=pixels / 16,
        matrix_scaling="none",
        labels=RawLabels("digits", nodes, as_text(pa.array(labels))),
        parts=parts,
    )
