"""Writes a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

DRAFTS = f".{'[0-9a-f]' * 16}.tmp"  # What a killed process may leave behind.
_DESCRIPTORS = ("/dev/std", "/dev/fd/", "/proc/self/fd/")  # A shell may point these at a file.


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended and all is on disk.

    Links are followed and permissions kept. Pipes and devices cannot be replaced, so they are
    written to directly.
    """
    if (path.exists() and not path.is_file()) or os.fspath(path).startswith(_DESCRIPTORS):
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
            os.fsync(file.fileno())
        draft.replace(target)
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


def draft_for(path: Path) -> Path:
    return path.resolve().with_name(f".{secrets.token_hex(8)}.tmp")
