"""Scoring files with a saved model."""

import sys
from pathlib import Path
from typing import Any

from egnas.core.errors import InputError
from egnas.data.options import SOURCES
from egnas.model.model import Model
from egnas.model.predictions import check_writable, write_table, write_text
from egnas.pipeline.progress import Progress
from egnas.store.folder import MODEL, belongs_to_a_run


def predict_to_file(
    source: Path,
    graph: str | None,
    options: dict[str, Any],
    out: Path | None,
    progress: Progress,
) -> None:
    """`source` is a model file or a run's folder. Without `out`, CSV goes to standard output."""
    if out:
        files = [source, graph, *(options.get(name) for name in (*SOURCES, "pairs"))]
        _check_out(out, [Path(file) for file in files if file])
    model = Model.load(source / MODEL if source.is_dir() else source)
    parts = model.predictions(graph, options, progress.note, progress.scoring)
    if out:
        progress.note(f"Wrote {write_table(parts, out):,} predictions to {out}")
    else:
        write_text(parts, sys.stdout)


def _check_out(out: Path, inputs: list[Path]) -> None:
    if out.exists() and any(file.exists() and out.samefile(file) for file in inputs):
        raise InputError(f"{out} is one of the inputs; give --out another file")
    if belongs_to_a_run(out.resolve()):
        raise InputError(f"{out} belongs to a run; give --out another file")
    check_writable(out)
    if not out.parent.is_dir():
        raise InputError(f"the folder {out.parent} does not exist; create it, or change --out")
