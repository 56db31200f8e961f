"""A run's folder: which files it holds, and how a run claims it."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

from egnas.core.errors import InputError
from egnas.store.files import replacing
from egnas.store.journal import Journal
from egnas.store.weights import WeightStore

FORMAT = 1
JOURNAL = "trials.jsonl"
SUMMARY = "summary.json"
PREDICTIONS = "predictions.csv"
MODEL = "model.egnas"
REPORT = "report.html"
WEIGHTS = ".weights"
CONTENTS = (JOURNAL, SUMMARY, PREDICTIONS, MODEL, REPORT, WEIGHTS)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = Journal(path / JOURNAL)
        # Absolute, as workers do not follow the parent's changes of directory.
        self.weights = WeightStore(path.absolute() / WEIGHTS)

    def write_summary(self, summary: dict[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, **summary}, indent=2, allow_nan=False)
        with replacing(self.path / SUMMARY) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")

    def read_summary(self) -> dict[str, Any]:
        path = self.path / SUMMARY
        try:
            summary = json.loads(path.read_bytes())
            is_newer = summary["format"] > FORMAT
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}; give a finished run's folder") from None
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError(f"{path} is damaged; restore it, or search again") from None
        if is_newer:
            raise InputError(
                f"{path} has the newer format {summary['format']}, and this version of egnas "
                f"reads format {FORMAT}; upgrade egnas"
            )
        return summary


def check_free(path: Path) -> None:
    """Raise `InputError` if a run at `path` would overwrite anything."""
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; give --out a new folder")
    if (path / JOURNAL).exists():
        raise InputError(f"{path} already holds a run; give --out a new folder")
    for name in CONTENTS:
        if (path / name).exists() or (path / name).is_symlink():
            raise InputError(f"a run would overwrite {path / name}; give --out a new folder")


def belongs_to_a_run(file: Path) -> bool:
    return file.name in CONTENTS and (file.parent / JOURNAL).exists()


@contextmanager
def new_run(out: Path | None, name: str) -> Iterator[RunFolder]:
    """Claim `out`, or a fresh folder under `runs/`, and clear its scratch files afterwards."""
    existed = out is not None and out.exists()
    try:
        folder = RunFolder(out or _fresh_folder(name))
        check_free(folder.path)
        folder.path.mkdir(parents=True, exist_ok=True)
        # Of two runs that start at once, only one can create the journal.
        folder.journal.path.touch(exist_ok=False)
        folder.weights.folder.mkdir()
    except OSError as error:
        raise InputError(
            f"cannot create {error.filename} ({error.strerror}); give --out another folder"
        ) from None
    try:
        yield folder
    finally:
        shutil.rmtree(folder.weights.folder)
        if not folder.journal.path.stat().st_size:
            folder.journal.path.unlink()
            if not existed:
                with suppress(OSError):
                    folder.path.rmdir()


def _fresh_folder(name: str) -> Path:
    stem = re.sub(r"\W+", "-", name).strip("-")[:40] or "graph"
    stem += datetime.now().strftime("-%Y%m%d-%H%M%S")
    attempts = count(2)
    path = Path("runs", stem)
    path.parent.mkdir(exist_ok=True)
    while True:
        with suppress(FileExistsError):
            path.mkdir()
            return path
        path = Path("runs", f"{stem}-{next(attempts)}")
