"""Which server has a data folder. The system frees a lock when its process ends, in any way.

A guest is the server that `hexenv mcp` starts for want of another, and it gives way to any that
is not. A server holds the entry lock from asking for the folder until it has written its URL.
So that URL is never stale, and a guest can tell that someone is waiting.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

_ENTRY_LOCK, _SERVER_LOCK = "entry.lock", "server.lock"
_URL_FILE, _GUEST_FILE = "server.url", "server.guest"
_ENTRY_SECONDS = 1.0  # Whoever holds the entry for longer is waiting for a guest to leave.
_LEAVING_SECONDS = 30.0


class FolderInUseError(RuntimeError):
    def __init__(self, data: Path, url: str) -> None:
        super().__init__(f"{data} is in use by the server at {url}: stop it, or give other --data")
        self.url = url


@contextmanager
def entering(data: Path, held: ExitStack, as_guest: bool) -> Iterator[Path]:
    """Take the folder until `held` closes. The block writes the server's URL to the file given."""
    if data.exists() and not data.is_dir():
        raise ValueError(f"cannot keep games in {data}: it is not a folder")
    data.mkdir(mode=0o700, parents=True, exist_ok=True)
    guest_file, lock = data / _GUEST_FILE, FileLock(data / _SERVER_LOCK, thread_local=False)
    with FileLock(data / _ENTRY_LOCK, timeout=2 * _LEAVING_SECONDS):
        try:
            lock.acquire(timeout=_LEAVING_SECONDS if guest_file.exists() and not as_guest else 0)
        except Timeout:
            raise FolderInUseError(data, (data / _URL_FILE).read_text()) from None
        held.callback(lock.release)
        if as_guest:
            guest_file.touch()
        else:
            guest_file.unlink(missing_ok=True)
        yield data / _URL_FILE


def is_wanted(data: Path) -> bool:
    """Whether a server is waiting for the guest to leave."""
    try:
        with FileLock(data / _ENTRY_LOCK, timeout=_ENTRY_SECONDS):
            return False
    except Timeout:
        return True
