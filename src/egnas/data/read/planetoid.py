"""Cora, CiteSeer and PubMed with their public split, from the files that Planetoid publishes."""

import os
import pickle
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from platformdirs import user_cache_path
from scipy import sparse

from egnas.core.errors import InputError
from egnas.data.cells import as_text
from egnas.data.raw import TEST, TRAIN, UNLABELLED, VALIDATION, RawGraph, RawLabels
from egnas.data.read.download import DownloadError, download

FOLDERS = {"cora": "Cora", "citeseer": "CiteSeer", "pubmed": "PubMed"}
PICKLES = ("allx", "tx", "y", "ally", "ty", "graph")
ORIGIN = "https://github.com/kimiyoung/planetoid/tree/master/data"
SOURCE = "https://github.com/kimiyoung/planetoid/raw/master/data"
VALIDATION_NODES = 500


def read_planetoid(name: str) -> RawGraph:
    folder = _find_or_download(name)
    try:
        return _assemble(name, folder)
    except Exception as error:  # a damaged pickle can raise anything
        raise InputError(
            f"{folder}: the files of {name} are damaged ({error}); get them again from {ORIGIN}"
        ) from None


def _assemble(name: str, folder: Path) -> RawGraph:
    allx, tx, y, ally, ty, neighbours = (_unpickle(folder / f"ind.{name}.{p}") for p in PICKLES)
    test = np.loadtxt(folder / f"ind.{name}.test.index", dtype=np.int64)
    if len(np.union1d(np.arange(len(ally)), test)) != len(ally) + len(ty):
        raise ValueError("the test index does not give each test row a node of its own")
    # Test rows are stored shuffled, and some of CiteSeer's nodes have no row at all.
    node_of_row = np.concatenate([np.arange(len(ally)), test])
    nodes = int(node_of_row.max()) + 1
    rows = sparse.vstack([allx.matrix(), tx.matrix()]).tocoo()
    features = sparse.csr_array(
        (rows.data, (node_of_row[rows.row].astype(np.int32), rows.col)), (nodes, rows.shape[1])
    )
    labels = RawLabels(name, node_of_row, as_text(pa.array(np.vstack([ally, ty]).argmax(axis=1))))
    parts = np.full(nodes, UNLABELLED, np.int8)
    parts[: len(y)] = TRAIN
    parts[len(y) : len(y) + VALIDATION_NODES] = VALIDATION
    parts[test] = TEST
    senders = np.repeat(list(neighbours), [len(others) for others in neighbours.values()])
    receivers = np.concatenate(list(neighbours.values()))
    return RawGraph(
        name,
        np.arange(nodes),
        senders,
        receivers,
        matrix=features,
        matrix_scaling="rows",
        labels=labels,
        parts=parts,
    )


def _find_or_download(name: str) -> Path:
    cache = user_cache_path("egnas") / "planetoid"
    given = os.environ.get("EGNAS_DATA")
    folders = [Path(root, FOLDERS[name], "raw") for root in (given, cache) if root]
    for folder in folders:
        if all((folder / file).is_file() for file in _files(name)):
            return folder
    try:
        _download(name, folders[-1])
    except (DownloadError, OSError) as error:
        raise InputError(
            f"could not download {name} ({error}). Put the files ind.{name}.* from "
            f"{ORIGIN} into {folders[0]}, or set EGNAS_DATA to the folder that holds "
            f"{FOLDERS[name]}/raw. The graph 'digits' needs no download."
        ) from None
    return folders[-1]


def _files(name: str) -> list[str]:
    return [f"ind.{name}.{part}" for part in (*PICKLES, "test.index")]


def _download(name: str, folder: Path) -> None:
    """The files enter `folder` only once they have been read as a graph.

    A transfer without a stated length can end early unnoticed, and a proxy can answer with a page.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        for file in _files(name):
            download(f"{SOURCE}/{file}", Path(scratch, file))
        try:
            _assemble(name, Path(scratch))
        except Exception:  # a damaged pickle can raise anything
            raise DownloadError("what arrived is damaged") from None
        for file in _files(name):
            Path(scratch, file).replace(folder / file)


class _StoredMatrix:
    """Receives the fields of a pickled SciPy matrix."""

    def matrix(self) -> sparse.csr_array:
        stored = vars(self)
        matrix = sparse.csr_array(
            (stored["data"], stored["indices"], stored["indptr"]), stored["_shape"], np.float32
        )
        matrix.check_format()
        return matrix


class _DataUnpickler(pickle.Unpickler):
    """Builds arrays and containers, and nothing that could run code."""

    def find_class(self, module: str, name: str) -> Any:
        allowed = {
            ("scipy.sparse.csr", "csr_matrix"): _StoredMatrix,
            ("numpy.core.multiarray", "_reconstruct"): np.empty(0).__reduce__()[0],
            ("numpy", "ndarray"): np.ndarray,
            ("numpy", "dtype"): _numeric_dtype,
            ("collections", "defaultdict"): defaultdict,
            ("__builtin__", "list"): list,
        }
        if (module, name) not in allowed:
            raise pickle.UnpicklingError(f"{module}.{name} is not plain data")
        return allowed[module, name]


def _numeric_dtype(code: str, *_: object) -> np.dtype:
    dtype = np.dtype(code, copy=True)
    if dtype.kind not in "biuf":
        raise pickle.UnpicklingError(f"{code} is not a type of number")
    return dtype


def _unpickle(path: Path) -> Any:
    with path.open("rb") as file:
        return _DataUnpickler(file, encoding="latin1").load()
