"""The table of predictions, and how it is written to a file."""

import re
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from egnas.core.errors import InputError
from egnas.core.graph import Floats
from egnas.core.task import Task
from egnas.store.files import replacing

LABEL_SEPARATOR = "|"
FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
NEGATIVE_NUMBER = re.compile(r"-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")


def prediction_table(
    ids: np.ndarray, probabilities: Floats, task: Task, classes: list[Any]
) -> pd.DataFrame:
    decided = task.decide(probabilities)
    if task.multi_label:
        names = np.array([str(label) for label in classes], object)
        predicted = np.array([LABEL_SEPARATOR.join(names[row]) for row in decided], object)
    else:
        predicted = np.array(classes, object)[decided]
    table = pd.DataFrame(probabilities, columns=[f"p_{label}" for label in classes])
    table.insert(0, "id", _exact(ids))
    table.insert(1, "prediction", _exact(predicted))
    return table


def check_suffix(path: Path) -> None:
    if not path.name.lower().endswith(SUFFIXES):
        raise InputError(f"{path}: unknown kind of output; end the name in {', '.join(SUFFIXES)}")


def write_table(table: pd.DataFrame, path: Path) -> None:
    check_suffix(path)
    name = path.name.lower()
    with replacing(path) as scratch:
        if name.endswith(".parquet"):
            _with_one_type_per_column(table).to_parquet(scratch, index=False)
        else:
            separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
            write_text(table, scratch, separator, gzip=name.endswith(".gz"))


def write_text(
    table: pd.DataFrame, target: Path | IO[str], separator: str = ",", *, gzip: bool = False
) -> None:
    safe, line_end = table.copy(), "\n"
    for name in table.select_dtypes(exclude=["number", "bool"]):
        safe[name] = pd.Series(map(defuse, table[name]), table.index, object)
        # The writer quotes a carriage return only if lines end in one; bare, it starts a row.
        if any("\r" in value for value in table[name] if isinstance(value, str)):
            line_end = "\r\n"
    safe.to_csv(
        target,
        sep=separator,
        index=False,
        lineterminator=line_end,
        compression="gzip" if gzip else None,
    )


def defuse(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if isinstance(value, str) and FORMULA.match(value) and not NEGATIVE_NUMBER.fullmatch(value):
        return "'" + value
    return value


def _exact(values: np.ndarray) -> pd.Series:
    """A typed column if all values are of one kind; a shared type could round large integers."""
    column = pd.Series(values, dtype=object if values.dtype == object else None)
    return column.infer_objects() if len(set(map(type, values))) == 1 else column


def _with_one_type_per_column(table: pd.DataFrame) -> pd.DataFrame:
    """Parquet holds neither mixed kinds nor integers past 64 bits; as text they stay exact."""
    mixed = [name for name, dtype in table.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    return table.astype(dict.fromkeys(mixed, str))
