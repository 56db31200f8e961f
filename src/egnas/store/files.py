"""Writing a file whole or not at all, even across a power cut."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from egnas.core.errors import InputError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` once it is fully written."""
    scratch = path.parent / f".{path.name}.{os.getpid()}.partial"
    try:
        scratch.touch()
        try:
            yield scratch
            sync(scratch)
            scratch.replace(path)
            sync(path.parent)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise InputError(f"{path}: cannot write here ({error.strerror or error})") from None


def remove_scratch_of(path: Path) -> None:
    """What killed writers of `path` left behind."""
    for scratch in path.parent.glob(f".{path.name}.*.partial"):
        scratch.unlink()


def sync(path: Path) -> None:
    """Wait until a file's contents, or a folder's names, are on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network and shared file systems do not offer it for folders.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)
