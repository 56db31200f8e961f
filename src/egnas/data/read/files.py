"""From a path to its bytes or its text."""

import gzip
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import from_bytes

from egnas.core.errors import InputError
from egnas.data.limits import refuse_past

# Offered every code page, the detector often takes a short Western file for a rare one.
ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "cp1251"]
TOO_LARGE = "use a part of the graph, or a format that is more compact, such as Parquet"
CHUNK_BYTES = 1 << 26


@contextmanager
def reading(path: Path, kind: str = "file") -> Iterator[None]:
    """Report whatever a parser raises as a fault of the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; check the path") from None
    except (IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}; give a file that can be read") from None
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"{path} is not a valid {kind} ({cause}); save it again") from None


def format_suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_bytes(path: Path, limit: int) -> bytes:
    """The file's content, unpacked if it is gzipped."""
    with reading(path), path.open("rb") as file:
        refuse_past(limit, path.stat().st_size, "bytes", str(path), TOO_LARGE)
        content = _unpack(file, limit, path) if file.peek(2)[:2] == b"\x1f\x8b" else file.read()
    if not content or content.isspace():
        raise InputError(f"{path} is empty; save or export it again")
    return content


def _unpack(file: BinaryIO, limit: int, path: Path) -> bytes:
    with gzip.open(file) as unpacked:
        # Counting first keeps a file that is too large out of memory.
        while unpacked.read(CHUNK_BYTES):
            refuse_past(limit, unpacked.tell(), "bytes when unpacked", str(path), TOO_LARGE)
        unpacked.seek(0)
        return unpacked.read()


def check_archive(file: Path | BinaryIO, limit: int, place: str) -> None:
    with zipfile.ZipFile(file) as archive:
        size = sum(member.file_size for member in archive.infolist())
    refuse_past(limit, size, "bytes when unpacked", place, TOO_LARGE)


def as_utf8(content: bytes, path: Path, notes: list[str]) -> bytes:
    match = from_bytes(content, cp_isolation=ENCODINGS, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(f"{path} is not text in a known encoding; save it as CSV in UTF-8")
    if match.encoding.startswith("cp"):
        notes.append(
            f"{path} is not UTF-8 and was read as {match.encoding}. "
            "If its letters look wrong, save it as UTF-8."
        )
    return content if match.encoding == "ascii" else str(match).lstrip("\ufeff").encode()
