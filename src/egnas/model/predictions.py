"""The table of predictions, and how it is written to a file."""

from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from egnas.core.errors import InputError
from egnas.core.formulas import escaped
from egnas.core.graph import Floats
from egnas.core.task import Task
from egnas.store.files import check_replaceable, replacing

LABEL_SEPARATOR = "|"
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


def check_writable(path: Path) -> None:
    if not path.name.lower().endswith(SUFFIXES):
        raise InputError(f"{path}: unknown kind of output; end the name in {', '.join(SUFFIXES)}")
    check_replaceable(path, _holds_predictions, "a file of egnas's predictions")


def write_table(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        if separator := _separator(path):
            write_text(table, scratch, separator, gzip=path.suffix.lower() == ".gz")
        else:
            _with_one_type_per_column(table).to_parquet(scratch, index=False)


def _separator(path: Path) -> str | None:
    return {".csv": ",", ".tsv": "\t"}.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def _holds_predictions(path: Path) -> bool:
    """One that has gained a column holds a user's work."""
    from pyarrow.parquet import read_schema

    separator = _separator(path)
    names = [*pd.read_csv(path, sep=separator, nrows=0)] if separator else read_schema(path).names
    keys = [name for name in names if not name.startswith("p_")]
    return len(names) > len(keys) and keys in (["id", "prediction"], ["id", "split", "prediction"])


def write_text(
    table: pd.DataFrame, target: Path | IO[str], separator: str = ",", *, gzip: bool = False
) -> None:
    safe, line_end = table.copy(), "\n"
    for name in table.select_dtypes(exclude=["number", "bool"]):
        cells = (escaped(cell) if isinstance(cell, str) else cell for cell in table[name])
        safe[name] = pd.Series(cells, table.index, object)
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


def _exact(values: np.ndarray) -> pd.Series:
    """A typed column if all values are of one kind; a shared type could round large integers."""
    column = pd.Series(values, dtype=object if values.dtype == object else None)
    return column.infer_objects() if len(set(map(type, values))) == 1 else column


def _with_one_type_per_column(table: pd.DataFrame) -> pd.DataFrame:
    """Parquet holds neither mixed kinds nor integers past 64 bits; as text they stay exact."""
    mixed = [name for name, dtype in table.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    return table.astype(dict.fromkeys(mixed, str))
