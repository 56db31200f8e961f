"""Writing a stored run's report again."""

from pathlib import Path

from jinja2 import UndefinedError

from egnas.core.errors import InputError
from egnas.report import write_report
from egnas.store.folder import JOURNAL, SUMMARY


def rewrite_report(folder: Path) -> Path:
    """Unlike a search's own records, stored ones may have been edited since."""
    try:
        return write_report(folder)
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, UndefinedError) as error:
        raise InputError(
            f"{folder}: {SUMMARY} or {JOURNAL} is damaged ({error!r}); "
            "restore them, or search again"
        ) from None
