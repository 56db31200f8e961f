"""Numbers, however people write them."""

import re
import unicodedata
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.data.cells import (
    NO_TEXT,
    TEXT,
    Cells,
    as_text,
    distinct,
    filled,
    floats,
    is_missing_word,
    is_text,
    matches,
    quoted,
    replace,
    sample,
    spread,
)
from egnas.data.table import Table

EXPONENT = "([eE][-+]?[0-9]+)?"
# Per decimal mark, the numbers that can be read with it.
STYLES = {
    ".": rf"[-+]?(([0-9]+\.?[0-9]*|\.[0-9]+){EXPONENT}"
    r"|[1-9][0-9]{0,2}(,[0-9]{2,3})*,[0-9]{3}(\.[0-9]*)?|(?i:inf|infinity))",
    ",": rf"[-+]?(([0-9]+,?[0-9]*|,[0-9]+){EXPONENT}"
    r"|[1-9][0-9]{0,2}(\.[0-9]{3})+(,[0-9]*)?|(?i:inf|infinity))",
}
BOOLEANS = {"true": "1", "false": "0", "yes": "1", "no": "0"}


def looks_numeric(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+−(]?[$€£]?[.,]?\d[\d.,\s']*([eE][-+]?\d+)?[-%)]?", cell))


def is_number(text: Cells) -> np.ndarray:
    bare = _bare(text)
    return matches(bare, STYLES["."]) | matches(bare, STYLES[","])


def decimal_mark(text: Cells) -> str | None:
    """The mark that some of these numbers need, or "?" if others need the other one."""
    bare = _bare(text)
    point, comma = matches(bare, STYLES["."]), matches(bare, STYLES[","])
    needs_point, needs_comma = (point & ~comma).any(), (comma & ~point).any()
    if needs_point:
        return "?" if needs_comma else "."
    return "," if needs_comma else None


def read_numbers(table: Table, column: str, usual_mark: str | None = None) -> np.ndarray:
    """Finite floats, with NaN where a value is missing."""
    cells = table[column]
    if is_text(cells):
        numbers = _parse(table, column, usual_mark)
    else:
        try:
            numbers = floats(cells.cast(pa.int64()) if pa.types.is_duration(cells.type) else cells)
        except pa.ArrowException:
            raise InputError(f"{table.place(column)}: expected numbers, not {cells.type}") from None
    if np.isinf(numbers).any():
        row = np.isinf(numbers).argmax()
        raise InputError(
            f"{table.place(column, row)}: {quoted(cells[row])} is infinite; "
            f"put a number or a blank there{table.or_ignore(column)}"
        )
    return numbers


def _parse(table: Table, column: str, usual_mark: str | None) -> np.ndarray:
    with suppress(pa.ArrowInvalid):
        numbers = floats(table[column])
        trusts_points = table.decimal == "." or (table.decimal is None and usual_mark != ",")
        if trusts_points or not _could_hold_thousands(table[column]):
            return numbers
    text, codes = distinct(table[column])
    bare = _bare(pc.if_else(is_missing_word(text), NO_TEXT, as_text(text)))
    fits = {mark: matches(bare, style) | ~filled(bare) for mark, style in STYLES.items()}

    def fault(at: np.ndarray, problem: str) -> InputError:
        row = spread(at, codes, False).argmax()
        return InputError(f"{table.place(column, row)}: {quoted(table[column][row])} {problem}")

    if not (fits["."] | fits[","]).all():
        raise fault(
            ~(fits["."] | fits[","]),
            "is not a number, and the column should hold numbers; "
            f"correct or blank it{table.or_ignore(column)}",
        )
    marks = [mark for mark in STYLES if fits[mark].all()]
    if not marks:
        rarer = min(fits.values(), key=lambda fit: int((~fit).sum()))
        raise fault(~rarer, "has another decimal mark than the rest of the column; use one only")
    mark = next((m for m in (table.decimal, usual_mark) if m in marks), marks[0])
    if len(marks) == 2 and mark not in (table.decimal, usual_mark):
        marked = matches(bare, ".*[.,].*")
        # If every value has a mark, the two readings differ only in scale, which is normalised.
        if marked.any() and (filled(bare) & ~marked).any():
            raise fault(
                marked,
                "could have a decimal mark or a thousands separator; save the file without "
                "thousands separators, or with another number of decimals than three",
            )
    digits = pc.replace_substring(bare, "," if mark == "." else ".", "")
    numbers = floats(replace(pc.replace_substring(digits, ",", "."), r"^\+", ""))
    # A workbook stores 0.12 where its CSV export shows 12%. A stray sign is just a unit.
    are_percentages = matches(text, ".*%.*")[filled(bare)].all()
    return spread(numbers / 100 if are_percentages else numbers, codes, np.nan)


def _could_hold_thousands(cells: Cells) -> bool:
    has_points = pc.any(pc.match_substring(cells, ".")).as_py()
    return bool(has_points) and decimal_mark(sample(cells)) != "."


def _bare(text: Cells) -> Cells:
    """Without currency, percent, spacing or an accountant's minus, and with booleans as 1, 0."""
    if matches(text.drop_null(), "[-+0-9.,eE]*[0-9]").all():
        return text
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pa.array([t and unicodedata.normalize("NFKC", t) for t in text.to_pylist()], TEXT)
    for pattern, replacement in (
        (r"[\p{Sc}%]", ""),
        (r"^\s+|\s+$", ""),
        (r"[ '\x{2019}]([0-9]{3})\b", r"\1"),
        (r"[−–]", "-"),
        (r"^\(([0-9.,]+)\)$", r"-\1"),
        (r"^([0-9.,]+)-$", r"-\1"),
        *((f"(?i)^{word}$", digit) for word, digit in BOOLEANS.items()),
    ):
        text = replace(text, pattern, replacement)
    return text
