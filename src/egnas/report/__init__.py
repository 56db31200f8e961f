"""Offline HTML pages: a run's report, a comparison, and explanations."""

from pathlib import Path

from egnas.report.page import render
from egnas.store.files import check_replaceable, replacing
from egnas.store.folder import REPORT, SUMMARY, RunFolder

__all__ = ["check_writable", "render", "write_report"]


def check_writable(path: Path) -> None:
    check_replaceable(path, lambda page: b"egnas report</title>" in page.read_bytes(), "a report")


def write_report(folder: Path) -> Path:
    """Write `report.html` from the run's summary and journal, and return its path."""
    run = RunFolder(folder)
    page = render(run.read(SUMMARY), run.journal.records())
    check_writable(folder / REPORT)
    with replacing(folder / REPORT) as scratch:
        # A name from an undecodable file name holds lone surrogates, which UTF-8 cannot.
        scratch.write_text(page, encoding="utf-8", errors="replace")
    return folder / REPORT
