"""The inputs of each task, and how each is spoilt: a column is shuffled, and rows are removed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from egnas import chemistry
from egnas.core.genome import Genome
from egnas.core.graph import Graph
from egnas.core.neighbourhood import with_values, without_edges
from egnas.core.pairs import KnownEdges, PairGraph
from egnas.data import Dataset
from egnas.data.graphs.edits import copies, encoded
from egnas.data.raw import RawMembers
from egnas.data.relations import edits
from egnas.data.relations.database import Database
from egnas.data.relations.relations import Feature
from egnas.estimators.known_labels import KnownLabels

_NONE = np.zeros(0, int)


class Column(NamedTuple):
    name: str
    table: str
    # Its own features, and the table in which it is shuffled too, for what is derived from it.
    features: np.ndarray = _NONE
    source: str | None = None


class Spoilt(NamedTuple):
    graph: Graph
    known: KnownLabels | None
    # The held-out rows in `graph`, and which of all they are.
    rows: np.ndarray
    changed: np.ndarray | slice = np.s_[:]
    # What is added to their logits.
    shift: Any = 0


# A kind, a name and a table, as in the records, and what spoils it.
Whole = tuple[str, str, str, Callable[[], Spoilt]]


class Spoiler:
    """For nodes, with the tables around them."""

    def __init__(
        self, dataset: Dataset, rows: np.ndarray, known: KnownLabels, genomes: list[Genome]
    ) -> None:
        self.dataset, self.encoding, self.graph = dataset, dataset.encoding, dataset.problem.graph
        self.rows, self.known = rows, known
        self._reads_labels = any(each.label_input for each in genomes)

    def columns(self) -> list[Column]:
        layout, found = self.encoding.layout, {}
        entity = layout.entity if layout.has_tables or layout.has_edge_labels else None
        for name, features, source in self.encoding.spans():
            if not isinstance(source, Feature):
                table = getattr(source, "origin", "features")
                is_own = table == ("examples" if layout.has_edge_labels else "nodes")
                table = entity if entity and is_own else table
                found[table, name] = Column(name, table, features)
        for table, encoders in (
            self.encoding.relations.columns.items() if self.encoding.relations else ()
        ):
            for name in (each.name for each in encoders):
                own = found.get((table, name), Column(name, table))
                found[table, name] = own._replace(source=table)
        return [*found.values()]

    def shuffled(self, columns: Sequence[Column]) -> Spoilt:
        graph, database = _shuffled(self.graph, columns, len(self.dataset.keys.ids)), None
        for each in columns:
            if each.source and self.dataset.database:
                database = edits.shuffled(database or self.dataset.database, each.source, each.name)
        return self._with(graph, database)

    def wholes(self) -> Iterator[Whole]:
        database, relations = self.dataset.database, self.encoding.relations
        tables = database.tables if database and relations else {}
        # Labelled edges are joined through the table of their ends.
        are_edges = self.encoding.layout.has_edge_labels
        if self.graph.edges and not any(each.ends or are_edges for each in tables.values()):
            yield "edges", "edges", "", self._rewired
        for title, table in tables.items():
            if database and title != database.entity:
                spoil = partial(self._without, title, np.ones(table.size, bool))
                yield (
                    ("edges", "edges", title, spoil)
                    if table.ends or are_edges
                    else ("table", title, title, spoil)
                )
        if self._reads_labels:
            yield "labels", "known labels", "", self._with_shuffled_labels
        for title, name, is_one in edits.edge_types(database) if database else ():
            if relations or self.graph.edges:
                yield "edge type", name, title, partial(self._without, title, is_one)

    def _rewired(self) -> Spoilt:
        """Each node takes another's place in the graph."""
        graph, order = self.graph, _order(self.graph.nodes)
        features = graph.features[order] if graph.is_featureless else graph.features
        adjacency = graph.adjacency[order][:, order].sorted_indices()
        return self._with(replace(graph, adjacency=adjacency, features=features))

    def _without(self, title: str, gone: np.ndarray) -> Spoilt:
        assert self.dataset.database
        graph, database = edits.without_rows(self.graph, self.dataset.database, title, gone)
        if graph.edges and gone.all() and not database.tables[title].ends:
            # The graph joins the examples to the rows that they share, through this table too.
            named = {title, *(each.target for each in database.tables[title].references.values())}
            kinds = np.array([str(each).partition(":")[0] for each in self.dataset.ids])
            is_lost, ends = np.isin(kinds, [*named - {database.entity}]), graph.edge_list()[0]
            graph = without_edges(graph, ends[:, is_lost[ends].any(axis=0)])
        return self._with(graph, database)

    def _with_shuffled_labels(self) -> Spoilt:
        nodes, columns = self.dataset.problem.train.nodes, self.known.columns.copy()
        columns[nodes] = columns[nodes[_order(len(nodes))]]
        return Spoilt(replace(self.graph), self.known._replace(columns=columns), self.rows)

    def _with(self, graph: Graph, database: Database | None = None) -> Spoilt:
        if database and self.encoding.relations:
            asked = None if self.graph.edges else self.rows
            graph = self.encoding.relations.renewed(graph, database, asked)
        return Spoilt(graph, self.known, self.rows)


class _OfPairs(Spoiler):
    graph: PairGraph

    def shuffled(self, columns: Sequence[Column]) -> Spoilt:
        known = self.graph.known
        return self._on(replace(known, nodes=_shuffled(known.nodes, columns, known.nodes.nodes)))

    def wholes(self) -> Iterator[Whole]:
        known = self.graph.known
        # A node changes places with one of its own kind.
        places = np.empty(known.nodes.nodes, np.int32)
        places[known.kinds.argsort(kind="stable")] = np.lexsort((_order(len(places)), known.kinds))
        yield "edges", "edges", "", lambda: self._on(replace(known, ends=places[known.ends]))

    def _on(self, known: KnownEdges) -> Spoilt:
        assert self.encoding.pairing
        old, rows = self.graph, self.rows
        graph = self.encoding.pairing.described(known, old.ends[rows], old.groups[rows], 1)
        shift = (graph.nearness - old.nearness[rows])[:, None]
        return Spoilt(graph, None, np.arange(len(rows)), shift=shift)


class _OfGraphs(Spoiler):
    def columns(self) -> list[Column]:
        members, pooling = self.dataset.members, self.encoding.pooling
        theirs = pooling.columns_in(members) if members and pooling else []
        return super().columns() + [Column(name, part, source=part) for part, name in theirs]

    def shuffled(self, columns: Sequence[Column]) -> Spoilt:
        graph = _shuffled(self.graph, columns, self.graph.nodes)
        if not (self.dataset.members and any(each.source for each in columns)):
            return Spoilt(graph, None, self.rows)
        members = copies(self.dataset.members, self.rows)[0]
        for name, part, *_ in (each for each in columns if each.source):
            table = getattr(members, part)
            shuffled = table.columns | {name: table[name].take(_order(len(table)))}
            setattr(members, part, replace(table, columns=shuffled))
        return self._made_of(graph, np.arange(len(self.rows)), members)

    def wholes(self) -> Iterator[Whole]:
        if self.dataset.members:
            yield "edges", "edges", "", self._rewired
            return
        assert self.dataset.keys.smiles is not None
        molecules = [*map(chemistry.parsed, self.dataset.keys.smiles[self.rows])]
        groups = [*map(chemistry.functional_groups, molecules)]

        def without(name: str, holders: list[int]) -> Spoilt:
            rest = [chemistry.without_atoms(molecules[at], groups[at][name]) for at in holders]
            return self._made_of(self.graph, np.array(holders), rest)

        holders = {n: [at for at, e in enumerate(groups) if n in e] for n in chemistry.GROUPS}
        # The rarer a group, the sooner it is measured.
        for name in sorted(filter(holders.get, holders), key=lambda name: len(holders[name])):
            yield "substructure", name, "", partial(without, name, holders[name])

    def _rewired(self) -> Spoilt:
        """Each edge leads to a random node of its graph."""
        assert self.dataset.members
        members = copies(self.dataset.members, self.rows)[0]
        sizes, homes = np.bincount(members.owners), members.owners[members.ends[0]]
        drawn = np.random.default_rng(0).integers(sizes[homes])
        members.ends[1] = (sizes.cumsum() - sizes)[homes] + drawn
        return self._made_of(self.graph, np.arange(len(self.rows)), members)

    def _made_of(self, graph: Graph, which: np.ndarray, changed: RawMembers | list[str]) -> Spoilt:
        graph = encoded(self.encoding, graph, self.rows[which], changed)
        return Spoilt(graph, None, np.arange(len(which)), which)


def spoiler_for(
    dataset: Dataset, rows: np.ndarray, known: KnownLabels, genomes: list[Genome]
) -> Spoiler:
    encoding = dataset.encoding
    kind = _OfPairs if encoding.pairing else _OfGraphs if encoding.pooling else Spoiler
    return kind(dataset, rows, known, genomes)


def _shuffled(graph: Graph, columns: Sequence[Column], count: int) -> Graph:
    """Among the first so many nodes."""
    own = np.concatenate([each.features for each in columns])
    return with_values(graph, np.arange(count), own, graph.features[:, own][_order(count)])


def _order(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)
