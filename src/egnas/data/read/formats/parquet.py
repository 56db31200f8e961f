"""Parquet files, and folders of them."""

import numpy as np
import pyarrow as pa

from egnas.data import limits
from egnas.data.read.files import TOO_LARGE, File
from egnas.data.table import INDEX, Table, plain_columns, unique_names


def read(file: File, content: bytes | None, _: object = None) -> Table:
    """Without `content`, the file is a folder of parts."""
    from pyarrow import dataset, parquet

    with file.reading("Parquet file"):
        if content is None:
            parts = dataset.dataset(file.path, format="parquet", partitioning="hive")
            pieces = [part.metadata for part in parts.get_fragments()]
        else:
            parts = parquet.ParquetFile(pa.BufferReader(content))
            pieces = [parts.metadata]
        rows = sum(piece.num_rows for piece in pieces)
        limits.check_table_size(str(file), rows, max((p.num_columns for p in pieces), default=0))
        size = sum(
            p.row_group(at).total_byte_size for p in pieces for at in range(p.num_row_groups)
        )
        limits.refuse_past(limits.MAX_FILE_BYTES, size, "bytes when unpacked", str(file), TOO_LARGE)
        stored = parts.to_table() if content is None else parts.read()
        names = column_names(stored.column_names, file)
        columns = plain_columns(dict(zip(names, stored.columns, strict=True)))
    # pandas stores an index that counts evenly only as its start and step.
    indexes = (stored.schema.pandas_metadata or {}).get("index_columns", ()) if content else ()
    for index in indexes:
        if isinstance(index, dict) and (index["name"] or index["start"] or index["step"] != 1):
            counted = index["start"] + index["step"] * np.arange(rows)
            columns = {str(index["name"] or INDEX): pa.array(counted), **columns}
    return Table(str(file), columns, np.arange(1, rows + 1, dtype=np.int32))


def column_names(stored: list[str], file: File) -> list[str]:
    return unique_names([name.replace("__index_level_0__", INDEX) for name in stored], str(file))
