"""The values that an example's columns are tried with, in the user's own spelling."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from egnas.core.graph import Features, Floats
from egnas.data.cells import as_text
from egnas.data.encoding import Encoding, Span
from egnas.data.features.encoders import Category, Measured
from egnas.data.features.vectors import with_vectors_spread
from egnas.data.raw import RawGraph
from egnas.data.relations.database import Database
from egnas.data.relations.relations import Feature, aggregated
from egnas.data.table import Table
from egnas.model.explaining.cases import Cause

# A column takes the values of so many other rows, from low to high. With many columns, of fewer.
DONORS, MOST_SWAPS = 5, 320
SAMPLED = 2000
BLANK = "(blank)"


class Swap(NamedTuple):
    """These rows get the `values` of the `donor`. Without one, they get a blank's."""

    span: Span
    rows: np.ndarray
    values: Floats
    donor: int | None


class Columns:
    def __init__(
        self, encoding: Encoding, raw: RawGraph, features: Features, database: Database | None
    ) -> None:
        self._encoding, self._raw, self._features = encoding, raw, features
        self._database, self._spans = database, encoding.spans()
        self._tables: dict[str, tuple[Table, np.ndarray]] = {}

    def swaps(self, rows: np.ndarray, donors: int = DONORS) -> Iterator[list[Swap]]:
        """Each column's swaps that change something. For several rows, named columns' alone."""
        own = _dense(self._features[rows])
        spans = [e for e in self._spans if len(rows) == 1 or not isinstance(e.source, int)]
        if sparse.issparse(self._features):
            # A matrix of ticks is mostly zeros, and those are not tried.
            is_set = np.count_nonzero(own, axis=0)
            spans = [e for e in spans if not isinstance(e.source, int) or is_set[e.columns[0]]]
        count = int(np.clip(MOST_SWAPS // max(len(spans), 1), 1, donors))
        for span in spans:
            given = own[:, span.columns]
            swaps = [Swap(span, rows, *each) for each in self._donors(span, count)]
            blank = Swap(span, rows, np.zeros(len(span.columns), np.float32), None)
            for options in (swaps, [blank]):
                if found := [each for each in options if (each.values != given).any()]:
                    yield found
                    break

    def cause(self, swap: Swap, of: str = "") -> Cause:
        span, is_own = swap.span, of != "neighbours"
        kind = "aggregate" if isinstance(span.source, Feature) else "column"
        values = [self._spelt(span, row) for row in swap.rows[:3].tolist()]
        value = ", ".join(values + ["…"] * (len(swap.rows) > 3))
        blank = "0" if isinstance(span.source, int) else BLANK
        instead = self._spelt(span, swap.donor) if swap.donor is not None else blank
        if swap.donor is None and isinstance(span.source, Measured | Feature):
            instead = "(the median)"
        name = f"{span.name} of {of}" if of and is_own else span.name
        return Cause(kind if is_own else "neighbours' column", name, value, instead)

    def _donors(self, span: Span, count: int) -> list[tuple[Floats, int]]:
        is_ticks = isinstance(span.source, int) and sparse.issparse(self._features)
        if is_ticks or not isinstance(span.source, Measured | Category | Feature | int):
            return []
        rows, sample = self._sample
        values = _dense(sample[:, span.columns])
        keys = values @ np.arange(1, values.shape[1] + 1)
        order = (keys if isinstance(span.source, Category) else values[:, 0]).argsort(kind="stable")
        picked = order[((np.arange(count) + 0.5) / count * len(order)).astype(int)]
        distinct = {values[at].tobytes(): at for at in picked}.values()
        return [(values[at], int(rows[at])) for at in distinct]

    @cached_property
    def _sample(self) -> tuple[np.ndarray, Features]:
        count = min(len(self._raw.keys.ids), self._raw.listed or len(self._raw.ids))
        rows = np.sort(np.random.default_rng(0).permutation(count)[:SAMPLED])
        sample = self._features[rows]
        return rows, sample if isinstance(sample, np.ndarray) else sample.tocsc()

    def _spelt(self, span: Span, row: int) -> str:
        source, raw, relations = span.source, self._raw, self._encoding.relations
        if isinstance(source, int):
            assert raw.matrix is not None
            return _number(raw.matrix[row, source])
        if isinstance(source, Feature):
            assert self._database and relations
            if row >= len(self._database.rows):
                return BLANK
            rows = np.array([row])
            found = aggregated(self._database, [source.aggregate], rows, relations.most_rows)
            return _number(next(found)[0])
        if source.origin not in self._tables:
            own = next(each for each in raw.tables if each.origin == source.origin)
            self._tables[source.origin] = with_vectors_spread(own).table, own.nodes
        table, nodes = self._tables[source.origin]
        name, places = table.named(source.name), np.flatnonzero(nodes == row)[:1]
        return (name and len(places) and as_text(table[name].take(places))[0].as_py()) or BLANK


def _number(value: float) -> str:
    return BLANK if np.isnan(value) else f"{float(f'{value:.6g}'):,.15g}"


def _dense(features: Features) -> Floats:
    return features if isinstance(features, np.ndarray) else features.toarray()
