"""The table of predictions, and how it is written to a file."""

import gzip
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.core.formulas import escaped
from egnas.core.graph import Floats
from egnas.core.task import Task
from egnas.data.raw import Keys
from egnas.store.files import check_replaceable, replacing

SUFFIXES = (".csv", ".tsv", ".csv.gz", ".tsv.gz", ".parquet")
KEY_COLUMNS = ("id", "source", "target", "smiles", "as_of", "split")
NUMBER_COLUMNS = ("prediction", "low", "high")
CAUSE_COLUMNS = ("kind", "name", "value", "instead", "effect", "about", "answer")


def prediction_table(
    keys: Keys, expected: Floats, task: Task, classes: list[Any], split: np.ndarray | None = None
) -> pd.DataFrame:
    """`expected` and `split` have a row for each node, and the examples are the first."""
    columns = task.columns(expected[: len(keys.ids)], classes)
    table = keyed_table(keys, columns if split is None else {"split": split, **columns})
    if keys.is_blank is not None and keys.is_blank.any():
        for name in columns:
            nullable: Any = {"i": "Int64", "b": "boolean"}.get(table[name].dtype.kind)
            table[name] = table[name].astype(nullable or table[name].dtype).mask(keys.is_blank)
    return table


def keyed_table(keys: Keys, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    names = "id" if keys.targets is None else "source", "target", "smiles", "as_of"
    given = zip(names, (keys.ids, keys.targets, keys.smiles, keys.times), strict=True)
    columns = {name: values for name, values in given if values is not None} | columns
    return pd.DataFrame({name: _exact(each[: len(keys.ids)]) for name, each in columns.items()})


def check_writable(path: Path, holds: str = "predictions") -> None:
    """It may replace only a file that `holds` the same: "predictions", "vectors" or "causes"."""
    if not path.name.lower().endswith(SUFFIXES):
        raise InputError(f"{path}: unknown kind of output; end the name in {', '.join(SUFFIXES)}")
    check_replaceable(path, partial(_holds, holds), f"a file of egnas's {holds}")


def write_table(parts: Iterable[pd.DataFrame], path: Path) -> int:
    """It returns the number of rows."""
    with replacing(path) as scratch:
        if not (separator := _separator(path)):
            return _write_parquet(parts, scratch)
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(scratch, "wt", encoding="utf-8", newline="") as stream:
            return write_text(parts, stream, separator)


def _write_parquet(parts: Iterable[pd.DataFrame], path: Path) -> int:
    from pyarrow.parquet import ParquetWriter

    rows, writer = 0, None
    with ExitStack() as closing:
        for part in parts:
            table = pa.Table.from_pandas(_with_one_type_per_column(part), preserve_index=False)
            writer = writer or closing.enter_context(ParquetWriter(path, table.schema))
            writer.write_table(table.cast(writer.schema))
            rows += len(part)
    return rows


def _separator(path: Path) -> str | None:
    return {".csv": ",", ".tsv": "\t"}.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def _holds(what: str, path: Path) -> bool:
    """One that has gained a column holds a user's work."""
    from pyarrow.parquet import ParquetFile

    if separator := _separator(path):
        first = pd.read_csv(path, sep=separator, nrows=1, dtype=str, keep_default_na=False)
    else:
        with ParquetFile(path) as file:
            first = next(file.iter_batches(1)).to_pandas()
    names, keys = [str(name) for name in first if name not in KEY_COLUMNS], [*first][:2]
    if keys[0] != "id" and keys != ["source", "target"]:
        return False
    if what != "predictions":
        vectors = [f"v{at}" for at in range(max(len(names), 64))]
        return names == (vectors if what == "vectors" else [*CAUSE_COLUMNS])
    if names and names == [f"{e}{name[10:]}" for name in names[::3] for e in NUMBER_COLUMNS]:
        return True
    if "score" in names:
        # Scored pairs look like a user's own edges. Only a run's file has a split beside them.
        return names == ["linked", "score"] and "split" in first
    said = str(first["prediction"].astype(object).fillna("")[0]).removeprefix("'")
    classes = {name.removeprefix("p_") for name in names[1:]}
    is_a_class = said in classes or {*said.split("|")} <= {"", *classes}
    is_ours = names[0] == "prediction" and all(n.startswith("p_") for n in names[1:])
    return is_ours and bool(classes) and is_a_class


def write_text(parts: Iterable[pd.DataFrame], stream: IO[str], separator: str = ",") -> int:
    """It returns the number of rows."""
    rows = 0
    for at, table in enumerate(parts):
        safe, line_end = table.copy(), "\n"
        for name in table.select_dtypes(exclude=["number", "bool"]):
            cells = (escaped(cell) if isinstance(cell, str) else cell for cell in table[name])
            safe[name] = pd.Series(cells, table.index, object)
            # The writer quotes a carriage return only if lines end in one; bare, it starts a row.
            if any("\r" in value for value in table[name] if isinstance(value, str)):
                line_end = "\r\n"
        for name in table.select_dtypes(np.float32):
            safe[name] = pd.Series(_shortest_digits(table[name].to_numpy()), table.index, object)
        safe.to_csv(stream, sep=separator, header=not at, index=False, lineterminator=line_end)
        rows += len(table)
    return rows


def _shortest_digits(values: np.ndarray) -> np.ndarray:
    """Arrow takes a fraction of pandas' time for them, but leaves a whole number's ".0" out."""
    digits = pa.array(values, from_pandas=True).cast(pa.string()).to_numpy(zero_copy_only=False)
    is_whole = values == values.round()
    digits[is_whole] = values[is_whole].astype(str)
    return digits


def _exact(values: np.ndarray) -> pd.Series:
    """A typed column if all values are of one kind; a shared type could round large integers."""
    if values.dtype != object:
        return pd.Series(values)
    column = pd.Series(values, dtype=object)
    kinds = set(map(type, values))
    if kinds == {int, type(None)} and abs(column.dropna()).max() < 2**63:
        return column.astype("Int64")
    return column.infer_objects() if len(kinds) == 1 or kinds == {str, type(None)} else column


def _with_one_type_per_column(table: pd.DataFrame) -> pd.DataFrame:
    """Parquet holds neither mixed kinds nor integers past 64 bits; as text they stay exact."""
    mixed = [name for name, dtype in table.dtypes.items() if pd.api.types.is_object_dtype(dtype)]
    return table.astype(dict.fromkeys(mixed, "string"))
