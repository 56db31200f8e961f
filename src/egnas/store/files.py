"""Writing a file whole or not at all, even across a power cut, and never over a user's own."""

import errno
import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from egnas.core.errors import InputError

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_replaceable(path: Path, is_ours: Callable[[Path], bool], what: str) -> None:
    """`is_ours` reads a file, and may raise anything at one of another kind."""
    if not path.exists():
        return
    # The mode counts too, as the superuser has access to every file.
    if not (os.access(path, os.W_OK) and path.stat().st_mode & stat.S_IWUSR):
        raise InputError(f"{path} is read-only; make it writable, or choose another name")
    with suppress(Exception):
        if path.is_file() and (not path.stat().st_size or is_ours(path)):
            return
    raise InputError(f"{path} exists and is not {what}; move it away, or choose another name")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a scratch path that takes the place of `path` once it is fully written."""
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".{target.name}.{os.getpid()}.partial"
    try:
        try:
            _create_like(target, scratch)
            yield scratch
            sync(scratch)
            scratch.replace(target)
            sync(target.parent)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        if error.errno in NO_ROOM:
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise InputError(f"{path}: cannot write here ({error.strerror or error})") from None


def _create_like(earlier: Path, scratch: Path) -> None:
    """So that nobody can read the new file who could not read the earlier one."""
    scratch.touch(0o600 if earlier.exists() else 0o666)
    # Some file systems have no owners or modes, and only a group's members may give it a file.
    if sys.platform != "win32":
        with suppress(OSError):
            owners = earlier.stat()
            os.chown(scratch, -1 if os.geteuid() else owners.st_uid, owners.st_gid)
    with suppress(OSError):
        shutil.copymode(earlier, scratch)


def remove_scratch_of(path: Path) -> None:
    """What killed writers of `path` left behind."""
    for scratch in path.parent.glob(f".{path.name}.*.partial"):
        scratch.unlink()


def sync(path: Path) -> None:
    """Wait until a file's contents, or a folder's names, are on the disk."""
    # Windows opens no folder, and flushes only what is open for writing.
    if sys.platform == "win32" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    try:
        # On macOS, fsync leaves the data in the drive's cache. Network drives refuse the remedy.
        if sys.platform == "darwin":
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
                return
        os.fsync(descriptor)
    except OSError as error:
        # Some network and shared file systems do not offer it for folders.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)
