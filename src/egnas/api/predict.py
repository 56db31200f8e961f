"""Scoring, explaining and embedding files with a saved model."""

import csv
import sys
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from pandas import DataFrame

from egnas.core.errors import InputError
from egnas.data.options import SOURCES
from egnas.model.model import Model
from egnas.model.predictions import check_writable, write_table, write_text
from egnas.pipeline.progress import Progress
from egnas.store.files import replacing
from egnas.store.folder import MODEL, belongs_to_a_run

MOST_ON_A_PAGE = 100


def predict_to_file(
    source: Path,
    graph: str | None,
    options: dict[str, Any],
    out: Path | None,
    progress: Progress,
) -> None:
    """`source` is a model file or a run's folder. Without `out`, CSV goes to standard output."""
    model = _model(source, graph, options, out, check_writable)
    _write(
        model.predictions(graph, options, progress.note, progress.scoring),
        out,
        "predictions",
        progress,
    )


def embed_to_file(
    source: Path, graph: str | None, options: dict[str, Any], out: Path | None, progress: Progress
) -> None:
    model = _model(source, graph, options, out, partial(check_writable, holds="vectors"))
    _write([model.vectors(graph, options, progress.note)], out, "vectors", progress)


def explain_to_file(
    source: Path,
    graph: str | None,
    ids: list[str] | None,
    about: str | None,
    options: dict[str, Any],
    out: Path | None,
    progress: Progress,
) -> None:
    """A name that ends in .html gets a page, and any other the table."""
    from egnas.model.explaining.cases import as_table
    from egnas.report import explanation

    is_page = bool(out and out.suffix.lower() in (".html", ".htm"))
    check = explanation.check_writable if is_page else partial(check_writable, holds="causes")
    model = _model(source, graph, options, out, check)
    chosen: Any = ids or None
    if ids and (model.encoding.pairing or model.encoding.layout.has_edge_labels):
        chosen = [*csv.reader(ids)]
        if any(len(each) != 2 for each in chosen):
            raise InputError("the examples are pairs; give each as --for SOURCE,TARGET")
    most = MOST_ON_A_PAGE if is_page else None
    keys, found = model.explanations(graph, chosen, about, options, progress.note, most)
    if out and is_page:
        with replacing(out) as scratch:
            scratch.write_text(explanation.render(found), encoding="utf-8", errors="replace")
        progress.note(f"Wrote {out}")
    else:
        _write([as_table(keys, found)], out, "causes", progress)


def _model(
    source: Path,
    graph: str | None,
    options: dict[str, Any],
    out: Path | None,
    check: Callable[[Path], None],
) -> Model:
    """Once `out` is known to be free."""
    if out:
        files = [source, graph, *(options.get(name) for name in (*SOURCES, "pairs", "only"))]
        if out.exists() and any(e and Path(e).exists() and out.samefile(e) for e in files):
            raise InputError(f"{out} is one of the inputs; give --out another file")
        if belongs_to_a_run(out.resolve()):
            raise InputError(f"{out} belongs to a run; give --out another file")
        check(out)
        if not out.parent.is_dir():
            raise InputError(f"the folder {out.parent} does not exist; create it, or change --out")
    return Model.load(source / MODEL if source.is_dir() else source)


def _write(parts: Iterable[DataFrame], out: Path | None, what: str, progress: Progress) -> None:
    if out:
        progress.note(f"Wrote {write_table(parts, out):,} {what} to {out}")
    else:
        write_text(parts, sys.stdout)
