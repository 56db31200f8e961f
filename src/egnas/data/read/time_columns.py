"""Which columns say when a row came to be, and when a prediction is made."""

from collections.abc import Collection, Mapping

import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data.cells import (
    TEXT,
    Cells,
    as_text,
    filled,
    is_list,
    matches,
    quoted,
    sample,
    without_missing_words,
)
from egnas.data.dates import (
    as_months,
    holds_dates,
    is_date_type,
)
from egnas.data.names import (
    BIRTH_WORDS,
    LATE_WORDS,
    STEP_NAMES,
    TIME_WORDS,
    is_as_of_name,
    is_date_name,
    singular,
    stem,
    words_of,
)
from egnas.data.numbers import is_number
from egnas.data.options import DataOptions
from egnas.data.raw import Layout
from egnas.data.read.times import UNIX_TIME, AsOf, are_steps, shown_values
from egnas.data.summary import listed
from egnas.data.table import Table

# A date that more rows lack is that of something that may happen to them later.
FILLED = 0.9
# A week or a month may be one of the year.
COUNTED_TIMES = STEP_NAMES - {"week", "month"}


def holds_times(table: Table, column: str) -> bool:
    cells = table[column]
    if is_date_type(cells) or is_list(cells):
        return is_date_type(cells)
    shown = shown_values(cells)
    if len(shown) and _is_step_name(column) and as_months(shown) is not None:
        return True
    is_named = is_date_name(column) or words_of(column) & TIME_WORDS - {"on", "day"}
    if is_named and len(shown) and matches(shown, UNIX_TIME).mean() > 0.5:
        return True
    # Any number of eight digits may look like 20240131.
    return holds_dates(column, shown, 0.5) and bool(is_named or not is_number(shown).all())


def _is_step_name(column: str) -> bool:
    return singular(column) in map(singular, STEP_NAMES) or is_as_of_name(column)


def holds_steps(table: Table, column: str) -> bool:
    return _is_step_name(column) and bool(
        len(shown := shown_values(table[column])) and is_number(shown).all()
    )


def named_time(title: str, table: Table, options: DataOptions) -> str | None:
    found = (table.find_in(title, key) for key in options.event_time)
    return next(filter(None, found), None)


def event_time(
    title: str,
    table: Table,
    free: Collection[str],
    options: DataOptions,
    examples: AsOf | None,
    resorts: Collection[str] = (),
) -> str | None:
    """The column that says when a table's rows came to be.

    Failing any other, a date with one of the words in `resorts` will do: it is later, so safe.
    """
    if (named := named_time(title, table, options)) or options.as_of == "":
        return named
    dated = [n for n in free if not words_of(n) & BIRTH_WORDS and holds_times(table, n)]
    if not dated and examples and examples.counts_steps:
        dated = [name for name in free if holds_steps(table, name)]
    shares = {name: _filled_share(table[name]) for name in dated}

    def without(words: Collection[str], share: float) -> list[str]:
        return [n for n in dated if words_of(n).isdisjoint(words) and shares[n] >= share]

    plain = [name for name in dated if is_plain(name, title)]
    found = (
        [name for name in plain if shares[name] >= FILLED] or plain or without(LATE_WORDS, FILLED)
    )
    found = found or without(LATE_WORDS - {*resorts}, 0.5 if resorts else FILLED)
    if examples and found[1:]:
        raise InputError(
            f"{table.name}: each of the columns {listed([quoted(name) for name in found])} holds "
            "dates; name the one from which on a row is known with --event-time"
        )
    return next(iter(found), None)


def edge_time(
    title: str, edges: Table, free: Collection[str], options: DataOptions, must_be_sure: bool
) -> str | None:
    """Where the edges are the examples. If it `must_be_sure`, two columns of dates are an error."""
    check_named(options, {title: edges})
    dated = event_time(
        title, edges, free, options, AsOf(None) if must_be_sure else None, LATE_WORDS
    )
    steps = (name for name in free if stem(name) in COUNTED_TIMES and holds_steps(edges, name))
    return dated or (None if options.as_of == "" else next(steps, None))


def is_plain(column: str, title: str) -> bool:
    """Such as "date", "created_at" and, in "orders", "order_date"."""
    return singular(column, TIME_WORDS | {"created", "creation", "event"}) in ("", singular(title))


def as_of(
    table: Table, free: Collection[str], options: DataOptions, layout: Layout | None, is_alone: bool
) -> AsOf | None:
    """If the examples have a table to themselves (`is_alone`), its only date is theirs."""
    given = None if options.as_of in (None, "") else str(options.as_of)
    if layout and not layout.is_timed:
        if given:
            raise InputError("the model was trained without times; leave out --as-of")
        return None
    if given and not table.named(given):
        text = pa.array([given], TEXT)
        if (is_date := holds_dates("", text, 1)) or (table.has_header and is_number(text).all()):
            return AsOf(None, given, not (is_date or matches(text, UNIX_TIME).all()))
    if given:
        found = [table.require(given, "--as-of")]
    elif layout:
        purpose = "the time of each prediction; name another column, or a date, with --as-of"
        if not (column := layout.as_of and table.named(layout.as_of)):
            raise table.lacks(layout.as_of or "as_of", purpose)
        found = [column]
    else:
        named = [
            name for name in free if options.as_of is None and (is_alone or is_as_of_name(name))
        ]
        found = [n for n in named if not words_of(n) & BIRTH_WORDS and holds_times(table, n)]
        found = [name for name in found if is_as_of_name(name)] or found
        found = found or [name for name in named if holds_steps(table, name)][:1]
    if found[1:]:
        raise InputError(
            f"{table.name}: each of the columns {listed([quoted(name) for name in found])} holds "
            "dates; name the time of each prediction with --as-of, or pass --as-of '' for none"
        )
    return AsOf(found[0], None, are_steps(table[found[0]], found[0])) if found else None


def check_named(options: DataOptions, tables: Mapping[str, Table]) -> None:
    for key in options.event_time:
        if not any(table.find_in(title, key) for title, table in tables.items()):
            if len(tables) > 1:
                raise InputError(f"no table has the column {quoted(key)} (--event-time)")
            raise next(iter(tables.values())).lacks(key, "--event-time")


def _filled_share(cells: Cells) -> float:
    shown = sample(cells)
    return float(filled(without_missing_words(as_text(shown))).mean()) if len(shown) else 0
