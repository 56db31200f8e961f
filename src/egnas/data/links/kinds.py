"""The kinds of node, such as drugs and diseases, so that no link joins the wrong two."""

from typing import Literal, Self

import numpy as np
from scipy import sparse

from egnas.core.errors import InputError
from egnas.core.pairs import NO_KIND
from egnas.data.cells import distinct, filled, is_list, quoted, spread
from egnas.data.features.encoders import category_keys
from egnas.data.raw import RawGraph, Stored
from egnas.data.summary import listed
from egnas.data.table import Table

MOST_KINDS = 20
# A rule is believed if chance would have broken it about so many times.
ENOUGH_EVIDENCE = 12


class Kinds(Stored):
    """`sides`: no source is a target, or else every edge joins two colours of node."""

    column: str | None = None
    values: tuple[str, ...] = ()
    sides: Literal["ends", "colours"] | None = None

    @classmethod
    def fit(cls, raw: RawGraph, ends: np.ndarray) -> Self:
        """It adds a note to `raw`."""
        for name in (nodes := _node_table(raw)).names:
            if len(values := _values(nodes, name)) > 1:
                found = cls(column=name, values=values)
                if _keeps_a_kind_apart(found._by_column(raw)[ends], len(values)):
                    allowed = np.triu(found.of(raw, ends, False)[1])
                    joined = [f"{values[a]} and {values[b]}" for a, b in np.argwhere(allowed)]
                    raw.notes.append(
                        f"The column {quoted(name)} holds kinds of node. Edges join only "
                        f"{listed(joined)}, and so will the links that are proposed."
                    )
                    return found
        are_apart = len(ends) > ENOUGH_EVIDENCE and not np.isin(*ends.T).any()
        if raw.layout.other_kind or are_apart:
            sides: Literal["ends", "colours"] = "ends"
        elif _colours(len(raw.ids), ends)[1] > 2 * ENOUGH_EVIDENCE:
            sides = "colours"
        else:
            return cls()
        raw.notes.append("The graph has two sides, and only links between them are proposed.")
        return cls(sides=sides)

    @property
    def are_ordered(self) -> bool:
        """Which colour comes first is chance, and may differ in the next file."""
        return bool(self.column) or self.sides == "ends"

    def of(self, raw: RawGraph, ends: np.ndarray, directed: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each node's kind, and which two kinds the edges join."""
        nodes = len(raw.ids)
        if self.column:
            kinds = self._by_column(raw)
        elif self.sides == "ends":
            balance = np.subtract(*(np.bincount(end, minlength=nodes) for end in ends.T))
            kinds = np.where(balance == 0, NO_KIND, balance < 0)
            # A table of users lists no film, so its nodes without an edge are users too.
            if len(own := np.setdiff1d(kinds[: raw.listed], NO_KIND)) == 1:
                kinds[: raw.listed] = own
        elif self.sides:
            kinds = _colours(nodes, ends)[0]
        else:
            return np.zeros(nodes, np.int32), np.ones((1, 1), bool)
        allowed = _edges_between(kinds[ends], len(self.values) or 2) > 0
        return kinds.astype(np.int32), allowed if directed else allowed | allowed.T

    def _by_column(self, raw: RawGraph) -> np.ndarray:
        nodes = _node_table(raw)
        if not (name := nodes.named(str(self.column))):
            raise InputError(
                f"the model needs the column {quoted(self.column)}, the kind of each node; give "
                "the table that holds it with --nodes"
            )
        text, codes = distinct(nodes[name])
        numbers = {value: at for at, value in enumerate(self.values)}
        own = np.array([numbers.get(key, NO_KIND) for key in category_keys(text).to_pylist()], int)
        return np.append(spread(own, codes, NO_KIND), np.full(raw.unlisted, NO_KIND))


def _node_table(raw: RawGraph) -> Table:
    return raw.tables[0].table if raw.tables else Table("the nodes", {}, np.arange(0))


def _values(nodes: Table, name: str) -> tuple[str, ...]:
    if is_list(nodes[name]) or len(nodes[name][:500].unique()) > 3 * MOST_KINDS:
        return ()
    text = distinct(nodes[name])[0]
    values = sorted({*category_keys(text.filter(filled(text))).to_pylist()})
    return tuple(values) if len(values) <= MOST_KINDS else ()


def _edges_between(kinds: np.ndarray, count: int) -> np.ndarray:
    first, second = kinds[(kinds != NO_KIND).all(axis=1)].T
    return np.bincount(first * count + second, minlength=count**2).reshape(count, count)


def _keeps_a_kind_apart(kinds: np.ndarray, count: int) -> bool:
    """Whether no edge joins two nodes of some kind. Communities, such as countries, do not pass."""
    edges = _edges_between(kinds, count)
    by_chance = (edges + edges.T).sum(axis=0) ** 2 / max(4 * edges.sum(), 1)
    is_whole = edges.sum() > 0.9 * len(kinds)
    return is_whole and bool(((edges.diagonal() == 0) & (by_chance >= ENOUGH_EVIDENCE)).any())


def _colours(nodes: int, ends: np.ndarray) -> tuple[np.ndarray, int]:
    """Two that each edge joins, and how many cycles bear that out: none if any cycle is odd."""
    # Each node has a twin, and an edge leads to the other end's twin. Only an odd cycle joins them.
    rows, columns = np.vstack([ends, ends[:, ::-1]]).T
    doubled = sparse.csr_array(
        (np.ones(len(rows), bool), (rows, columns + nodes)), (2 * nodes,) * 2
    )
    parts, labels = sparse.csgraph.connected_components(doubled, directed=False)
    own, twins = labels[:nodes], labels[nodes:]
    # In each component, the side with more of the sources comes first.
    sources = np.bincount(own[ends[:, 0]], minlength=parts) + np.arange(parts) / (2 * parts)
    is_linked = np.bincount(rows, minlength=nodes) > 0
    colours = np.where(is_linked & (own != twins), sources[own] < sources[twins], NO_KIND)
    return colours, 0 if (own == twins).any() else doubled.nnz // 2 - nodes + parts // 2
