"""The names that people give to columns with a role."""

import re
from functools import lru_cache

from egnas.data.cells import tidy

# What pandas and R leave behind; an id only where no better one is there.
COUNTER_NAMES = frozenset({"index", "idx", "unnamed0"})
ID_NAMES = frozenset({"id", "node", "vertex"}) | COUNTER_NAMES
COUNTER_WORDS = frozenset(
    {"index", "idx", "unnamed", "row", "rownum", "rowid", "line", "record", "serial", "seq", "key"}
    | {"no", "nr", "num", "number", "code", "pk", "i", "n", "x"}
)
LABEL_NAMES = frozenset({"label", "labels", "class", "target", "y"})
WEIGHT_NAMES = frozenset({"weight", "weights", "edgeweight", "w"})
SPLIT_NAMES = frozenset({"split"})
DATE_WORDS = frozenset(
    {"date", "datetime", "timestamp", "dob", "birthdate", "birthday", "born", "since"}
    | {"created", "updated", "modified", "joined", "registered", "published", "datum", "fecha"}
)
ENDPOINT_NAMES = (
    ("source", "target"),
    ("source", "destination"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("from", "to"),
    ("start", "end"),
    ("origin", "destination"),
    ("origin", "dest"),
    ("sender", "receiver"),
    ("sender", "recipient"),
    ("citing", "cited"),
    ("head", "tail"),
    ("node1", "node2"),
    ("id1", "id2"),
    ("u", "v"),
)
# Single letters are as likely to be values.
HEADER_WORDS = frozenset(
    name
    for names in (ID_NAMES, LABEL_NAMES, WEIGHT_NAMES, SPLIT_NAMES, *ENDPOINT_NAMES)
    for name in names
    if len(name) > 1
)


def folded(name: object) -> str:
    return tidy(str(name)).casefold()


@lru_cache(1 << 16)
def stem(name: str) -> str:
    """The telling part of a name: "from" of "~from" and "FromNodeId", "id" of "id:int"."""
    name = untyped(folded(name))
    return re.sub(r"(?<=.)(nodeid|node|id)$", "", re.sub(r"[\W_]+", "", name))


def untyped(name: str) -> str:
    """Without what Neo4j's headers add, as in "age:int" and ":START_ID(User)"."""
    kinds = r"(?<=.):(int|long|float|double|string|boolean|date|id)(\[\])?$"
    return re.sub(kinds, "", re.sub(r"(?<=id)\(.*\)$", "", name)) if ":" in name else name


def is_id_name(name: str) -> bool:
    """Such as "id", "user_id", "ID number" and "paperId", but not "paid"."""
    return stem(name) in ID_NAMES or bool({"id", "uid", "uuid"} & words_of(name))


def is_counter_name(name: str) -> bool:
    """Such as "row", "No." and "customer_key", but not "rank" or "row_rank"."""
    words = words_of(name) - {""}
    return not words or (bool(words & COUNTER_WORDS) and "rank" not in words)


def is_date_name(name: str) -> bool:
    """Such as "date", "signupDate" and "created_at", but not "candidate" or "sales to date"."""
    return bool(DATE_WORDS & words_of(name)) and "to" not in words_of(name)


@lru_cache(16)
def words_of(name: str) -> set[str]:
    return set(re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


def position(key: object) -> int | None:
    return int(str(key)) if re.fullmatch(r"-?[0-9]{1,9}", str(key)) else None
