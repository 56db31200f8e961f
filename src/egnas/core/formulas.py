"""Text that a spreadsheet would run gets a leading apostrophe, which egnas's readers take off."""

import re

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
# A signed number, a handle and bare signs call nothing and refer to nothing.
_HARMLESS = re.compile(r"[+-][0-9., ]+([eE][+-]?[0-9]+|%)?|@\w[\w.@]*|[+-]+")


def escaped(text: str) -> str:
    """Text that only looks escaped gets another apostrophe, so that every text reads back."""
    return "'" + text if _would_run(text.lstrip("'")) else text


def unescaped(text: str) -> str:
    return text.removeprefix("'") if _would_run(text.lstrip("'")) else text


def _would_run(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not _HARMLESS.fullmatch(text)
