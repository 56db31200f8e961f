"""A model with the known data read once, for scoring a few examples at a time."""

import threading
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from egnas.core.errors import InputError
from egnas.data.adding import with_new_rows
from egnas.data.options import SOURCES
from egnas.data.raw import Keys
from egnas.model import links
from egnas.model.explaining.cases import as_table
from egnas.model.explaining.explain import explanations
from egnas.model.growing import Growth
from egnas.model.pair_scores import PairScorer
from egnas.model.predictions import prediction_table
from egnas.model.reading import Reading, read, report, show_note
from egnas.options import PredictOptions, public

if TYPE_CHECKING:
    from egnas.model.model import Model


class Scorer:
    """`Model.attach` makes one. It never changes, and threads may share it: calls take turns."""

    def __init__(self, model: "Model", graph: Any, options: dict[str, Any]) -> None:
        self._model, self._options, self._lock = model, options, threading.Lock()
        # Finding the libraries takes longer than scoring a node.
        self._libraries = ThreadpoolController()
        encoding, data = model.encoding, model.data_options(options)
        # The features of other tasks read more than a node's neighbours, and are made again.
        self._is_plain = not (encoding.relations or encoding.pairing or encoding.layout.tables)
        self._graph = graph
        if not encoding.pooling:
            self._reading = read(model, graph, data, keeps_tables=not self._is_plain)
            report(self._reading.raw, options, show_note)
            self._reading.warm_up()

    @public(PredictOptions)
    def predict(self, graph: Any = None, **options: Unpack[PredictOptions]) -> pd.DataFrame:
        """As `Model.predict` on the attached data with these rows added, for the new examples.

        `only` names others to score, old or new. A row with a known id takes the old one's place.
        """
        given: dict[str, Any] = {
            name: value for name, value in options.items() if value is not None
        }
        new = {name: given[name] for name in SOURCES if name in given}
        given = {name: e for name, e in self._options.items() if name not in SOURCES} | given
        model = self._model
        if model.encoding.pooling:
            is_new = new or graph is not None
            return model.predict(
                graph if is_new else self._graph, **given if is_new else self._options | given
            )
        if graph is not None:
            raise InputError("give new rows as tables, such as --nodes and --edges")
        links.check_question(given, bool(model.encoding.pairing))
        data = model.data_options(given)
        with self._lock, self._libraries.limit(limits=1, user_api="blas"):
            reading, asked = self._reading, given.get("only")
            if new and self._is_plain:
                growth = Growth(reading, *self._new_rows(data, given))
                rows = self._asked_of(growth, asked, data.encoding)
                return _table(*growth.around(rows), growth.keys(rows))
            added = None
            if new:
                tables, added = with_new_rows(
                    model.encoding, reading.raw.sources, new, data.encoding
                )
                others: dict[str, Any] = {name: self._options.get(name) for name in SOURCES}
                reading = read(model, None, replace(data, **others | tables))
                self._report_news(reading, given)
            if model.encoding.pairing:
                scorer = PairScorer.of(reading) if new else self._pair_scorer
                return links.answers(scorer, reading, given, show_note, lambda line: None)
            layout, rows = model.encoding.layout, np.arange(len(reading.raw.keys.ids))
            if asked is None and new and not added:
                raise InputError(_NOTHING_ASKED)
            if asked is None and added and (layout.has_edge_labels or layout.as_of):
                rows = rows[-len(added) :]
            elif asked is not None or added:
                rows = reading.index.rows(added if asked is None else asked, layout, data.encoding)
            return _table(reading, rows, reading.raw.keys.take(rows))

    def explain(self, ids: Any, about: str | None = None) -> pd.DataFrame:
        """As `Model.explain`, for examples of the attached data."""
        if self._model.encoding.pooling:
            return self._model.explain(self._graph, ids=ids, about=about, **self._options)
        with self._lock, self._libraries.limit(limits=1, user_api="blas"):
            return as_table(*explanations(self._reading, ids, about, self._options.get("encoding")))

    @cached_property
    def _pair_scorer(self) -> PairScorer:
        return PairScorer.of(self._reading)

    def _new_rows(self, data: Any, options: dict[str, Any]) -> tuple[Any, Any]:
        encoding = self._model.encoding
        if encoding.layout.first_row is not None:
            raise InputError("the nodes have no id column, so new rows cannot name them; add one")
        new, raw = encoding.encode(None, data, bool(self._reading.known), is_whole=False)
        # Its notes would take the known nodes for missing ones.
        report(replace(raw, notes=[]), options, show_note)
        return new, raw

    def _asked_of(self, growth: Growth, asked: Any, encoding: str | None) -> np.ndarray:
        if asked is None:
            if not len(growth.listed):
                raise InputError(_NOTHING_ASKED)
            return growth.listed
        index = self._reading.index.extended(growth.added_ids)
        return index.rows(asked, self._model.encoding.layout, encoding)

    def _report_news(self, reading: Reading, options: dict[str, Any]) -> None:
        old, raw = self._reading.raw, reading.raw
        notes, drift = (
            [e for e in a if e not in b]
            for a, b in ((raw.notes, old.notes), (raw.drift, old.drift))
        )
        report(replace(raw, notes=notes, drift=drift), options, show_note)


_NOTHING_ASKED = "the new rows hold no example; give some, or name those to score with --only"


def _table(reading: Reading, rows: np.ndarray, keys: Keys) -> pd.DataFrame:
    task, classes = reading.model.task, reading.model.classes
    expected = task.expected(reading.logits(rows))
    return prediction_table(keys, expected, reading.ensemble.deciding(task), classes)
