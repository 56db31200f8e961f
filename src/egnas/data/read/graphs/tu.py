"""The TU format (Morris et al., 2020): text files with one stem, in a folder or a zip file."""

import io
import warnings
import zipfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data import limits
from egnas.data.cells import TEXT
from egnas.data.raw import RawMembers
from egnas.data.read.files import File
from egnas.data.read.graphs.examples import Graphs
from egnas.data.table import Table

INDICATOR = "_graph_indicator.txt"


def indicator_files(path: Path) -> list[str]:
    """Within a folder or a zip file. Any other path has none."""
    names = []
    if path.is_dir():
        found = (each for pattern in ("*", "*/*") for each in path.glob(pattern + INDICATOR))
        names = [str(each.relative_to(path)) for each in found]
    elif path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with File(path).reading("zip file"), zipfile.ZipFile(path) as archive:
            names = archive.namelist()
    return [each for each in names if each.endswith(INDICATOR) and Path(each).name[:2] != "._"]


def read_tu(path: Path) -> Graphs:
    if len(found := indicator_files(path)) > 1:
        raise InputError(f"{path} holds {len(found)} sets of graphs; give the folder of one")
    stem, file = found[0].removesuffix(INDICATOR), File(path)
    with file.reading("set of graphs in the TU format"):
        if not path.is_dir():
            file.check_archive(path, limits.MAX_FILE_BYTES)
        root = path if path.is_dir() else zipfile.Path(path)

        def text_of(part: str) -> str | None:
            own = root / f"{stem}_{part}.txt"
            return own.read_text(encoding="utf-8-sig") if own.exists() else None

        return _graphs(path, Path(stem).name, text_of)


def _graphs(path: Path, stem: str, text_of: Callable[[str], str | None]) -> Graphs:
    def fault(part: str, problem: str) -> InputError:
        return InputError(f"{path}, {stem}_{part}.txt: {problem}")

    def numbers(part: str, kind: type, rows: int | None = None) -> np.ndarray:
        if (text := text_of(part)) is None:
            return np.zeros((rows or 0, 0), kind)
        try:
            # NumPy warns of a file without lines.
            with warnings.catch_warnings(action="ignore"):
                found: np.ndarray = np.loadtxt(io.StringIO(text.replace(",", " ")), kind, ndmin=2)
        except ValueError as error:
            raise fault(part, str(error).partition(";")[0]) from None
        if rows not in (None, len(found)):
            raise fault(part, f"expected {rows:,} lines, not {len(found):,}")
        return found

    def table(kind: str, rows: int) -> Table:
        labels, attributes = (
            numbers(f"{kind}_{e}", float, rows).T for e in ("labels", "attributes")
        )
        columns = _named(f"{kind}_attribute", [*map(pa.array, attributes)])
        # As text, so that they are categories.
        texts = (np.unique(each, return_inverse=True) for each in labels)
        kinds = [pa.array([f"kind_{e:g}" for e in seen], TEXT).take(at) for seen, at in texts]
        return Table(
            f"{path}, {kind}s", _named(f"{kind}_label", kinds) | columns, np.arange(rows) + 1
        )

    owners, ends = numbers("graph_indicator", int).ravel() - 1, numbers("A", int) - 1
    if text_of("A") is None or (len(ends) and ends.shape[1] != 2):
        raise fault("A", "expected this file, with two nodes on each line")
    if not len(owners) or owners.min() < 0 or owners.max() > 2 * len(owners):
        raise fault("graph_indicator", "expected each node's graph, counted from 1")
    ends = ends.reshape(-1, 2).T
    if ((ends < 0) | (ends >= len(owners))).any() or (owners[ends[0]] != owners[ends[1]]).any():
        raise fault("A", "each edge must join two nodes of one graph, counted from 1")
    count, answers = int(owners.max()) + 1, []
    for part, name in (("graph_labels", "label"), ("graph_attributes", "attribute")):
        text = text_of(part)
        rows = [line.replace(",", " ").split() for line in (text or "").splitlines()]
        if text is not None and (len(rows) < count or any(rows[count:])):
            raise fault(part, f"expected a line for each of {count:,} graphs, not {len(rows):,}")
        width = max(map(len, rows), default=0)
        cells = ([row[at] if row[at:] else None for row in rows[:count]] for at in range(width))
        answers.append(_named(name, [pa.array(each, TEXT) for each in cells]))
    ids = np.arange(count) + 1
    graphs = Table(str(path), {"id": pa.array(ids), **answers[0], **answers[1]}, ids, typed=False)
    members = RawMembers(owners, ends, table("node", len(owners)), table("edge", ends.shape[1]))
    return Graphs(
        path.name, graphs, members, "id", (*graphs.names[1:],), (*(answers[0] or answers[1]),)
    )


def _named(name: str, columns: list[pa.Array]) -> dict[str, pa.Array]:
    return {f"{name}_{at}" if columns[1:] else name: each for at, each in enumerate(columns)}
