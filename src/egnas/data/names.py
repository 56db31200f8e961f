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
TIME_WORDS = frozenset({"date", "time", "timestamp", "datetime", "ts", "day", "at", "on", "utc"})
# Under these names, plain numbers may count time.
STEP_NAMES = frozenset({"timestamp", "ts", "step", "timestep", "tick", "period", "week", "month"})
# A date under such a name is when a label was set or a prediction is made.
AS_OF_NAMES = frozenset(
    {"asof", "cutoff", "snapshot", "review", "reviewed", "label", "labelled", "labeled"}
    | {"decided", "decision", "assessed", "audited", "scored", "scoring", "prediction"}
)
# One with such a word is no event at all, is not when its row came to be, or is written over.
BIRTH_WORDS = frozenset({"dob", "birth", "birthdate", "birthday", "born"})
ENDING_WORDS = frozenset(
    {"due", "expiry", "expires", "end", "ends", "ended", "until", "deadline", "limit", "closed"}
    | {"cancelled", "canceled", "deleted", "churned", "estimated", "expected"}
)
OVERWRITTEN_WORDS = frozenset({"last", "latest", "updated", "update", "modified", "recent"})
LATE_WORDS = ENDING_WORDS | OVERWRITTEN_WORDS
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
    ("payer", "payee"),
    ("buyer", "seller"),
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


def is_as_of_name(name: str) -> bool:
    """Such as "as_of", "review_date" and "labelledAt", but not "first_review"."""
    return "".join(word for word in _words(name) if word not in TIME_WORDS) in AS_OF_NAMES


def singular(name: str, without: frozenset[str] = frozenset()) -> str:
    """Equal for "order_items" and "OrderItem", and without "id", for "orderItemId" too."""
    words = (word for word in _words(name) if word not in without)
    return "".join(re.sub(r"(?<=..)(ie?|y|e)?(s*|s+es)$", "", word) for word in words)


def _words(name: str) -> list[str]:
    return re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


@lru_cache(16)
def words_of(name: str) -> set[str]:
    return set(_words(name))


def position(key: object) -> int | None:
    return int(str(key)) if re.fullmatch(r"-?[0-9]{1,9}", str(key)) else None
