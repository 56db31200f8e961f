"""Explaining an example that is a node, a row of a table, or a labelled edge."""

from dataclasses import replace

import numpy as np

from egnas.core.graph import Floats, Graph, stored_by_density
from egnas.core.neighbourhood import with_values, within, without_edges
from egnas.data.relations.relations import Feature
from egnas.model.explaining.cases import CAUSES, DRAWN, Case, Cause, Drawing, Question, typical
from egnas.model.explaining.columns import Columns, Swap
from egnas.model.explaining.copies import Change, changed_logits
from egnas.model.explaining.rows import RowChanges
from egnas.model.reading import Reading

MOST_NEIGHBOURS = 100


class NodeExplainer:
    def __init__(self, reading: Reading, question: Question) -> None:
        self._reading, self._question, self._graph = reading, question, reading.graph
        encoding, raw = reading.model.encoding, reading.raw
        self._tables = RowChanges(reading) if encoding.relations else None
        database = self._tables.database if self._tables else None
        self._columns, members = (
            Columns(encoding, raw, self._graph.features, database),
            reading.members,
        )
        # Whether features come from the edges, and so must be made again when one is removed.
        self._is_structural = self._graph.is_featureless or any(
            e.genome.positional for e in members
        )

    def case(self, node: int) -> Case:
        own, tables = np.array([node]), self._tables
        near = within(self._graph, own, bool(self._graph.edges))[1:]
        options: list[list[Change]] = [[*each] for each in self._columns.swaps(own)]
        if len(near):
            swaps = self._columns.swaps(near[:MOST_NEIGHBOURS])
            options += [[*each] for each in swaps if not isinstance(each[0].span.source, Feature)]
            # With tables, a neighbour goes together with its rows.
            options += [[each] for each in near[:MOST_NEIGHBOURS].tolist() if not tables]
        changes = [
            each._replace(rows=near) if isinstance(each, Swap) and each.rows[0] != node else each
            for each in self._likeliest(node, options)
        ]
        causes = [self._cause(each, node) for each in changes]
        slow = np.array([bool(self._graph.incidence), *map(self._is_slow, changes)])
        logits = np.zeros((len(slow), self._reading.model.task.outputs), np.float32)
        if not slow[0]:
            quick = [each for each, is_slow in zip(changes, slow[1:], strict=True) if not is_slow]
            logits[~slow] = changed_logits(self._reading, node, quick, is_rough=False)
        for at in np.flatnonzero(slow):
            graph = self._changed(node, changes[at - 1]) if at else self._graph
            logits[at] = self._logits(graph, node)
        drawing = self._drawing(node, [each for each in changes if isinstance(each, int)])
        for cause, graph in tables.removals(node, drawing) if tables else ():
            causes.append(cause)
            logits = np.vstack([logits, self._logits(graph, node)])
        return Case(causes, logits, drawing)

    def _is_slow(self, change: Change) -> bool:
        """Whether it changes more than copies of the neighbourhood can show."""
        if isinstance(change, Swap):
            return bool(self._graph.incidence or (self._tables and self._tables.reads(change)))
        return self._is_structural

    def _likeliest(self, node: int, options: list[list[Change]]) -> list[Change]:
        """Of each column's swaps the most typical one, and of all these the strongest."""
        if not (changes := [each for own in options for each in own]):
            return []
        answers = self._question.answers(changed_logits(self._reading, node, changes, True))[2]
        parts = np.split(answers[0] - answers[1:], np.cumsum([*map(len, options)])[:-1])
        picks = [*map(typical, parts)]
        sizes = np.array([abs(own[pick]) for own, pick in zip(parts, picks, strict=True)])
        return [options[at][picks[at]] for at in np.argsort(-sizes, kind="stable")[:CAUSES]]

    def _cause(self, change: Change, node: int) -> Cause:
        if isinstance(change, Swap):
            return self._columns.cause(change, "" if change.rows[0] == node else "neighbours")
        return Cause("neighbour", self._name(change), self._label(change), node=change)

    def _changed(self, node: int, change: Change) -> Graph:
        if isinstance(change, Swap):
            values = np.tile(change.values, (len(change.rows), 1))
            graph = with_values(self._graph, change.rows, change.span.columns, values)
            is_read = self._tables and self._tables.reads(change)
            return self._tables.after(change, graph, node) if self._tables and is_read else graph
        graph = without_edges(self._graph, np.array([[node], [change]]))
        if structure := self._reading.model.encoding.structure:
            features = structure.encode(graph.adjacency, self._reading.raw.ids)
            return replace(graph, features=stored_by_density(features))
        return graph

    def _logits(self, graph: Graph, node: int) -> Floats:
        return replace(self._reading, graph=graph).logits(np.array([node]))

    def _drawing(self, node: int, causes: list[int]) -> Drawing:
        near = within(self._graph, np.array([node]), 2 * bool(self._graph.edges), DRAWN)
        nodes = np.union1d(near[:DRAWN], np.array(causes, int))
        edges = self._graph.adjacency[nodes][:, nodes].nonzero()
        drawn = {
            at: {"name": self._name(at), "text": self._label(at), "is_example": at == node}
            for at in nodes.tolist()
        }
        return Drawing(drawn, [*{(min(e), max(e)) for e in nodes[np.array(edges).T].tolist()}])

    def _name(self, node: int) -> str:
        raw = self._reading.raw
        if raw.keys.targets is not None and node < len(raw.keys.ids):
            return f"{raw.keys.ids[node]} – {raw.keys.targets[node]}"
        return str(raw.ids[node])

    def _label(self, node: int) -> str:
        """If it is known, and the model reads it."""
        labels = self._reading.known and self._reading.raw.labels
        cells = (
            labels.values.take(np.flatnonzero(labels.nodes == node)).drop_null() if labels else []
        )
        return "|".join(map(str, cells))
