"""Numbers, however people write them. A column has one convention, which all its cells decide."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from egnas.core.errors import InputError
from egnas.data.cells import (
    NO_TEXT,
    TEXT,
    Cells,
    as_text,
    byte_range,
    distinct,
    filled,
    floats,
    is_text,
    matches,
    quoted,
    replace,
    sample,
    spread,
    without_missing_words,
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
# Twice this would still fit a float, as a difference must.
LARGEST = 1e305
# Before a number, other letters are more often part of a code, as in "u12" or "room 5".
CURRENCY = (
    r"\pL{0,3}\p{Sc}\pL{0,3}|%|(?i:zł|kč|kr|fr|rs|rp|rm|ft|lei|s/)\.?"
    r"|USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|BRL|MXN|ZAR|RUB|KRW|SEK|NOK|DKK|PLN|CZK|HUF|TRY"
    r"|SGD|HKD|AED|SAR|ILS|THB|IDR|MYR|PHP|NGN|KES|TWD|UAH|RON|ARS|CLP|COP|EGP|VND|PKR|BTC|ETH"
)
UNIT = r"[\pL\p{Sc}%°‰][\pL\p{Sc}%°/. ]{0,14}[23]?"
DIGITS = r"[.,]?[0-9](?:[0-9.,' \x{2019}]*[0-9.,])?(?:[eE][-+]?[0-9]+)?|-"
AMOUNT = (
    rf"^(?P<a>[-+(]?)\s*(?P<before>{CURRENCY}|\pL{{1,4}}\.? )?\s*"
    rf"(?P<b>[-+(]?)\s*(?P<digits>{DIGITS})"
    rf"(?P<c>[-)]?)\s*(?P<after>{UNIT})?(?P<d>[-)]?)$"
)
SAME_UNIT = {"us$": "$", "usd": "$", "eur": "€", "euro": "€", "gbp": "£", "pln": "zł", "jpy": "¥"}
SAME_UNIT |= {"inr": "₹", "rs": "₹", "brl": "r$"}
# Beside a currency, these can be nothing but factors.
MAGNITUDES = {"k": "e3", "m|mm|mn|mio": "e6", "b|bn": "e9"}


class Reading(NamedTuple):
    # Finite, with NaN where a value is missing.
    numbers: np.ndarray
    decimal: str = "."
    # "%", a currency, another unit, or none.
    unit: str = ""


def looks_numeric(cell: str) -> bool:
    amount = r"[-+−(]?(US|R)?[$€£¥₹]? ?[.,]?\d[\d.,\s']*([eE][-+]?\d+)?[-%)]?( ?[$€£]| zł| kr)?"
    return bool(re.fullmatch(amount, cell))


def is_number(text: Cells) -> np.ndarray:
    # Compiling the pattern of an amount takes longer than matching a sample.
    is_plain = matches(text, r"-?[0-9]+(\.[0-9]+)?")
    if is_plain.all() or (is_plain | matches(text, r"[0-9]+[-/][0-9]+[-/][0-9].*")).all():
        return is_plain
    return matches(_bare(text)[0], f"{STYLES['.']}|{STYLES[',']}")


def decimal_mark(text: Cells) -> str | None:
    """The mark that some of these numbers need, or "?" if others need the other one."""
    bare = _bare(text.filter(matches(text, ".*[0-9][.,][0-9].*")))[0]
    point, comma = matches(bare, STYLES["."]), matches(bare, STYLES[","])
    needs_point, needs_comma = (point & ~comma).any(), (comma & ~point).any()
    if needs_point:
        return "?" if needs_comma else "."
    return "," if needs_comma else None


def plain_numbers(text: Cells) -> np.ndarray | None:
    """The quick way, for text that needs no convention but a decimal point."""
    try:
        return floats(text if byte_range(text)[1] <= ord("9") else without_missing_words(text))
    except pa.ArrowInvalid:
        return None


def read_numbers(table: Table, column: str) -> np.ndarray:
    return readings(table, column)[0].numbers


def readings(
    table: Table, column: str, usual_mark: str | None = None, plain: np.ndarray | None = None
) -> list[Reading]:
    """Each way in which the column can be read, the likeliest first.

    Without the `usual_mark` of training, ways that differ by more than a factor are an error.
    `plain` is what `plain_numbers` gave, if that is at hand.
    """
    cells = table[column]
    if not is_text(cells):
        try:
            found = [
                Reading(
                    floats(cells.cast(pa.int64()) if pa.types.is_duration(cells.type) else cells)
                )
            ]
        except pa.ArrowException:
            raise InputError(f"{table.place(column)}: expected numbers, not {cells.type}") from None
    else:
        plain = plain_numbers(cells) if plain is None else plain
        is_plain = plain is not None and _has_plain_points(table, cells, usual_mark)
        found = (
            [Reading(plain)]
            if is_plain and plain is not None
            else _parse(table, column, usual_mark)
        )
    if (too_large := np.abs(found[0].numbers) > LARGEST).any():
        row = too_large.argmax()
        fault = "infinite" if np.isinf(found[0].numbers[row]) else "too large to compute with"
        raise InputError(
            f"{table.place(column, row)}: {quoted(cells[row])} is {fault}; "
            f"put a number or a blank there{table.or_ignore(column)}"
        )
    return found


def _has_plain_points(table: Table, cells: Cells, usual_mark: str | None) -> bool:
    """Whether a point cannot be there to part thousands."""
    if table.decimal == "." or (table.decimal is None and usual_mark != ","):
        return True
    return byte_range(cells)[0] > ord(".") or decimal_mark(sample(cells)) == "."


def _parse(table: Table, column: str, usual_mark: str | None) -> list[Reading]:
    text, codes = distinct(table[column])
    # An accountant's dash for zero has a currency beside it, so it is no word for missing.
    bare, unit, is_foreign = _bare(without_missing_words(as_text(text)))
    fits = {mark: matches(bare, style) | ~filled(bare) for mark, style in STYLES.items()}

    def fault(at: np.ndarray, problem: str) -> InputError:
        row = spread(at, codes, False).argmax()
        return InputError(f"{table.place(column, row)}: {quoted(table[column][row])} {problem}")

    if not (fits["."] | fits[","]).all():
        raise fault(
            ~(fits["."] | fits[","]),
            "is not a number, and the column should hold numbers in one unit; "
            f"correct or blank it{table.or_ignore(column)}",
        )
    if is_foreign.any():
        remedy = f"convert it{table.or_ignore(column)}"
        raise fault(is_foreign, f"is not in {unit!r}, as most of the column is; {remedy}")
    marks = [mark for mark in STYLES if fits[mark].all()]
    if not marks:
        rarer = min(fits.values(), key=lambda fit: int((~fit).sum()))
        raise fault(~rarer, "has another decimal mark than the rest of the column; use one only")
    marked = matches(bare, ".*[.,].*")
    # Where nothing else tells, semicolons between the fields suggest a decimal comma.
    has_commas = table.decimal == "?" and matches(bare, ".*,.*").any()
    hints = table.decimal, "," if has_commas else None, usual_mark
    marks.sort(key=lambda mark: hints.index(mark) if mark in hints else len(hints))
    if table.decimal in marks or not marked.any():
        marks = marks[:1]
    # If every value has a mark, the two readings differ only in scale, which is normalised.
    if marks[1:] and not usual_mark and (filled(bare) & ~marked & ~matches(bare, "0")).any():
        raise fault(
            marked,
            "could have a decimal mark or a thousands separator; save the file without "
            "thousands separators, or with another number of decimals than three",
        )
    found = []
    for mark in marks:
        digits = pc.replace_substring(bare, "," if mark == "." else ".", "")
        numbers = floats(replace(pc.replace_substring(digits, ",", "."), r"^\+", ""))
        # A workbook stores 0.12 where its CSV export shows 12%.
        numbers = numbers / 100 if unit == "%" else numbers
        found.append(Reading(spread(numbers, codes, np.nan), mark, unit))
    return found


def _bare(text: Cells) -> tuple[Cells, str, np.ndarray]:
    """Digits with a sign, the column's unit, and the cells in another currency.

    What is no number stays as it is.
    """
    if matches(text.drop_null(), "[-+0-9.,eE]*[0-9]").all():
        return text, "", np.zeros(len(text), bool)
    if byte_range(text)[1] > 127:
        text = pa.array([t and unicodedata.normalize("NFKC", t) for t in text.to_pylist()], TEXT)
    text = pc.utf8_trim_whitespace(replace(text, "[−–]", "-"))
    for word, digit in BOOLEANS.items():
        text = replace(text, f"(?i)^{word}$", digit)
    for words, exponent in MAGNITUDES.items() if matches(text, r".*\p{Sc}.*").any() else ():
        text = replace(text, rf"(\p{{Sc}}.*[0-9]) ?(?i:{words})(\)?)$", rf"\1{exponent}\2")
        text = replace(text, rf"([0-9]) ?(?i:{words})\.? ?(\p{{Sc}})$", rf"\1{exponent} \2")
    parts = pc.extract_regex(text, AMOUNT)

    def joined(*names: str) -> Cells:
        return pc.binary_join_element_wise(
            *map(parts.field, names), pa.scalar("", parts.field(0).type)
        )

    digits, signs = parts.field("digits"), joined("a", "b", "c", "d")
    names, codes = distinct(pc.if_else(parts.is_valid(), joined("before", "after"), NO_TEXT))
    spelt = [(name or "").strip(" .").lower() for name in names.to_pylist()]
    units = np.array([SAME_UNIT.get(name, re.sub("(?<=..)s$", "", name)) for name in spelt] + [""])[
        codes
    ]
    is_amount = (codes >= 0) & matches(signs, r"[-+]?|\(\)")
    counted = Counter(units[is_amount & ~matches(digits, "[-0.,]+")].tolist())
    unit, count = counted.most_common(1)[0] if counted else ("", 0)
    is_money = spread(matches(pc.utf8_trim_whitespace(names), CURRENCY), codes, False)
    # Another unit must be on nearly every value. On some, it may be a factor, as in 1.2k.
    is_whole_column = count >= (1 if unit in ("k", "m", "b") else 0.9) * counted.total()
    is_code = matches(parts.field("before"), ".+") & ~matches(digits, ".*[.,].*").any()
    # FR10 is a region, and rs4293 a gene's variant.
    is_money &= ~(is_code & matches(text, "[A-Za-z]{2}[0-9]+"))
    is_amount &= is_money | (units == "") | ((units == unit) & is_whole_column & ~is_code)
    is_amount &= ~matches(digits, "-") | is_money
    digits = replace(replace(digits, r"[ '\x{2019}]([0-9]{3})\b", r"\1"), "^-$", "0")
    signed = pc.if_else(matches(signs, r"-|\(\)"), replace(digits, "^(.)", r"-\1"), digits)
    is_priced = is_amount & is_money & ~matches(digits, "[-0.,]+")
    currency = Counter(units[is_priced].tolist()).most_common(1)
    is_foreign = is_priced & (units != (currency[0][0] if currency else ""))
    unit = currency[0][0] if is_foreign.any() else unit
    return pc.if_else(is_amount, signed.cast(TEXT), text), unit, is_foreign
