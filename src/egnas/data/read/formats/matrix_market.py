"""Matrix Market, through SciPy. Rows and columns count from 1."""

import io
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse

from egnas.data import limits
from egnas.data.read.files import File
from egnas.data.read.formats.network import SOURCE, TARGET, Network
from egnas.data.table import NODE, Table


def read(file: File) -> Network:
    from scipy.io import mminfo, mmread

    content = file.as_utf8(file.content(limits.MAX_FILE_BYTES)).lstrip()
    with file.reading("Matrix Market file"):
        rows, columns, entries, *_ = mminfo(io.BytesIO(content))
        limits.refuse_past(
            limits.MAX_NODES, max(rows, columns), "nodes", str(file), "check its size line"
        )
        limits.refuse_past(
            len(content), entries, "entries, one for each byte", str(file), "check its size line"
        )
        matrix = sparse.coo_array(mmread(io.BytesIO(content), spmatrix=False))
    nodes = Table(str(file), {NODE: pa.array(np.arange(rows) + 1)}, np.arange(rows) + 1)
    edges = edges_of(matrix, pa.array(np.arange(max(rows, columns)) + 1), str(file))
    return Network(nodes, replace(edges, bipartite=rows != columns))


def edges_of(matrix: sparse.coo_array, ids: pa.Array, name: str) -> Table:
    """Of an adjacency matrix. A row sends to the columns."""
    columns = {SOURCE: ids.take(matrix.row), TARGET: ids.take(matrix.col)}
    if (matrix.data != 1).any():
        columns["weight"] = pa.array(matrix.data.real)
    return Table(name, columns, matrix.row + 1)
