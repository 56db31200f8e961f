"""A table from a DataFrame or from a file of any supported format."""

import sys
from os import PathLike
from pathlib import Path

from egnas.core.errors import InputError
from egnas.data import limits
from egnas.data.read.files import File
from egnas.data.read.formats import NETWORK_READERS, TABLE_READERS, delimited, parquet
from egnas.data.read.formats.header import Expected
from egnas.data.table import Table, table_from_frame

UNSUPPORTED_SUFFIXES = (".numbers", ".jsonl", ".pkl", ".pickle", ".pt", ".npy", ".feather", ".sdf")


def read_table(source: object, expected: Expected, encoding: str | None) -> Table:
    if isinstance(source, Table):
        return source
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(source, pandas.DataFrame):
        return table_from_frame(source, f"the {expected.role} table")
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"{expected.role} must be a path or a pandas DataFrame, not {type(source).__name__}"
        )
    file = File(Path(source).expanduser(), encoding)
    if file.suffix in (".npz", *NETWORK_READERS):
        raise InputError(f"{file} holds a whole graph; give it without --{expected.role}")
    if file.suffix in UNSUPPORTED_SUFFIXES:
        raise InputError(f"{file}: this format is not read; save it as CSV, .xlsx or Parquet")
    if file.path.is_dir() and any(file.path.rglob("*.parq*")):
        return parquet.read(file, None)
    # In a list, so that the reader holds the only reference, and can free it.
    content = [file.content(limits.MAX_FILE_BYTES)]
    reader = TABLE_READERS.get(content[0][:4], delimited.read)
    return reader(file, content.pop(), expected)
