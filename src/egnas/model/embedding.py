"""A vector for each example: the model's answer, and what its members draw that answer from."""

from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from egnas.core.graph import Floats
from egnas.core.pair_genome import PairNetwork
from egnas.data.raw import Keys
from egnas.data.read.chosen import ExampleIndex
from egnas.estimators import estimator_of
from egnas.estimators.known_labels import KnownLabels
from egnas.model.predictions import keyed_table
from egnas.model.reading import Reading

WIDTH = 64
# The hidden part has length 1. Two sure answers that differ lie farther apart than any two such.
ANSWER_LENGTH = 2


def embedded(reading: Reading, only: Any, encoding: str | None) -> pd.DataFrame:
    """The keys, then `v0`, `v1` …. A model for links gives one for each node, without an answer."""
    model, graph, raw = reading.model, reading.graph, reading.raw
    has_links, shares = bool(model.encoding.pairing), np.array(reading.ensemble.weights)
    keys = Keys(raw.ids) if has_links else raw.keys
    rows = np.arange(len(keys.ids))
    rows = rows if only is None else ExampleIndex(keys).rows(only, raw.layout, encoding)
    known = reading.known or KnownLabels.of(graph, model.task, None)
    summed = np.zeros((len(rows), WIDTH), np.float32)
    with threadpool_limits(1, "blas"):
        for at, member in enumerate(model.members):
            if shares[at] and (isinstance(member.genome, PairNetwork) or not has_links):
                hidden = estimator_of(member.genome).hidden
                found = hidden(member.genome, member.weights, graph, model.task, known)
                if found is not None:
                    summed += np.sqrt(shares[at] / shares.sum()) * _projected(found[rows], at)
        if has_links:
            # Its trees read pairs alone, so where a node lies comes from the graph itself.
            vectors = _unit(summed + _projected(graph.positional_features[rows], len(shares)))
        else:
            answers = model.task.expected(reading.logits(rows))
            vectors = np.hstack([ANSWER_LENGTH * answers, _unit(summed)], dtype=np.float32)
    if keys.is_blank is not None:
        vectors[keys.is_blank[rows]] = np.nan
    named = pd.DataFrame(vectors).add_prefix("v")
    return pd.concat([keyed_table(keys.take(rows), {}), named], axis=1)


def _projected(values: Floats, seed: int) -> Floats:
    """A random projection keeps distances, and is the same on every graph."""
    axes = np.random.default_rng(seed).standard_normal((values.shape[1], WIDTH), np.float32)
    return _unit(values @ axes)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
