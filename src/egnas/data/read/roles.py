"""Which columns hold the ids and the endpoints, from their names and from which values match."""

import re
from collections.abc import Collection
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.data.cells import (
    TEXT,
    Cells,
    as_integers,
    as_text,
    is_list,
    matches,
    plain_spelling,
    quoted,
    sample,
)
from egnas.data.dates import holds_dates
from egnas.data.names import (
    COUNTER_NAMES,
    ENDPOINT_NAMES,
    ID_NAMES,
    folded,
    is_id_name,
    stem,
    words_of,
)
from egnas.data.options import DataOptions
from egnas.data.read.edges import holds_numbers
from egnas.data.read.formats.network import SOURCE, TARGET
from egnas.data.read.ids import NodeIndex, row_index
from egnas.data.summary import listed
from egnas.data.table import INDEX, Table

# A column whose values match this much less than the best one's is no rival to it.
RIVAL_SHARE = 0.5
CLOSE_RIVAL_SHARE = 0.9
SAMPLED_ROWS = 2000
SHARED_IDS = 0.2
ROW_ID_NAMES = COUNTER_NAMES | {"id", "edge"}


class IdCandidates:
    """The node columns that could be the id. `None` stands for the row numbers."""

    def __init__(
        self, nodes: Table, given: str | None, taken: Collection[str], repeats: bool = False
    ) -> None:
        """An id `repeats` where a node may have a row for each of several times."""
        self.nodes, self.given, self._repeats = nodes, given, repeats
        self.free = [name for name in nodes.names if name not in taken]
        self._indexes: dict[str | None, NodeIndex] = {}

    @cached_property
    def named(self) -> list[str]:
        if self.given:
            return [self.given]
        named = [name for name in self.free if stem(name) in ID_NAMES and name != INDEX]
        return [name for name in named if stem(name) not in COUNTER_NAMES] or named

    @cached_property
    def columns(self) -> list[str]:
        if self.given:
            return [self.given]
        likely = [name for name in self.free if is_id_name(name)] + self.free[:1]
        named = self.named + likely * self._repeats
        return [n for n in self.free if n in named or _could_identify(self.nodes[n])]

    def share(self, column: str | None, values: Cells) -> float:
        if column not in self._indexes:
            self._indexes[column] = (
                row_index(len(self.nodes) + 1) if column is None else NodeIndex(self.nodes[column])
            )
        return self._indexes[column].share_of(values)

    def best_share(self, values: Cells) -> float:
        by_row = [] if self.named else [None]
        return max(self.share(column, values) for column in (*self.columns, *by_row))

    def has_id(self, row: list[str]) -> bool:
        return self.best_share(pa.array(row, TEXT)) > 0


def _values(cells: Cells, rows: int = SAMPLED_ROWS) -> Cells:
    return pc.unique(as_text(sample(cells, rows))).drop_null()


def _could_identify(cells: Cells) -> bool:
    first = cells[:4].to_pylist()
    if any(isinstance(v, float) and v % 1 > 0 for v in first) or re.search(
        r"'-?[0-9]*\.[0-9]*[1-9]'", str(first)
    ):
        return False
    if (
        len(pc.unique(as_text(cells[:300]) if is_list(cells) else cells[:300]))
        < min(len(cells), 300) / 10
    ):
        return False
    text = plain_spelling(as_text(sample(cells, 300))).drop_null()
    mostly_distinct = len(pc.unique(text)) > 0.7 * min(len(cells), 300)
    return mostly_distinct and not matches(text, r"-?[0-9]*[.,][0-9]+([eE].*)?").any()


def choose_endpoints(
    edges: Table, ids: IdCandidates, options: DataOptions, taken: Collection[str]
) -> tuple[str, str]:
    source, target = (
        None if key is None else edges.require(key, option)
        for key, option in ((options.source, "--source"), (options.target, "--target"))
    )
    if source and source == target:
        raise InputError(f"{edges.place(source)}: --source and --target must be two columns")
    if source and target:
        return source, target
    if SOURCE in edges.columns:
        return SOURCE, TARGET
    free = [n for n in edges.names if n in (source, target) or n not in {*taken, INDEX}]
    if len(free) < 2:
        raise InputError(
            f"{edges.name}: edges need two columns, a source and a target, but there is only "
            f"{listed([quoted(name) for name in free]) or 'none'}; separate the fields by "
            "commas, semicolons, tabs or spaces"
        )
    by_stem = {stem(name): name for name in free}
    named = [(by_stem[a], by_stem[b]) for a, b in ENDPOINT_NAMES if {a, b} <= by_stem.keys()]
    by_word = {word: name for name in free[::-1] for word in words_of(name) if word[1:]}
    named = named or [
        (by_word[a], by_word[b])
        for a, b in ENDPOINT_NAMES
        if {a, b} <= by_word.keys() and words_of(by_word[a]) ^ words_of(by_word[b]) == {a, b}
    ]
    if (
        not named
        and len(of_ids := [n for n in free if is_id_name(n) and stem(n) not in ROW_ID_NAMES]) == 2
    ):
        named = [(of_ids[0], of_ids[1])]
    pair = _matching_pair(edges, ids, free, named, source or target)
    if source or target:
        other = next(name for name in pair if name != (source or target))
        return source or other, target or other
    return next((ordered for ordered in named if set(ordered) == set(pair)), (pair[0], pair[1]))


def _matching_pair(
    edges: Table,
    ids: IdCandidates,
    free: list[str],
    named: list[tuple[str, str]],
    given: str | None,
) -> list[str]:
    if len(free) == 2:
        return free
    named = [pair for pair in named if given in (None, *pair)]
    if not len(edges):
        return list(named[0]) if named else free[:2]
    values = {name: _values(edges[name]) for name in free}
    if not (len(ids.nodes) or named) and len(pair := _without_nodes(edges, values, given)) == 2:
        return pair
    shares = {name: ids.best_share(values[name]) for name in free}
    floor = RIVAL_SHARE * sorted(shares.values())[-2]
    rivals = [name for name in free if name == given or shares[name] >= max(floor, 1e-9)]
    matching = [pair for pair in named if set(pair) <= set(rivals) or not floor]
    # One end may be another kind of node, which the node table does not list.
    matching = matching or [
        pair for pair in named if {*pair} & {*rivals} and all(map(is_id_name, pair))
    ]
    if len(matching) == 1:
        return list(matching[0])
    if len(rivals) > 2:
        rivals = [name for name in rivals if name == given or stem(name) not in ROW_ID_NAMES]
    if len(rivals) > 2 and given in (None, *rivals[:2]):
        # Small counts or type codes after the endpoints match low ids by chance.
        fewest = min(len(values[name]) for name in rivals[:2])
        few = all(len(values[name]) <= fewest / 2 for name in rivals[2:])
        if few and not counts_rows(edges[rivals[0]]):
            rivals = rivals[:2]
    if len(rivals) != 2:
        raise InputError(
            f"{edges.name}: cannot tell which of the columns "
            f"{listed([quoted(name) for name in (rivals if len(rivals) > 2 else free)])} are the "
            "endpoints; name them with --source and --target"
        )
    return rivals


def _without_nodes(edges: Table, values: dict[str, Cells], given: str | None) -> list[str]:
    """With no ids to go by, the endpoints are the only two columns of ids, or the first two."""
    names = [
        name
        for name, own in values.items()
        if name == given
        or not (
            counts_rows(edges[name])
            or holds_dates(name, own, 0.5)
            or matches(plain_spelling(own), r"-?[0-9]*[.,][0-9]+([eE].*)?|-[0-9]+").any()
        )
    ]
    # The first two do if the list has no header, or if they name the same nodes.
    if names[2:] and given in (None, *names[:2]):
        first, second = (values[name] for name in names[:2])
        shared = pc.is_in(first, second).true_count
        if not edges.has_header or shared >= SHARED_IDS * max(len(first), len(second)):
            return names[:2]
    return names


def counts_rows(cells: Cells) -> bool:
    numbers = as_integers(plain_spelling(as_text(cells[:SAMPLED_ROWS])))
    if numbers is None:
        return False
    # A short column rises by chance, so there only steps of one count.
    steps = np.diff(numbers)
    return bool((steps > 0 if len(steps) > 10 else steps == 1).all())


def choose_id(ids: IdCandidates, edges: Table, endpoints: tuple[str, str] | None) -> str | None:
    """The id column, or None if endpoints are row numbers."""
    if ids.given:
        return ids.given
    if endpoints is None or not len(values := _endpoint_values(edges, endpoints, SAMPLED_ROWS)):
        return _id_without_edges(ids)
    if len(ids.named) == 1 and ids.share(ids.named[0], values) == 1:
        return ids.named[0]
    if not ids.best_share(values):
        # A few labelled nodes in a large graph can escape a sample.
        values = _endpoint_values(edges, endpoints, len(edges))
    shares = {name: ids.share(name, values) for name in ids.columns}
    rivals = _rival_ids(ids, shares)
    by_row = not ids.named and ids.share(None, values) == 1
    if by_row:
        rivals = [name for name in rivals if shares[name] >= RIVAL_SHARE or is_id_name(name)]
    if not rivals:
        if by_row:
            return None
        raise InputError(
            f"{edges.name}: endpoints such as {quoted(values[0])} match no id in "
            f"{ids.nodes.name}; name the columns with --id, --source and --target, and write "
            "ids alike in both"
        )
    if len(rivals) > 1:
        raise InputError(
            f"{ids.nodes.name}: the endpoints in {edges.name} match each of the columns "
            f"{listed([quoted(name) for name in rivals])}; name the id column with --id"
        )
    column = rivals[0]
    if by_row and not _announced_as_id(ids.nodes, column, endpoints, shares[column]):
        raise InputError(
            f"{ids.nodes.name}: the endpoints in {edges.name} could be values of the column "
            f"{quoted(column)} or row numbers; pass --id {quoted(column)} for the first, or "
            f"--ignore {quoted(column)} for the second"
        )
    return column


def _endpoint_values(edges: Table, endpoints: tuple[str, str], rows: int) -> Cells:
    return pc.unique(pa.concat_arrays([_values(edges[name], rows) for name in endpoints]))


def _id_without_edges(ids: IdCandidates) -> str | None:
    nodes, first = ids.nodes, ids.nodes.names[0]
    if ids.named:
        return ids.named[0]
    if first not in ids.columns:
        return None
    is_amount = nodes.has_header and as_integers(as_text(nodes[first])) is not None
    return first if is_id_name(first) or not is_amount else None


def _rival_ids(ids: IdCandidates, shares: dict[str, float]) -> list[str]:
    """The columns that the endpoints could mean, given the share of endpoints that each holds."""
    nodes, best = ids.nodes, max(shares.values(), default=0)
    matching = [name for name in shares if shares[name] > 0]
    favoured = [name for name in matching if name in ids.named]
    if not favoured and (best < RIVAL_SHARE or not nodes.has_header):
        favoured = [name for name in matching if name == nodes.names[0] or is_id_name(name)]
    # Where most endpoints are missing from the nodes, amounts match about as often by chance.
    if best < RIVAL_SHARE or any(shares[name] == best for name in favoured):
        rivals = [name for name in favoured if best < RIVAL_SHARE or shares[name] == best]
        rivals = rivals or [name for name in matching if not holds_numbers(nodes[name])]
    else:
        rivals = [
            name
            for name in matching
            if shares[name] >= (RIVAL_SHARE if name in favoured else CLOSE_RIVAL_SHARE) * best
        ]
    # Columns that say the same are one reading.
    first = as_text(nodes[rivals[0]]) if rivals else None
    return rivals[:1] + [name for name in rivals[1:] if not as_text(nodes[name]).equals(first)]


def _announced_as_id(nodes: Table, column: str, endpoints: Collection[str], share: float) -> bool:
    """Whether anything but its values speaks for a column that competes with row numbers."""
    # A DataFrame that was sorted or filtered keeps its old row numbers in its index.
    if is_id_name(column) or any(folded(column) in folded(name) for name in endpoints):
        return True
    return share >= CLOSE_RIVAL_SHARE and (column == nodes.names[0] or counts_rows(nodes[column]))
