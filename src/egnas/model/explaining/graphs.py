"""Explaining a molecule or a whole graph."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from egnas import chemistry
from egnas.core.errors import InputError
from egnas.core.graph import Floats, Graph
from egnas.core.neighbourhood import with_values
from egnas.data.cells import as_text, quoted, sample
from egnas.data.graphs.edits import copies, encoded, without_nodes
from egnas.data.raw import RawMembers
from egnas.model.explaining.cases import Case, Cause, Drawing, Question, typical
from egnas.model.explaining.columns import Columns
from egnas.model.reading import Reading

# Of a larger graph, those with the most edges are tried.
MOST_NODES = 200
MOST_COLUMNS = 50
Removals = tuple[list[Cause], RawMembers | list[str], Drawing]


class GraphExplainer:
    def __init__(self, reading: Reading, question: Question) -> None:
        self._reading, self._question, self._encoding = reading, question, reading.model.encoding
        self._columns = Columns(self._encoding, reading.raw, reading.graph.features, None)

    def case(self, row: int) -> Case:
        raw, graph, own = self._reading.raw, self._reading.graph, np.array([row])
        if raw.keys.is_blank is not None and raw.keys.is_blank[row]:
            raise InputError(
                f"{quoted(raw.keys.ids[row])} has no answer, as it has no atom or node"
            )
        causes, changed, drawing = self._of_nodes(own) if raw.members else self._of_atoms(row)
        logits = [self._reading.logits(own), self._of(own.repeat(len(causes)), changed)]
        for cause, members in self._of_member_columns(own) if raw.members else ():
            causes.append(cause)
            logits.append(self._of(own.repeat(members.owners[-1] + 1), members).mean(0)[None])
        for swaps in self._columns.swaps(own):
            graphs = (with_values(graph, own, e.span.columns, e.values[None]) for e in swaps)
            found = np.vstack([self._logits(each, own) for each in graphs])
            answers = self._question.answers(np.vstack([logits[0], found]))[2]
            pick = typical(answers[0] - answers[1:])
            causes.append(self._columns.cause(swaps[pick]))
            logits.append(found[[pick]])
        return Case(causes, np.vstack(logits), drawing)

    def _of(self, rows: np.ndarray, changed: RawMembers | list[str]) -> Floats:
        if not len(rows):
            return np.zeros((0, self._reading.model.task.outputs), np.float32)
        graph = encoded(self._encoding, self._reading.graph, rows, changed)
        return self._logits(graph, np.arange(len(rows)))

    def _logits(self, graph: Graph, rows: np.ndarray) -> Floats:
        return replace(self._reading, graph=graph).logits(rows)

    def _of_atoms(self, row: int) -> Removals:
        """Atoms count from 1, in the order of the user's SMILES."""
        assert self._reading.raw.keys.smiles is not None
        molecule = chemistry.parsed(self._reading.raw.keys.smiles[row])
        elements, places, bonds = chemistry.drawing(molecule)
        nodes = {
            at: {"name": f"{element}{at + 1}", "x": x, "y": y}
            for at, (element, (x, y)) in enumerate(zip(elements, places.tolist(), strict=True))
        }
        tried = range(min(len(nodes), MOST_NODES) * (len(nodes) > 1))
        causes = [Cause("atom", str(nodes[at]["name"]), elements[at], node=at) for at in tried]
        smiles = [chemistry.without_atoms(molecule, [at]) for at in tried]
        return causes, smiles, Drawing(nodes, bonds)

    def _of_nodes(self, row: np.ndarray) -> Removals:
        members = self._reading.raw.members
        assert members
        one, nodes = copies(members, row)
        names = np.arange(len(nodes)) if members.names is None else members.names[nodes]
        degrees = np.bincount(one.ends.ravel(), minlength=len(nodes))
        tried = np.argsort(-degrees, kind="stable")[: MOST_NODES * (len(nodes) > 1)]
        many, which = copies(one, np.zeros(max(len(tried), 1), int))
        causes = [Cause("node", str(names[at]), node=at) for at in tried.tolist()]
        edges = one.ends[:, np.isin(one.ends, tried).all(axis=0)].T.tolist()
        drawn = {at: {"name": str(names[at])} for at in tried.tolist() or [0]}
        changed = without_nodes(many, which == tried[many.owners]) if causes else many
        return causes, changed, Drawing(drawn, [*{(min(e), max(e)) for e in edges}])

    def _of_member_columns(self, row: np.ndarray) -> Iterator[tuple[Cause, RawMembers]]:
        """A few copies of the graph, whose nodes or edges take a column from any others."""
        members = self._reading.raw.members
        assert members and self._encoding.pooling
        many, random = copies(members, row.repeat(4))[0], np.random.default_rng(0)
        for part, name in self._encoding.pooling.columns_in(members)[:MOST_COLUMNS]:
            if len(table := getattr(many, part)):
                every = getattr(members, part)[name]
                drawn = {name: every.take(random.integers(len(every), size=len(table)))}
                shown = as_text(sample(table[name], 50)).drop_null().unique().to_pylist()
                value = ", ".join(shown[:3] + ["…"] * (len(shown) > 3))
                cause = Cause("column", f"{name} of the {part}", value, f"those of other {part}")
                yield cause, replace(many, **{part: replace(table, columns=table.columns | drawn)})
