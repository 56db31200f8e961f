"""Sizes past which input is refused. docs/data.md lists them."""

from egnas.core.errors import InputError

GB = 10**9
# Each counts the bytes after unpacking.
MAX_FILE_BYTES = 4 * GB
# Workbooks, GraphML, GML and JSON take many times their size in memory.
MAX_DOCUMENT_BYTES = GB // 2
MAX_COLUMNS = 50_000
MAX_CELLS = 1_000_000_000
MAX_NODES = 100_000_000
MAX_DOCUMENT_NODES = 10_000_000
MAX_FEATURES = 1_000_000
MAX_CLASSES = 2_000


def refuse_past(limit: int, count: int, what: str, place: str, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{place}: more than {limit:,} {what}, which is the limit; {remedy}")


def check_table_size(place: str, rows: int, columns: int) -> None:
    remedy = "give wide, sparse features as JSON index lists with --features"
    refuse_past(MAX_COLUMNS, columns, "columns", place, remedy)
    refuse_past(MAX_CELLS, rows * columns, "cells", place, remedy)
