"""From a path to its bytes or its text."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from egnas.core.errors import InputError
from egnas.data import limits

# Offered every code page, the detector often takes a short Western file for a rare one.
ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp1251", "gb18030", "big5", "cp932", "euc_jp", "cp949"),
]
TOO_LARGE = "use a part of the graph, or a format that is more compact, such as Parquet"
CHUNK_BYTES = 1 << 26
UNPACKERS: dict[bytes, Callable[[Path], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh9": bz2.open,
    b"\xfd7zXZ": lzma.open,
    b"\x28\xb5\x2f\xfd": lambda path: pa.input_stream(path, "zstd"),
}
PACKED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")


@dataclass(frozen=True)
class File:
    path: Path
    encoding: str | None = None
    notes: list[str] = field(default_factory=list)
    # Such as one of its sheets.
    part: str | None = None

    def __str__(self) -> str:
        return f"{self.path}, {self.part}" if self.part else str(self.path)

    @property
    def suffix(self) -> str:
        name = Path(self.path.name.lower())
        return Path(name.stem).suffix if name.suffix in PACKED_SUFFIXES else name.suffix

    @contextmanager
    def reading(self, kind: str = "file") -> Iterator[None]:
        """Report whatever a parser raises as a fault of the file."""
        try:
            yield
        except (InputError, MemoryError):
            raise
        except FileNotFoundError:
            raise InputError(f"{self}: no such file; check the path") from None
        except (IsADirectoryError, PermissionError) as error:
            raise InputError(f"{self}: {error.strerror}; give a file that can be read") from None
        except Exception as error:
            cause = str(error).partition("\n")[0][:200]
            raise InputError(f"{self} is not a valid {kind} ({cause}); save it again") from None

    def content(self, limit: int = limits.MAX_DOCUMENT_BYTES) -> bytes:
        """Unpacked, if it is compressed."""
        with self.reading():
            size = self.path.stat().st_size
            limits.refuse_past(limit, size, "bytes", str(self), TOO_LARGE)
            content = self.path.read_bytes()
            if unpack := self._unpacker(content):
                # Counting first keeps a file that is too large out of memory.
                with unpack(self.path) as stream:
                    size = 0
                    while count := len(stream.read(CHUNK_BYTES)):
                        size += count
                        limits.refuse_past(limit, size, "bytes when unpacked", str(self), TOO_LARGE)
                with unpack(self.path) as stream:
                    content = stream.read(size)
        if not content or content.isspace():
            raise InputError(f"{self} is empty; save or export it again")
        return content

    def opened(self) -> Any:
        """A stream of its unpacked bytes, without a limit."""
        with self.path.open("rb") as stream:
            unpack = self._unpacker(stream.read(8))
        return unpack(self.path) if unpack else self.path.open("rb")

    def _unpacker(self, head: bytes) -> Callable[[Path], Any] | None:
        unpack = next((f for start, f in UNPACKERS.items() if head.startswith(start)), None)
        return UNPACKERS_BY_SUFFIX.get(self.path.suffix.lower(), unpack)

    def encoding_of(self, content: bytes) -> str | None:
        """None for ASCII, where detection would outlast the parsing of a large file."""
        if not self.encoding and content.isascii() and b"\0" not in content[:100]:
            return None
        import chardet

        options: dict[str, Any] = {"max_bytes": len(content), "include_encodings": ENCODINGS}
        encoding = self.encoding or chardet.detect(content, **options)["encoding"]
        if not encoding:
            raise InputError(f"{self} is not text; save it as CSV, or name its --encoding")
        if not (self.encoding or encoding.lower().startswith("utf")):
            self.notes.append(
                f"{self} was read as {encoding}; if that is wrong, name its --encoding."
            )
        return encoding

    def as_utf8(self, content: bytes) -> bytes:
        if not (encoding := self.encoding_of(content)):
            return content
        try:
            return content.decode(encoding).lstrip("\ufeff").encode()
        except (UnicodeError, LookupError) as error:
            raise InputError(f"{self} cannot be read ({error}); name its --encoding") from None

    def text(self) -> str:
        return self.as_utf8(self.content()).decode()

    def check_archive(self, archive: Path | IO[bytes], limit: int) -> None:
        with zipfile.ZipFile(archive) as opened:
            size = sum(member.file_size for member in opened.infolist())
        limits.refuse_past(limit, size, "bytes when unpacked", str(self), TOO_LARGE)


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names)} files; unpack it, and give one of them")
        return archive.open(names[0])


# A workbook starts as any zip file does, and bzip2's first bytes could be text.
UNPACKERS_BY_SUFFIX: dict[str, Callable[[Path], Any]] = {".zip": _only_member, ".bz2": bz2.open}
