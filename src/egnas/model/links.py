"""The tables that a model for links gives."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from egnas.core.errors import InputError
from egnas.core.graph import Floats
from egnas.core.pairs import NO_KIND
from egnas.core.problem import Labelled
from egnas.data import Dataset
from egnas.data.raw import Keys
from egnas.data.read.chosen import ExampleIndex
from egnas.data.read.pairs import read_pairs
from egnas.model.pair_scores import PairScorer
from egnas.model.partners import MOST_TOP, likeliest_partners, ranks_within
from egnas.model.predictions import keyed_table
from egnas.model.reading import Reading
from egnas.tasks.links import EDGE, link_scores


def check_question(options: dict[str, Any], has_links: bool) -> None:
    asked, top = (
        [name for name in ("pairs", "top") if options.get(name) is not None],
        options.get("top"),
    )
    if asked and not has_links:
        raise InputError(f"--{asked[0]} needs a model that was searched with --task links")
    if has_links and len(asked) != 1:
        raise InputError(
            "the model predicts links; give either --pairs, a table of pairs to score, or "
            "--top, the number of new partners to find for each node"
        )
    if asked == ["pairs"] and options.get("only") is not None:
        raise InputError("--pairs says what is scored; leave out --only")
    if top is not None and not (isinstance(top, Integral) and 1 <= int(top) <= MOST_TOP):
        raise InputError(f"--top takes a whole number from 1 to {MOST_TOP:,}, not {top!r}")


def answers(
    scorer: PairScorer,
    reading: Reading,
    options: dict[str, Any],
    note: Callable[[str], None],
    tell: Callable[[str], None],
) -> pd.DataFrame:
    raw = reading.raw
    # One thread each, so that every machine size rounds alike.
    with threadpool_limits(1, "blas"):
        if options.get("top") is None:
            ends, keys = read_pairs(options["pairs"], raw, options.get("encoding"))
            return keyed_table(keys, {"score": scorer.scores(ends)})
        kinds, kind = scorer.known.kinds, raw.layout.other_kind
        if (lacking := int((kinds == NO_KIND).sum())) and not options.get("quiet"):
            note(f"Note: {lacking:,} node(s) are of no known kind, and are left out.")
        is_source = np.isin(kinds, np.flatnonzero(scorer.known.allowed.sum(axis=1)))
        if kind:
            # The two kinds' ids look alike, so each keeps to its own column.
            is_source &= (np.arange(len(kinds)) < raw.listed) == bool(kind[0])
        if (only := options.get("only")) is not None:
            nodes = np.flatnonzero(is_source)
            index = ExampleIndex(Keys(raw.as_given(nodes)))
            is_source = np.isin(
                np.arange(len(kinds)), nodes[index.rows(only, raw.layout, options.get("encoding"))]
            )
        ends, scores = likeliest_partners(
            scorer,
            np.flatnonzero(is_source),
            options["top"],
            lambda done, total: tell(f"partners found for {done:,} of {total:,} nodes"),
        )
    ends, scores = (each[is_source[ends[:, 0]]] for each in (ends, scores))
    keys = Keys(raw.as_given(ends[:, 0]), targets=raw.as_given(ends[:, 1]))
    return keyed_table(keys, {"rank": 1 + ranks_within(ends[:, 0]), "score": scores})


def examples_table(dataset: Dataset, expected: Floats) -> pd.DataFrame:
    """The edges that were examples, and the non-edges that they were scored against."""
    problem = dataset.problem
    every = Labelled.joined([problem.train, problem.validation, dataset.holdout])
    labels = every.labels[np.argsort(every.nodes)]
    columns = {
        "linked": (labels["kind"] == EDGE).astype(int),
        "score": link_scores(expected, labels),
    }
    return keyed_table(dataset.keys, {"split": dataset.split, **columns})
