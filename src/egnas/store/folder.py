"""A run's folder: which files it holds, and how one process at a time claims it."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from egnas.core.errors import EgnasError, InputError
from egnas.store.files import remove_scratch_of, replacing
from egnas.store.journal import Journal
from egnas.store.weights import WeightStore

FORMAT = 2
JOURNAL = "trials.jsonl"
REQUEST = "request.json"
SUMMARY = "summary.json"
PREDICTIONS = "predictions.csv"
MODEL = "model.egnas"
REPORT = "report.html"
SCHEMA = "schema.toml"
WEIGHTS = ".weights"
CONTENTS = (JOURNAL, REQUEST, SUMMARY, PREDICTIONS, MODEL, REPORT, WEIGHTS)
LOCK = ".egnas.lock"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.journal = Journal(path / JOURNAL)
        # Absolute, as workers do not follow the parent's changes of directory.
        self.weights = WeightStore(path.absolute() / WEIGHTS)

    def make_ready(self) -> None:
        """For the process that holds the lock: clear what a killed one left half written."""
        for name in CONTENTS:
            remove_scratch_of(self.path / name)
        self.weights.folder.mkdir(exist_ok=True)

    def write(self, name: str, contents: dict[str, Any]) -> None:
        text = json.dumps({"format": FORMAT, **contents}, indent=2, allow_nan=False)
        with replacing(self.path / name) as scratch:
            scratch.write_text(text + "\n", encoding="utf-8")

    def write_schema(self, text: str) -> None:
        """A file of that name may be the very one that the search was given, and then stays."""
        if not (path := self.path / SCHEMA).exists():
            with replacing(path) as scratch:
                scratch.write_text(text, encoding="utf-8")

    def read(self, name: str) -> dict[str, Any]:
        path = self.path / name
        try:
            contents = json.loads(path.read_bytes())
            is_newer = contents["format"] > FORMAT
        except OSError as error:
            is_unfinished = name == SUMMARY and (self.path / REQUEST).exists()
            remedy = "finish it with egnas resume" if is_unfinished else "give a run's folder"
            raise InputError(f"{path}: {error.strerror}; {remedy}") from None
        except (ValueError, LookupError, TypeError, RecursionError):
            raise InputError(f"{path} is damaged; restore it, or search again") from None
        if is_newer:
            raise InputError(
                f"{path} has the newer format {contents['format']}, and this version of egnas "
                f"reads format {FORMAT}; upgrade egnas"
            )
        return contents


def belongs_to_a_run(file: Path) -> bool:
    return file.name in CONTENTS and (file.parent / JOURNAL).exists()


@contextmanager
def new_run(out: Path | None, name: str) -> Iterator[RunFolder]:
    """Claim `out`, or a fresh folder under `runs/`. A run that fails at once leaves nothing."""
    wanted = out or Path("runs")
    created = [*takewhile(lambda path: not path.exists(), (wanted, *wanted.parents))]
    with ExitStack() as stack:
        try:
            if not out:
                created.insert(0, out := _fresh_folder(name))
            if out.exists() and not out.is_dir():
                raise InputError(f"{out} is a file; give --out a new folder")
            out.mkdir(parents=True, exist_ok=True)
            if not (out / LOCK).exists():
                # So that a folder that is refused is left without a lock file.
                _check_free(out)
            folder = stack.enter_context(_locked(out))
            _check_free(out)
            folder.journal.path.touch()
            folder.make_ready()
        except OSError as error:
            raise InputError(
                f"cannot create {error.filename} ({error.strerror}); give --out another folder"
            ) from None
        try:
            yield folder
        except EgnasError:
            if _has_no_trial(out):
                shutil.rmtree(folder.weights.folder)
                for file in (REQUEST, JOURNAL, LOCK):
                    (out / file).unlink(missing_ok=True)
                with suppress(OSError):
                    for path in created:
                        path.rmdir()
            raise


@contextmanager
def existing_run(path: Path) -> Iterator[RunFolder]:
    if not ((path / REQUEST).is_file() and (path / JOURNAL).is_file()):
        raise InputError(f"{path} holds no run that can go on; start one with egnas search")
    with _locked(path) as folder:
        folder.make_ready()
        yield folder


@contextmanager
def _locked(path: Path) -> Iterator[RunFolder]:
    """The system lifts the lock when its process ends, however that happens."""
    try:
        held = FileLock(path / LOCK, blocking=False).acquire()
    except Timeout:
        raise InputError(
            f"{path} is in use by a search that is still running; wait for it, or stop it"
        ) from None
    with held:
        yield RunFolder(path)


def _has_no_trial(path: Path) -> bool:
    journal = path / JOURNAL
    return journal.is_file() and not journal.is_symlink() and not journal.stat().st_size


def _check_free(path: Path) -> None:
    """A run that was stopped before its first trial has nothing to lose, and may be replaced."""
    replaceable = (JOURNAL, REQUEST, WEIGHTS) if _has_no_trial(path) else ()
    if (path / JOURNAL).exists() and not replaceable:
        raise InputError(
            f"{path} already holds a run; give --out a new folder, or go on with egnas resume"
        )
    for name in CONTENTS:
        if name not in replaceable and ((path / name).exists() or (path / name).is_symlink()):
            raise InputError(f"a run would overwrite {path / name}; give --out a new folder")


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
