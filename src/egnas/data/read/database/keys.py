"""Finds each table's key and references, from their names and from which values match."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.data.cells import (
    Cells,
    as_integers,
    as_text,
    filled,
    is_list,
    matches,
    plain_spelling,
    sample,
    without_missing_words,
)
from egnas.data.dates import holds_dates
from egnas.data.features.fitting import FEW_VALUES
from egnas.data.names import (
    COUNTER_NAMES,
    ENDPOINT_NAMES,
    folded,
    is_id_name,
    singular,
    stem,
    words_of,
)
from egnas.data.raw import TableSchema
from egnas.data.read.ids import NodeIndex
from egnas.data.table import INDEX, Table

KEY_WORDS = frozenset({"id", "uid", "uuid", "key", "pk", "fk", "code", "no", "nr", "num", "number"})
# A column with one of these words is likely to name a row of its own table,
SELF_WORDS = words_of("parent manager boss supervisor reports referrer referred mentor reply")
# and with one of these, of some table.
ROLE_WORDS = SELF_WORDS | {word for pair in ENDPOINT_NAMES for word in pair if word[1:]}
ROLE_WORDS |= words_of("owner author by follower followee friend")
ROLE_WORDS -= {"start", "end", "head", "tail"}
# A key with so many distinct values is one that has a fault, and no reference.
NEARLY_DISTINCT = 0.8
# The share of a column's values that must be keys, without its name's support and with it.
CONTAINED, CONTAINED_IF_NAMED = 0.9, 0.3
# Fewer whole numbers lie among most tables' keys by chance.
ENOUGH_NUMBERS = 10


class _Column:
    def __init__(self, title: str, table: Table, name: str) -> None:
        self.title, self.name, self.cells = title, name, table[name]
        self.subject = singular(name, KEY_WORDS)
        self.is_id = is_id_name(name) or bool(self.subject and words_of(name) & {"key", "fk"})

    @cached_property
    def values(self) -> Cells:
        """Some of the distinct ones."""
        text = without_missing_words(as_text(sample(self.cells))).drop_null()
        return plain_spelling(pc.unique(text))

    @cached_property
    def numbers(self) -> np.ndarray | None:
        return as_integers(self.values)

    @cached_property
    def could_identify(self) -> bool:
        if is_list(self.cells) or pa.types.is_temporal(self.cells.type) or not len(self.values):
            return False
        if matches(self.values, r"[-+]?[0-9]*[.,][0-9]+|(?i:true|false)").mean() > 0.2:
            return False
        return self.numbers is not None or not holds_dates("", self.values, 0.5)

    @cached_property
    def distinct(self) -> int:
        if self.numbers is not None and (numbers := as_integers(self.cells)) is not None:
            return 1 + int(np.count_nonzero(np.diff(np.sort(numbers))))
        return int(pc.count_distinct(self.cells).as_py())

    @property
    def is_unique(self) -> bool:
        return self.could_identify and self.distinct == len(self.cells)

    @cached_property
    def index(self) -> NodeIndex:
        return NodeIndex(self.cells)

    def is_about(self, title: str) -> bool:
        """Such as "customer_id", "from_customer" and "customerid", of "customers"."""
        own, other = singular(title), singular(stem(self.name))
        return own in (self.subject, other) or (len(own) > 3 and self.subject.endswith(own))


def find_keys(
    tables: Mapping[str, Table], declared: Mapping[str, TableSchema], entity: str | None
) -> dict[str, TableSchema]:
    """`tables` hold only the columns that may have such a role."""
    columns = {
        title: {name: _Column(title, table, name) for name in table.names}
        for title, table in tables.items()
    }
    keys = {}
    for title, own in columns.items():
        named = declared.get(title, TableSchema()).key
        if key := own.get(named or "") or _key_of(title, columns):
            keys[title] = key
    references: dict[str, dict[str, str]] = {title: {} for title in tables}
    for title, own in columns.items():
        given = declared.get(title, TableSchema()).references
        for name, column in own.items():
            stated = (each for each in keys if folded(each) == folded(given.get(name, "\0")))
            if target := next(stated, None) or _target_of(column, keys, entity):
                references[title][name] = target
        # Beside user_id, a store_id whose numbers happen to be users' is no second user.
        for name, target in [*references[title].items()]:
            is_guess = name not in given and _support(own[name], keys[target]) <= 1
            is_second = [*references[title].values()].count(target) > 1
            if is_guess and is_second and own[name].is_id and not words_of(name) & ROLE_WORDS:
                del references[title][name]
    loose = (
        column
        for title, own in columns.items()
        for name, column in own.items()
        if name not in references[title] and column is not keys.get(title)
    )
    schema = {}
    for shared, group in _ids_without_a_table([*loose], {*tables}):
        schema[shared] = TableSchema(ids_only=True)
        for column in group:
            references[column.title][column.name] = shared
    return {
        title: TableSchema(key=keys[title].name if title in keys else None, references=own)
        for title, own in references.items()
    } | schema


def column_for(title: str, key: Table | None, examples: Table, by_name: bool = False) -> str | None:
    """The column of the `examples` that holds this table's key. A bare "id" may be their own."""
    columns = [_Column("", examples, name) for name in examples.names]
    own = key and _Column(title, key, key.names[0])
    named = [each for each in columns if own and own.subject and each.subject == own.subject]
    named = named or [each for each in columns if each.is_about(title) and each.could_identify]
    named = [each for each in named if each.is_id] or named
    if not (named or by_name):
        bare = [each for each in columns if each.is_id and not each.subject]
        others = (each for each in columns if each not in bare and each.could_identify)
        named = [each for each in others if own and _support(each, own)] or bare
    return named[0].name if len(named) == 1 else None


def shared_ids(tables: Mapping[str, Table], taken: set[str]) -> dict[str, list[tuple[str, str]]]:
    """By a new name, the tables and columns that hold one kind of id."""
    columns = [_Column(title, each, name) for title, each in tables.items() for name in each.names]
    return {
        name: [(each.title, each.name) for each in group]
        for name, group in _ids_without_a_table(columns, taken)
    }


def _key_of(title: str, columns: Mapping[str, Mapping[str, _Column]]) -> _Column | None:
    others = {each: own for each, own in columns.items() if each != title}
    own = [*columns[title].values()]
    named = [
        each
        for each in own
        if (each.subject == singular(title) and words_of(each.name) & KEY_WORDS)
        or singular(stem(each.name)) == singular(title) != singular(each.name)
        or folded(each.name) in ("id", "_id", "uid", "uuid", "key")
    ]
    for each in sorted(named, key=lambda each: not each.is_id):
        if not len(each.cells) or (each.could_identify and _is_nearly_distinct(each)):
            return each
    elsewhere = {folded(name) for theirs in others.values() for name in theirs}
    free = [each for each in own if not any(map(each.is_about, others))]
    likely = [
        each
        for each in free
        if (each is own[0] or folded(each.name) in elsewhere)
        and (each.is_id or each.numbers is None or words_of(each.name) & KEY_WORDS)
    ]
    # A filtered DataFrame keeps an index that means nothing.
    likely.sort(key=lambda each: each.name == INDEX)
    return next((each for each in likely if each.is_unique), None)


def _is_nearly_distinct(column: _Column) -> bool:
    present = int(filled(column.cells).sum())
    return column.distinct >= min(NEARLY_DISTINCT * present, present - 1)


def _target_of(column: _Column, keys: Mapping[str, _Column], entity: str | None) -> str | None:
    if not column.could_identify or stem(column.name) in COUNTER_NAMES:
        return None

    def standing(key: _Column) -> tuple[bool, bool, int, str]:
        return key.is_about(key.title), key.title == entity, len(key.cells), key.title

    rivals = [key for key in keys.values() if key is not column]
    if column is keys.get(column.title):
        # Of tables that share one key, the others refer to the first.
        same = (key for key in rivals if folded(key.name) == folded(column.name))
        is_generic = not column.subject and column.numbers is not None
        rivals = [key for key in same if standing(key) > standing(column) and not is_generic]
    support = {key.title: (_support(column, key), standing(key)) for key in rivals}
    best = max(support, key=support.__getitem__, default=None)
    return best if best and support[best][0] else None


def _support(column: _Column, key: _Column) -> float:
    """How much speaks for `column` holding this key. 0: too little."""
    words = words_of(column.name)
    is_named = column.is_about(key.title) or bool(key.subject and column.subject == key.subject)
    is_named |= key.title == column.title and bool(words & SELF_WORDS)
    share = key.index.share_of(column.values)
    if is_named:
        # If none of its values match, it is better to say so than to pass over it.
        is_exact = (
            column.subject in (key.subject, singular(key.title)) and key.title != column.title
        )
        is_sure = column.is_id and (is_exact or share > 0)
        return 2 + share if is_sure or share >= CONTAINED_IF_NAMED else 0
    if share < CONTAINED or len(column.values) < 2:
        return 0
    if key.numbers is None:
        return 1 + share
    if column.numbers is None:
        return 0
    # Amounts and counts lie among keys that count up, but seldom spread over all of them.
    keys = np.unique(key.numbers)
    ranks, count = keys.searchsorted(column.numbers), len(column.numbers)
    are_sparse = len(key.cells) < 0.2 * np.ptp(keys)
    chance = (min(int(np.ptp(ranks)) + 2, len(keys)) / len(keys)) ** min(count, 40)
    may_refer = column.is_id or words & ROLE_WORDS or count >= max(0.9 * len(key.cells), 200)
    is_apt = are_sparse or (may_refer and chance > 0.01 and count >= ENOUGH_NUMBERS)
    return chance * share if is_apt else 0


def _ids_without_a_table(
    columns: list[_Column], taken: set[str]
) -> Iterator[tuple[str, list[_Column]]]:
    groups: list[list[_Column]] = []
    for column in filter(_holds_ids, columns):
        if alike := [each for each in groups if _are_alike(each[0], column)]:
            alike[0].append(column)
        else:
            groups.append([column])
    for group in groups:
        if group[1:] or group[0].distinct < 0.9 * filled(group[0].cells).sum():
            name = stem(group[0].name) or "ids"
            while name in taken:
                name += " ids"
            taken = {*taken, name}
            yield name, group


def _holds_ids(column: _Column) -> bool:
    if not column.could_identify or len(column.values) < 2 or stem(column.name) in COUNTER_NAMES:
        return False
    if (column.is_id and column.subject) or words_of(column.name) & ROLE_WORDS:
        return column.is_id or column.distinct > FEW_VALUES
    # Such as a device, an address or a shop, written without spaces.
    is_code = matches(column.values, r"[\w@.:/-]*([0-9][\w@.:/-]*\pL|\pL[\w@.:/-]*[0-9@]).*")
    is_code &= matches(column.values, r"\S+") | matches(column.values, r"([0-9]+\.){3}[0-9]+")
    return bool(is_code.mean() > 0.9) and column.distinct > FEW_VALUES


def _are_alike(first: _Column, second: _Column) -> bool:
    if first.subject and first.subject == second.subject:
        return True
    roles = [words_of(each.name) & ROLE_WORDS for each in (first, second)]
    subjects = {singular(each.name, KEY_WORDS | ROLE_WORDS) for each in (first, second)}
    is_pair = first.title == second.title and all(roles) and len(subjects) == 1
    return (is_pair or first.numbers is None) and first.index.share_of(second.values) >= 0.3
