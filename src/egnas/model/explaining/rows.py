"""Changes to the tables around an example, with everything that is derived from them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from egnas.core.graph import Graph
from egnas.core.neighbourhood import hops_read, within
from egnas.data.read.database.shared_rows import sharing_weights
from egnas.data.relations import edits
from egnas.data.relations.database import Database, Rows
from egnas.model.explaining.cases import Cause, Drawing
from egnas.model.explaining.columns import Swap
from egnas.model.reading import Reading

# Each takes a new pass over the example's rows, so few are tried in each table.
MOST_PARTNERS = 16


class RowChanges:
    def __init__(self, reading: Reading) -> None:
        encoding = reading.model.encoding
        assert encoding.relations
        self._encoding, self._relations, self._graph = encoding, encoding.relations, reading.graph
        self._raw = replace(encoding.leaks.removed_from(reading.raw), notes=[], drift=[])
        self.database = encoding.relations.database(self._raw)
        self._hops = max(hops_read(each.genome, True) for each in reading.members)

    def reads(self, swap: Swap) -> bool:
        """Whether aggregates are made of the swap's column too."""
        origin = "examples" if self._encoding.layout.has_edge_labels else "nodes"
        columns = self.database.tables[self.database.entity].columns
        return getattr(swap.span.source, "origin", "") == origin and swap.span.name in columns

    def after(self, swap: Swap, graph: Graph, node: int) -> Graph:
        """`graph` has the swap's own features already."""
        rows = self.database.rows
        changed = rows[swap.rows[swap.rows < len(rows)]]
        donor = None if swap.donor is None else int(rows[swap.donor])
        database = edits.with_value_of(self.database, swap.span.name, changed, donor)
        return self._renewed(graph, database, node)

    def removals(self, node: int, drawing: Drawing) -> Iterator[tuple[Cause, Graph]]:
        """Of the example's rows, by their type and by what else they name. That is drawn too."""
        database, names = self.database, {each["name"]: key for key, each in drawing.nodes.items()}
        for title in dict(database.referring(database.entity)):
            table, rows = database.tables[title], self._rows_of(node, title)
            for of, name, is_one in self._types:
                if of == title and len(own := rows[is_one[rows]]):
                    cause = Cause("edge type", name, _counted(table, title, own))
                    yield cause, self._without(node, title, own)
            partners: dict[str, list[int]] = {}
            for row in rows[: 50 * MOST_PARTNERS].tolist() if not table.ends else ():
                name = (
                    ", ".join(self._named(node, table, row)) or f"{title}: {table.described(row)}"
                )
                partners.setdefault(name, []).append(row)
            if table.ends:
                sources, targets = (table.references[end].rows[rows] for end in table.ends)
                others = np.where(sources == database.rows[node], targets, sources)
                for other in [*dict.fromkeys(others[others >= 0].tolist())][:MOST_PARTNERS]:
                    partners[database.tables[database.entity].name_of(other)] = [
                        *rows[others == other]
                    ]
            for name, listed in [*partners.items()][:MOST_PARTNERS]:
                value = _counted(table, title, own := np.array(listed))
                key = names.setdefault(name, -len(drawing.nodes))
                drawing.nodes.setdefault(key, {"name": name, "text": value})
                drawing.edges.append((node, key))
                yield Cause("neighbour", name, value, node=key), self._without(node, title, own)

    def _rows_of(self, node: int, title: str) -> np.ndarray:
        """Those that the example sees, the latest first."""
        database, seen = self.database, []
        for column, (target, rows) in database.tables[title].references.items():
            if target == database.entity:
                limit = database.first_unseen(title, database.as_of[[node]], column)[0]
                seen.append(np.flatnonzero(rows[:limit] == database.rows[node]))
        return np.unique(np.concatenate(seen))[::-1]

    def _named(self, node: int, table: Rows, row: int) -> Iterator[str]:
        """What a row refers to beside the example, as the graph's nodes are called."""
        database = self.database
        for target, rows in table.references.values():
            is_entity = target == database.entity
            if rows[row] >= 0 and not (is_entity and rows[row] == database.rows[node]):
                yield f"{target}:" * (not is_entity) + database.tables[target].name_of(rows[row])

    def _without(self, node: int, title: str, rows: np.ndarray) -> Graph:
        table = self.database.tables[title]
        gone = np.isin(np.arange(table.size), rows)
        graph, database = edits.without_rows(self._graph, self.database, title, gone)
        if graph.edges and not table.ends:
            graph = self._without_shared(
                node, [e for row in rows for e in self._named(node, table, row)]
            )
        return self._renewed(graph, database, node)

    def _without_shared(self, node: int, names: list[str]) -> Graph:
        """Where the graph joins examples to the rows that they share, each row made an edge."""
        raw, kept = self._raw, np.ones(len(self._raw.senders), bool)
        for other in (self._nodes[name] for name in names if name in self._nodes):
            for sender, receiver in ((node, other), (other, node)):
                is_one = kept & (raw.senders == sender) & (raw.receivers == receiver)
                kept[np.flatnonzero(is_one)[:1]] = False
        senders, receivers = raw.senders[kept], raw.receivers[kept]
        rest = replace(
            raw, senders=senders, receivers=receivers, weights=sharing_weights(receivers)
        )
        return replace(self._graph, adjacency=self._encoding.adjacency(rest))

    def _renewed(self, graph: Graph, database: Database, node: int) -> Graph:
        asked = np.sort(within(self._graph, np.array([node]), self._hops * bool(self._graph.edges)))
        return self._relations.renewed(graph, database, asked)

    @cached_property
    def _nodes(self) -> dict[str, int]:
        return {str(name): node for node, name in enumerate(self._raw.ids.tolist())}

    @cached_property
    def _types(self) -> list[tuple[str, str, np.ndarray]]:
        return [*edits.edge_types(self.database)]


def _counted(table: Rows, title: str, rows: np.ndarray) -> str:
    count = len(rows) // (1 + table.is_symmetric)
    return f"{count:,} row{'s' * (count != 1)} of {title}"
