"""Explaining an example that is a node, a row of a table, or a labelled edge."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from egnas.core.graph import Floats, Graph, stored_by_density
from egnas.core.neighbourhood import hops_read, with_values, within, without_edges
from egnas.data.relations.database import Database
from egnas.data.relations.edits import edge_types, without_rows
from egnas.data.relations.relations import Feature
from egnas.model.explaining.cases import CAUSES, DRAWN, Case, Cause, Drawing, Question, typical
from egnas.model.explaining.columns import Columns, Swap
from egnas.model.explaining.copies import Change, changed_logits
from egnas.model.reading import Reading

# So many neighbours are tried: in a graph, and in each table, where each takes longer.
MOST_NEIGHBOURS, MOST_PARTNERS = 100, 16
# The keys of a drawing's nodes that stand for rows of tables count down from here.
_ROWS = -1


class NodeExplainer:
    def __init__(self, reading: Reading, question: Question) -> None:
        self._reading, self._question, self._graph = reading, question, reading.graph
        encoding, raw = reading.model.encoding, reading.raw
        self._relations, self._database = encoding.relations, None
        if encoding.relations:
            clean = replace(encoding.leaks.removed_from(raw), notes=[], drift=[])
            self._database = encoding.relations.database(clean)
        self._columns = Columns(encoding, raw, self._graph.features, self._database)
        members = reading.members
        self._hops = max(hops_read(each.genome, True) for each in members)
        # Whether features come from the edges, and so must be made again when one is removed.
        self._is_structural = self._graph.is_featureless or any(
            e.genome.positional for e in members
        )

    def case(self, node: int) -> Case:
        own, database = np.array([node]), self._database
        near = within(self._graph, own, 1)[1 : 1 + MOST_NEIGHBOURS]
        options: list[list[Change]] = [[*each] for each in self._columns.swaps(own)]
        if self._graph.edges and len(near):
            options += [
                [*each]
                for each in self._columns.swaps(near)
                if not isinstance(each[0].span.source, Feature)
            ]
            has_edge_table = database and any(each.ends for each in database.tables.values())
            options += [[each] for each in near.tolist() if not has_edge_table]
        changes = self._likeliest(node, options)
        causes = [self._cause(each, node) for each in changes]
        is_slow = [
            self._graph.incidence or (self._is_structural and not isinstance(each, Swap))
            for each in changes
        ]
        slow = np.array([bool(self._graph.incidence), *map(bool, is_slow)])
        logits = np.zeros((len(slow), self._reading.model.task.outputs), np.float32)
        if not slow[0]:
            quick = [each for each, waits in zip(changes, is_slow, strict=True) if not waits]
            logits[~slow] = changed_logits(self._reading, node, quick, is_rough=False)
        for at in np.flatnonzero(slow):
            graph = self._changed(node, changes[at - 1]) if at else self._graph
            logits[at] = self._logits(graph, node)
        drawing = self._drawing(node, [each for each in changes if isinstance(each, int)])
        for cause, graph in self._without_rows(database, node, drawing) if database else ():
            causes.append(cause)
            logits = np.vstack([logits, self._logits(graph, node)])
        return Case(causes, logits, drawing)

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
            return with_values(self._graph, change.rows, change.span.columns, values)
        graph = without_edges(self._graph, np.array([[node], [change]]))
        if structure := self._reading.model.encoding.structure:
            features = structure.encode(graph.adjacency, self._reading.raw.ids)
            return replace(graph, features=stored_by_density(features))
        return graph

    def _logits(self, graph: Graph, node: int) -> Floats:
        return replace(self._reading, graph=graph).logits(np.array([node]))

    def _without_rows(
        self, database: Database, node: int, drawing: Drawing
    ) -> Iterator[tuple[Cause, Graph]]:
        """The example's rows by their type and by their other end, which joins the `drawing`."""
        assert self._relations
        asked = np.array([node])
        asked = np.sort(within(self._graph, asked, self._hops)) if self._graph.edges else asked
        for title, cause, rows in self._groups(database, node, drawing):
            gone = np.zeros(database.tables[title].size, bool)
            gone[rows] = True
            yield (
                cause,
                self._relations.renewed(*without_rows(self._graph, database, title, gone), asked),
            )

    def _groups(
        self, database: Database, node: int, drawing: Drawing
    ) -> Iterator[tuple[str, Cause, np.ndarray]]:
        row, nodes = database.rows[node], database.tables[database.entity]
        for title in dict(database.referring(database.entity)):
            table, seen = database.tables[title], []
            for column, (target, rows) in table.references.items():
                if target == database.entity:
                    limit = database.first_unseen(title, database.as_of[[node]], column)[0]
                    seen.append(np.flatnonzero(rows[:limit] == row))
            rows, twice = np.unique(np.concatenate(seen))[::-1], 1 + table.is_symmetric
            for of, name, is_one in self._types:
                if of == title and len(own := rows[is_one[rows]]):
                    yield title, Cause("edge type", name, _counted(len(own) // twice, title)), own
            others = rows
            if table.ends:
                source, target_rows = (table.references[end].rows[rows] for end in table.ends)
                others = np.where(source == row, target_rows, source)
            for other in [*dict.fromkeys(others[others >= 0].tolist())][:MOST_PARTNERS]:
                own, key = rows[others == other], _ROWS - len(drawing.nodes)
                if table.ends:
                    name, value = nodes.name_of(other), _counted(len(own) // twice, title)
                    key = other if other in drawing.nodes and self._graph.edges else key
                else:
                    name, value = f"{title}: {table.described(other)}", ""
                drawing.nodes.setdefault(key, {"name": name, "text": value})
                drawing.edges.append((node, key))
                yield title, Cause("neighbour", name, value, node=key), own

    @cached_property
    def _types(self) -> list[tuple[str, str, np.ndarray]]:
        return [*edge_types(self._database)] if self._database else []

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


def _counted(rows: int, title: str) -> str:
    return f"{rows:,} row{'s' * (rows != 1)} of {title}"
