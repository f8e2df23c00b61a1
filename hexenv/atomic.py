"""Writes a file whole or not at all."""

import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

DRAFTS = f".{'[0-9a-f]' * 16}.tmp"  # What a killed process may leave behind.
_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")  # A shell may point these at a file.
_RETRY_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)  # seconds


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended and all is on disk.

    Links are followed and permissions kept. Pipes and devices cannot be replaced, so they are
    written to directly.
    """
    if is_stream(path):
        with path.open("ab") as stream:
            yield stream
        return
    target, draft = path.resolve(), draft_for(path)
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            _sync(file.fileno())
        rename(draft, target)
        _sync_folder(target.parent)
    except OSError as error:
        if error.errno and error.filename in (None, os.fspath(draft)):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(path: Path, pieces: Iterable[str]) -> None:
    """Replace the file at `path` with the text of `pieces`, in UTF-8."""
    with replacing(path) as file:
        file.writelines(piece.encode() for piece in pieces)


def rename(source: Path, target: Path) -> None:
    """`source.replace(target)`. Windows refuses while either is open, so there it is retried."""
    for pause in _RETRY_PAUSES if sys.platform == "win32" else ():
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(pause)
    source.replace(target)


def is_stream(path: Path) -> bool:
    """Whether `path` is a pipe, a device or one of this process's own descriptors."""
    return (path.exists() and not path.is_file()) or os.fspath(path).startswith(_DESCRIPTORS)


def check_writable(path: Path, *inputs: Path) -> None:
    """Refuse now a file that could not be written once the work is done, or that the work reads."""
    if has_content(path) and any(each.exists() and path.samefile(each) for each in inputs):
        raise ValueError(
            f"cannot write {path}: it is this command's own input. Choose another name"
        )
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"cannot write {path}: it is read-only")
    if not is_stream(path):
        draft = draft_for(path)
        try:
            draft.touch()
        except OSError as error:
            raise ValueError(f"cannot write {path}: {error.strerror}") from None
        finally:
            with suppress(OSError):
                draft.unlink()


def has_content(path: Path) -> bool:
    """Whether replacing `path` would lose anything."""
    return not is_stream(path) and path.exists() and path.stat().st_size > 0


def draft_for(path: Path) -> Path:
    return path.resolve().with_name(f".{secrets.token_hex(8)}.tmp")


def _sync(descriptor: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Network file systems lack it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def _sync_folder(folder: Path) -> None:
    """Make a rename survive a power cut, where the system can."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            _sync(descriptor)
        finally:
            os.close(descriptor)
