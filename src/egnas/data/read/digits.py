"""A graph that needs no download: scikit-learn's digits, each linked to those most like it."""

import numpy as np
import pyarrow as pa

from egnas.data.cells import as_text
from egnas.data.raw import TEST, TRAIN, VALIDATION, RawGraph, RawLabels

NEIGHBOURS = 8
TRAIN_PER_CLASS = 5
VALIDATION_PER_CLASS = 30


def read_digits() -> RawGraph:
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    # Whole-number distances and a stable sort give the same graph on every machine.
    lengths = (pixels**2).sum(axis=1)
    distances = lengths[:, None] + lengths - 2 * pixels @ pixels.T
    np.fill_diagonal(distances, np.inf)
    senders = distances.argsort(axis=1, kind="stable")[:, :NEIGHBOURS].ravel()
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
