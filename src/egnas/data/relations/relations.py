"""What a model takes from the tables around its examples, in training and ever after."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby

import numpy as np
import pyarrow as pa
from pydantic import Field as Bounded
from pydantic import PositiveFloat, PositiveInt
from scipy import sparse

from egnas.core.graph import Graph, stored_by_density
from egnas.core.neighbourhood import with_values
from egnas.data.cells import filled
from egnas.data.drift import is_gone
from egnas.data.features.assembly import side_by_side
from egnas.data.features.scaling import scaled
from egnas.data.raw import RawGraph, Stored
from egnas.data.relations.aggregates import Aggregate, Condition, Field, Path
from egnas.data.relations.columns import Encoder, read_table
from egnas.data.relations.database import Database, taken
from egnas.data.relations.paths import Reached
from egnas.data.relations.views import CHUNK_EXAMPLES, View, finite, in_chunks, ratio

# Some of the examples, rising. None: all.
type Asked = np.ndarray | None
# An example hears the labels of those that its latest so many rows name.
LABELS_HEARD = 32


class Scale(Stored):
    centre: float
    scale: PositiveFloat


class Feature(Scale):
    aggregate: Aggregate
    words: str
    # Its share of what all gained in the trees that chose them.
    share: float
    marks_missing: bool
    # With times: its range in training, beyond which a model knows nothing.
    bounds: tuple[float, float] | None = None


class Input(Scale):
    field: Field


class Messages(Stored):
    """The latest rows of a path, as nodes that send to their example."""

    path: Path
    rows: PositiveInt
    numbers: tuple[Input, ...]
    marks: tuple[Condition, ...]

    @property
    def width(self) -> int:
        return 2 + len(self.numbers) + len(self.marks)

    @property
    def fields(self) -> list[Field]:
        return [each.field for each in self.numbers] + [each.field for each in self.marks]

    def nodes(self, whole: View) -> tuple[np.ndarray, sparse.csr_array]:
        """Each node's example, and its features: its type, its recency, and its row's values."""
        view = View(whole.database, self.path, whole.examples, whole.reached.latest(self.rows))
        places = view.starts[1:][view.owners] - np.arange(len(view))
        columns = [np.ones(len(view)), (view.table.times is not None) / places]
        columns += [scaled(view.values(e.field), e.centre, e.scale) for e in self.numbers]
        columns += [view.chosen((each,)) for each in self.marks]
        return view.examples[view.owners], sparse.csr_array(np.array(columns, np.float32).T)


class Neighbours(Stored):
    """The entity's rows at the end of a path, or those that a reference there names."""

    path: Path
    join: str | None

    def rows(self, whole: View) -> Reached:
        """For each example, without its own."""
        owners, rows = whole.reached.latest(LABELS_HEARD)
        rows = taken(whole.table.references[self.join].rows, rows, -1) if self.join else rows
        examples = whole.examples[owners].astype(np.int32)
        return Reached(examples, rows).part((rows >= 0) & (rows != whole.database.rows[examples]))


class Relations(Stored):
    columns: dict[str, tuple[Encoder, ...]] = Bounded(default_factory=dict)
    # An example reads at most so many of the latest rows that refer to any one row.
    most_rows: PositiveInt = 1
    features: tuple[Feature, ...] = ()
    messages: tuple[Messages, ...] = ()
    # With times: whose earlier labels an example hears.
    neighbours: tuple[Neighbours, ...] = ()
    # With times, how features are stored must not depend on later examples.
    is_dense: bool | None = None
    # Of each table that refers to the entity, the share of the examples that had a row in it.
    reached: dict[str, float] = Bounded(default_factory=dict)

    @property
    def width(self) -> int:
        return sum(1 + each.marks_missing for each in self.features)

    def reads_columns_of(self, entity: str | None) -> bool:
        """Whether a path leads on to the entity's columns, and so to other rows of it."""
        fields = (
            field for each in self.features for path, field in each.aggregate.fields() if path
        )
        names = {each.name for each in self.columns.get(entity or "", ())}
        return any(each.joins and each.column in names for each in fields)

    def database(self, raw: RawGraph) -> Database:
        assert raw.database
        tables = raw.database.tables
        columns = {t: read_table(t, own, raw) for t, own in self.columns.items()}
        database, count = Database(raw.database, columns), len(raw.keys.ids)
        for title, share in reached_shares(database, count).items():
            if (before := self.reached.get(title, 0)) >= 0.5 and is_gone(
                share * count, before * count
            ):
                place = tables[title].columns.name
                raw.drift.append(f"{place} names next to none of the examples, unlike in training")
        raw.notes += _staleness(database)
        return database

    def added_to(self, graph: Graph, raw: RawGraph, database: Database) -> Graph:
        blocks = [graph.features] * bool(graph.width) + [self._aggregated(database, graph.nodes)]
        features = side_by_side(blocks, graph.nodes)
        if self.is_dense is None:
            features = stored_by_density(features)
        elif not self.is_dense:
            features = sparse.csr_array(features)
        elif not isinstance(features, np.ndarray):
            features = features.toarray(order="C")
        earlier = self._earlier(database, raw) if database.is_timed else None
        graph = replace(graph, features=features, earlier=earlier)
        return replace(graph, typed=self._typed(graph, database)) if self.messages else graph

    def renewed(self, graph: Graph, database: Database, examples: Asked) -> Graph:
        """With what these examples take from a changed database. No other can be scored after."""
        rows = np.arange(graph.nodes) if examples is None else examples
        values = self._aggregated(database, graph.nodes, examples)[rows]
        columns = np.arange(graph.width - self.width, graph.width)
        graph = with_values(replace(graph, typed=None), rows, columns, values)
        typed = self._typed(graph, database, examples) if self.messages else None
        return replace(graph, typed=typed) if typed else graph

    def _aggregated(self, database: Database, nodes: int, asked: Asked = None) -> np.ndarray:
        block, features = np.zeros((nodes, self.width), np.float32), self.features

        def fill(examples: np.ndarray) -> None:
            found = aggregated(database, [e.aggregate for e in features], examples, self.most_rows)
            columns = []
            for each, values in zip(features, found, strict=True):
                bounded = values.clip(*each.bounds) if each.bounds else values
                columns.append(scaled(bounded, each.centre, each.scale))
                columns += [np.isnan(values)] * each.marks_missing
            block[examples] = np.array(columns, np.float32).reshape(-1, len(examples)).T

        by_chunk(database, fill, asked)
        return block

    def _over[T](
        self, database: Database, path: Path, work: Callable[[View], T], asked: Asked = None
    ) -> list[T]:
        def run(examples: np.ndarray) -> list[T]:
            return [*map(work, in_chunks(database, path, examples, self.most_rows))]

        return [each for chunk in by_chunk(database, run, asked) for each in chunk]

    def _typed(self, graph: Graph, database: Database, asked: Asked = None) -> Graph:
        blocks, receivers = [sparse.csr_array(graph.features)], []
        for each in self.messages:
            examples, features = zip(
                *self._over(database, each.path, each.nodes, asked), strict=True
            )
            blocks.append(sparse.vstack(features))
            receivers += examples
        features = sparse.csr_array(sparse.block_diag(blocks, "csr", np.float32))
        return graph.with_senders(features, np.concatenate(receivers))

    def _earlier(self, database: Database, raw: RawGraph) -> sparse.csr_array:
        count, given = len(database.rows), raw.labels
        labelled = np.unique(given.nodes[filled(given.values)]) if given else np.zeros(0, int)
        walk = sparse.csr_array((count, count), dtype=np.float32)
        for each in self.neighbours:
            found = zip(*self._over(database, each.path, each.rows), strict=True)
            walk = walk + latest_examples(database, Reached(*map(np.concatenate, found)), labelled)
        return sparse.csr_array(walk / max(len(self.neighbours), 1), dtype=np.float32)


def aggregated(
    database: Database, aggregates: Sequence[Aggregate], examples: np.ndarray, most_rows: int
) -> Iterator[np.ndarray]:
    """Each path is walked once, and each of its columns read once."""
    parts = dict.fromkeys(replace(e, per=None) for a in aggregates for e in (a, a.per) if e)
    found: dict[Aggregate, list[np.ndarray]] = {each: [] for each in parts}
    for path, alike in groupby(sorted(parts, key=lambda each: repr(each.path)), lambda e: e.path):
        own = [*alike]
        for view in in_chunks(database, path, examples, most_rows):
            for each in own:
                found[each].append(view.summary(each))
    for each in aggregates:
        values = finite(np.concatenate(found[replace(each, per=None)]))
        yield ratio(values, finite(np.concatenate(found[each.per]))) if each.per else values


def by_chunk[T](
    database: Database, work: Callable[[np.ndarray], T], asked: Asked = None
) -> list[T]:
    examples = np.arange(len(database.rows)) if asked is None else asked[asked < len(database.rows)]
    if asked is not None and len(examples) <= CHUNK_EXAMPLES:
        return [work(examples)]
    chunks = np.array_split(examples, min(len(examples), max(len(examples) // CHUNK_EXAMPLES, 2)))
    with ThreadPoolExecutor(min(pa.cpu_count(), 8)) as pool:
        return [*pool.map(work, chunks)]


def latest_examples(database: Database, named: Reached, labelled: np.ndarray) -> sparse.csr_array:
    """Takes the mean, over the rows that an example names, of their latest earlier example."""
    ranks = np.unique(database.as_of, return_inverse=True)[1]
    keys = database.rows[labelled].astype(np.int64) << 32 | ranks[labelled]
    order = keys.argsort(kind="stable")
    places = keys[order].searchsorted(named.rows.astype(np.int64) << 32 | ranks[named.owners]) - 1
    senders = taken(labelled[order], places, -1)
    found = Reached(named.owners, senders).part(taken(database.rows, senders, -1) == named.rows)
    # In the order of the examples, so that later ones cannot change the order of a sum.
    receivers, senders = found.in_order()
    shares = (1 / np.bincount(receivers)[receivers]).astype(np.float32)
    return sparse.csr_array((shares, (receivers, senders)), (len(ranks),) * 2)


def _staleness(database: Database) -> Iterator[str]:
    """Tables that end long before the examples make all of them look idle."""
    for title in dict(database.referring(database.entity)) if database.is_timed else ():
        times = database.tables[title].times
        if times is not None and len(times := times[np.isfinite(times)]) > 100:
            if database.as_of.min() > times[-1] + np.ptp(times) / 4:
                yield f"The last row of {title} is long before every example; is it up to date?"
            elif database.as_of.max() <= times[0]:
                yield f"No row of {title} is before any example, so none is seen."


def reached_shares(database: Database, examples: int) -> dict[str, float]:
    has_rows: dict[str, np.ndarray] = {}
    for title, column in database.referring(database.entity):
        sizes = np.diff(database.tables[title].indexes[column].starts)[database.rows[:examples]]
        has_rows[title] = has_rows.get(title, False) | (sizes > 0)
    return {title: float(each.mean()) for title, each in has_rows.items()}
