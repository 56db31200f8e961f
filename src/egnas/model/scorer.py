"""A model with the known data read once, for scoring a few examples at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from egnas.backends.cpu import threads
from egnas.core.errors import InputError
from egnas.core.graph import Floats, Graph
from egnas.data import DataOptions
from egnas.data.adding import with_new_rows
from egnas.data.cells import quoted
from egnas.data.options import SOURCES
from egnas.data.raw import RawGraph
from egnas.data.summary import listed
from egnas.data.table import Table
from egnas.executors.machine import default_threads
from egnas.model import links
from egnas.model.explaining.cases import as_table
from egnas.model.explaining.explain import explanations
from egnas.model.growing import Growth
from egnas.model.pair_scores import PairScorer
from egnas.model.reading import Reading, read, report, show_note
from egnas.options import Prediction, PredictOptions, public

if TYPE_CHECKING:
    from egnas.model.model import Model

_NOTHING_ASKED = "the new rows hold no example; give some, or name those to score with --only"


class Scorer:
    """`Model.attach` makes one. It never changes, and threads may share it: calls take turns."""

    def __init__(self, model: "Model", graph: Any, options: dict[str, Any]) -> None:
        self._model, self._options, self._lock = model, options, threading.Lock()
        # Finding the libraries takes longer than scoring a node.
        self._libraries, self._threads = ThreadpoolController(), cache(default_threads)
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
        # Those that say how data is read, unless they say what they said when it was attached.
        roles = given.keys() - {*SOURCES, *Prediction.__annotations__, "encoding"}
        roles = {name for name in roles if given[name] != self._options.get(name)}
        given = {name: e for name, e in self._options.items() if name not in SOURCES} | given
        model = self._model
        if not new and graph is None and (roles or model.encoding.pooling):
            return model.predict(self._graph, **self._options | given)
        if model.encoding.pooling:
            return model.predict(graph, **given)
        if (renamed := roles - {"as_of"}) and not self._is_plain:
            flag = min(renamed).replace("_", "-")
            raise InputError(f"new rows need the attached tables' columns; leave out --{flag}")
        if graph is not None:
            raise InputError("give new rows as tables, such as --nodes and --edges")
        links.check_question(given, bool(model.encoding.pairing))
        data, asked = model.data_options(given), given.get("only")
        with self._turn():
            if new and self._is_plain:
                growth = Growth(self._reading, *self._new_rows(data, given))
                rows = self._asked_of(growth, asked, data.encoding)
                reading, places = growth.around(rows)
                return reading.table(growth.keys(rows), reading.logits(places))
            reading, added = self._with_rows(new, data, given) if new else (self._reading, None)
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
            logits = reading.logits(rows) if new or reading.is_local(rows) else self._logits[rows]
            return reading.table(reading.raw.keys.take(rows), logits)

    def explain(self, ids: Any, about: str | None = None) -> pd.DataFrame:
        """As `Model.explain`, for examples of the attached data."""
        if self._model.encoding.pooling:
            return self._model.explain(self._graph, ids=ids, about=about, **self._options)
        with self._turn():
            return as_table(*explanations(self._reading, ids, about, self._options.get("encoding")))

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with (
            self._lock,
            self._libraries.limit(limits=1, user_api="blas"),
            threads.allowing(self._threads),
        ):
            yield

    @cached_property
    def _logits(self) -> Floats:
        """Where a neighbourhood is most of the graph, one pass answers every later question."""
        return self._reading.logits(np.arange(self._reading.graph.nodes))

    @cached_property
    def _pair_scorer(self) -> PairScorer:
        return PairScorer.of(self._reading)

    def _new_rows(self, data: DataOptions, options: dict[str, Any]) -> tuple[Graph, RawGraph]:
        encoding = self._model.encoding
        if encoding.layout.first_row is not None:
            raise InputError("the nodes have no id column, so new rows cannot name them; add one")
        new, raw = encoding.encode(None, data, bool(self._reading.known), is_whole=False)
        # Its notes would take the known nodes for missing ones.
        others = raw.ids[raw.listed :]
        unknown = [*map(quoted, others[self._reading.index.first(others) < 0][:100])]
        note = f"Endpoints that are no known node became nodes without features: {listed(unknown)}."
        report(replace(raw, notes=[note] * bool(unknown)), options, show_note)
        return new, raw

    def _asked_of(self, growth: Growth, asked: Any, encoding: str | None) -> np.ndarray:
        if asked is None:
            if not len(growth.listed):
                raise InputError(_NOTHING_ASKED)
            return growth.listed
        index = self._reading.index.extended(growth.added_ids)
        return index.rows(asked, self._model.encoding.layout, encoding)

    def _with_rows(
        self, new: dict[str, Any], data: DataOptions, options: dict[str, Any]
    ) -> tuple[Reading, Table | None]:
        """All the data read again, and the new examples' rows."""
        old = self._reading.raw
        tables, added = with_new_rows(self._model.encoding, old.sources, new, data.encoding)
        others: dict[str, Any] = {name: self._options.get(name) for name in SOURCES}
        raw = (reading := read(self._model, None, replace(data, **others | tables))).raw
        notes = [each for each in raw.notes if each not in old.notes]
        drift = [each for each in raw.drift if each not in old.drift]
        report(replace(raw, notes=notes, drift=drift), options, show_note)
        return reading, added
