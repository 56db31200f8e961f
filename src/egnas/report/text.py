"""Numbers and names as the page writes them."""

from collections.abc import Mapping
from typing import Any

ABSENT = "–"
OPTIMISTIC = "it chose the model, so it is optimistic"
LACKING = {"labels": "without known labels", "ids": "on a graph with other ids"}


def without(fallback: Mapping[str, Any], summary: Mapping[str, Any]) -> str:
    """Where a fallback stands in for the ensembles before it."""
    earlier = summary["fallbacks"][: summary["fallbacks"].index(fallback)]
    needs = sorted({need for each in (summary, *earlier) for need in each["needs"]})
    return " and ".join(LACKING[need] for need in needs if need not in fallback["needs"])


def labels_with_scores(summary: Mapping[str, Any]) -> list[tuple[str, Mapping[str, Any]]]:
    """Where there are several label columns."""
    scores = summary["by_label"]["scores"] if "by_label" in summary else []
    return [*zip(summary["data"].get("labels", []), scores, strict=True)]


def score(number: float | None) -> str:
    if number is None:
        return ABSENT
    # An error is in the label's own units, of any size.
    return (
        f"{number:,.0f}"
        if abs(number) >= 1000
        else f"{number:.3g}"
        if 0 < abs(number) < 5e-4
        else f"{number:.3f}"
    )


def amount(number: float) -> str:
    """A label or a prediction, of any size."""
    return f"{number:,.0f}" if 1000 <= abs(number) < 1e15 else f"{number:.4g}"


def percent(share: float | None) -> str:
    if share is None:
        return ABSENT
    # Rounding must not claim "none" or "all".
    if 0 < share < 0.01:
        return "<1%"
    return ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def count(number: int, singular: str = "", plural: str = "") -> str:
    noun = singular if number == 1 else plural or (singular and singular + "s")
    return f"{number:,} {noun}".rstrip()


def compact(number: float) -> str:
    """Three significant digits, as in 23.1k."""
    rounded = float(f"{number:.3g}")
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(rounded) >= size:
            return f"{rounded / size:g}{suffix}"
    return f"{rounded:g}"


def time_unit(seconds: float) -> tuple[int, str]:
    """The unit that suits so long a time: its length in seconds, and its name."""
    return (1, "s") if seconds < 180 else (60, "min") if seconds < 3 * 3600 else (3600, "h")


def duration(seconds: float) -> str:
    length, unit = time_unit(seconds)
    return f"{seconds / length:.{2 if seconds < 1 else 1}f} {unit}"


def milliseconds(number: float | None) -> str:
    return ABSENT if number is None else f"{float(f'{number:.3g}'):,g} ms"


def value(anything: object) -> str:
    """A gene's or a setting's value, of any JSON type."""
    match anything:
        case None:
            return "none"
        case bool():
            return "yes" if anything else "no"
        case float():
            return f"{float(f'{anything:.3g}'):g}"
        case Mapping():
            pairs = (f"{words(key)}: {value(item)}" for key, item in anything.items())
            return "; ".join(pairs) or "none"
        case list() | tuple():
            return ", ".join(map(value, anything)) or "none"
    return str(anything)


def words(key: str) -> str:
    return key.replace("_", " ")


def quoted(name: object) -> str:
    return f"“{clip(name)}”"


def clip(anything: object, length: int = 120) -> str:
    """A user's text, cut to a length that cannot swamp the page."""
    whole = str(anything)
    return whole if len(whole) <= length else whole[: length - 1] + "…"
