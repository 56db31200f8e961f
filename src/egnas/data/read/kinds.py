"""Whether an edge's two ends are one kind of node, or two whose ids only look alike."""

import re
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.data.cells import TEXT, as_integers, as_text, plain_spelling, quoted, sample
from egnas.data.names import ENDPOINT_NAMES, is_id_name, words_of
from egnas.data.read.ids import NodeIndex
from egnas.data.table import Table

FILLERS = words_of("id ids no nr num number key code idx index name node by")
# Words for a part that a node plays in an edge.
PARTIES = words_of(
    "friend follower followee payer payee manager boss mentor referrer referred inviter caller "
    "callee buyer seller rater ratee trustor trustee counterparty beneficiary"
)
ROLES = {word for pair in ENDPOINT_NAMES for word in pair} | PARTIES
ROLES |= words_of(
    "parent child followed following follows neighbor neighbour other peer partner contact related "
    "similar linked reply replied reference referenced orig left right home away winner loser prev "
    "previous next first second ego alter dependency invited"
)
# Words for kinds of thing, with those that can mean the same in a group. No party is of the first.
GOODS = [
    words_of(
        "item product sku movie film book song track album game article paper post video page"
    ),
    words_of("tag genre category topic word keyword skill"),
    words_of("order invoice transaction claim"),
    words_of("group club team course project event repo community playlist"),
]
KINDS = [
    *GOODS,
    words_of(
        "user customer cust client member person author reviewer student patient actor player"
    ),
    words_of("merchant shop store business restaurant hotel company venue"),
    *map(
        words_of, ("gene protein", "drug compound", "disease diagnosis", "account card", "device")
    ),
]
SHORT = {"uid": "user", "iid": "item"}
SAMPLED_EDGES = 200_000
# Of the ids in a table that lists both kinds, so many may be missing or at the other end.
STRAYS = 0.2


def other_kind(
    edges: Table, ends: tuple[str, str], index: NodeIndex, hint: str, bipartite: bool | None
) -> Literal[0, 1] | None:
    """Which end names things that are not the node table's rows. `hint` says what those are."""
    if bipartite is False or not len(edges):
        return None
    things = [_thing(name) for name in ends] if edges.has_header else [set(), set()]
    kinds = [{at for at, group in enumerate(KINDS) if thing & group} for thing in things]
    is_said = bipartite or edges.bipartite
    differ = all(kinds) and not kinds[0] & kinds[1]
    for thing, opposite in (things, things[::-1]):
        differ |= bool(thing & PARTIES and any(opposite & group for group in GOODS))
    is_alike = things[0] & things[1] or not all(things) or any(each <= ROLES for each in things)
    if edges.has_header and is_alike and not (is_said or differ):
        return None
    shown = [plain_spelling(as_text(sample(edges[name], SAMPLED_EDGES))) for name in ends]
    values = [cells.drop_null().unique() for cells in shown]
    found = [(index.find(each) >= 0).sum() for each in values]
    named = [bool(thing & _thing(hint)) for thing in things]
    fits = [
        count / (len(index) + len(each) - count) for count, each in zip(found, values, strict=True)
    ]
    other: Literal[0, 1] = 1 if (named[0], fits[0]) >= (named[1], fits[1]) else 0
    shared = pc.is_in(values[other], values[1 - other]).true_count
    are_apart = shared <= STRAYS * min(map(len, values))
    if not found[other] or (are_apart and found[other] >= (1 - STRAYS) * len(values[other])):
        # No id can be mistaken, or the node table lists both kinds under ids of their own.
        return other if shared and is_said else None
    if is_said:
        return other
    numbers = [own for each in values if (own := as_integers(each)) is not None]
    # Only counters meet by chance. Names and long codes that match are the same nodes.
    if len(numbers) < 2 or max(n.min() for n in numbers) > 20 * len(index):
        return None
    if differ:
        return other
    low, high = sorted(each.max() for each in numbers)
    if edges.has_header:
        is_unclear = all(map(is_id_name, ends)) or high > 1.25 * low
    else:
        # A node is seldom joined to itself, but two counters meet as often as chance has it.
        loops = pc.equal(*shown).true_count
        chance = len(shown[0]) * shared / len(values[0]) / len(values[1])
        is_unclear = high > 1.25 * low and max(3, chance / 3) <= loops <= 3 * chance
    if is_unclear:
        raise InputError(
            f"{edges.name}: the columns {quoted(ends[0])} and {quoted(ends[1])} share numbers, "
            "but may count different things; pass --bipartite if they do, or --no-bipartite if a "
            "number means the same node in both"
        )
    return None


def are_turned(columns: tuple[str, str], ends: tuple[str, str]) -> bool:
    """Whether two columns name the things of `ends` the other way round."""
    (first, second), (source, target) = ([*map(_thing, each)] for each in (columns, ends))
    return bool(first & target or second & source) and not (first & source or second & target)


def kind_name(edges: Table, column: str) -> str:
    return re.sub(r"^[(:]|\)$", "", column) if edges.has_header else "other"


def with_kind(edges: Table, column: str, kind: str) -> dict[str, pa.Array]:
    """The columns, with the kind written before each id in one of them."""
    ids = plain_spelling(as_text(edges[column]))
    return {
        **edges.columns,
        column: pc.binary_join_element_wise(pa.scalar(kind, TEXT), ids, pa.scalar(":", TEXT)),
    }


def _thing(name: str) -> set[str]:
    """Such as {"user"} of "userId", "users.csv" and Neo4j's ":START_ID(User)"."""
    space = re.search(r"ID\((.+)\)$", name)
    words = words_of(space[1] if space else name) - FILLERS
    bare = (re.sub("[0-9]", "", word) for word in words - ROLES)
    things = {SHORT.get(word) or re.sub("(?<=..)(id|s)$", "", word) for word in bare}
    # A role stands in for a thing only where none is named.
    return {word for word in things - FILLERS if len(word) > 1} or words & ROLES
