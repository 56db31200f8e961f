"""Explanations of chosen examples, for every task."""

from typing import Any

import numpy as np

from egnas.core.errors import InputError
from egnas.data.raw import Keys
from egnas.data.read.pairs import read_pairs
from egnas.model.explaining.cases import Question, explanation, titles
from egnas.model.explaining.graphs import GraphExplainer
from egnas.model.explaining.nodes import NodeExplainer
from egnas.model.explaining.pairs import PairExplainer
from egnas.model.reading import Reading

MOST_EXAMPLES = 1000


def explanations(
    reading: Reading, ids: Any, about: str | None, encoding: str | None, most: int | None = None
) -> tuple[Keys, list[dict[str, Any]]]:
    """For links, the `ids` are pairs. The caller holds BLAS to one thread."""
    model, raw = reading.model, reading.raw
    has_links = bool(model.encoding.pairing)
    question = Question(reading.ensemble.deciding(model.task), model.classes, about, has_links)
    explainer: Any
    if isinstance(ids, tuple) and (has_links or raw.keys.targets is not None):
        ids = [ids] if all(map(np.isscalar, ids)) else [*ids]
    if has_links:
        (examples, keys), explainer = read_pairs(ids, raw, encoding), PairExplainer(reading)
    else:
        keys = raw.keys.take(examples := reading.index.rows(ids, raw.layout, encoding))
        is_whole = model.encoding.pooling
        explainer = (GraphExplainer if is_whole else NodeExplainer)(reading, question)
    if len(examples) > (most := most or MOST_EXAMPLES):
        raise InputError(f"at most {most:,} examples are explained at once, not {len(examples):,}")
    cases = map(explainer.case, examples if has_links else examples.tolist())
    pairs = zip(cases, titles(keys), strict=True)
    return keys, [explanation(case, question, title) for case, title in pairs]
