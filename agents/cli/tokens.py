"""Where `hexenv join` keeps its seats' tokens, so that a rerun takes its seat again."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from agents.cli.remote_table import TOKEN, RemoteTable
from hexenv.atomic import check_writable, has_content, write_atomically

_OWNER_ONLY, _OWNER_ONLY_FOLDER = 0o600, 0o700
_DIGITS_IN_NAME = 32


@contextmanager
def seated(table: RemoteTable, seat: int | None, name: str, file: Path | None) -> Iterator[int]:
    """Reclaim a seat, or claim an open one. The block plays the game to its end.

    The token is kept in `file`, or else in the user's state folder until the game is over. A lock
    tells a seat that was left from one at which another `join` on this machine is playing.
    """
    if file:
        yield _sit(table, seat, name, file)
        return
    files = {number: _own_file(table, number) for number in (0, 1) if seat in (None, number)}
    left = [number for number, own in files.items() if has_content(own)]
    for number in dict.fromkeys(left + [n for n in table.look().open_seats if n in files]):
        lock = files[number].with_suffix(".lock")
        try:
            held = FileLock(lock).acquire(timeout=0)
        except Timeout:
            continue
        with held:
            yield _sit(table, number, name, files[number])
            files[number].unlink()
        lock.unlink(missing_ok=True)
        return
    raise ValueError("that game has no open seat" if seat is None else "that seat is taken")


def _own_file(table: RemoteTable, seat: int) -> Path:
    """Named after the server too, so that no other is ever sent the token."""
    folder = user_state_path("hexenv", appauthor=False) / "seats"
    folder.mkdir(_OWNER_ONLY_FOLDER, parents=True, exist_ok=True)
    return folder / f"{hashlib.sha256(table.url.encode()).hexdigest()[:_DIGITS_IN_NAME]}-{seat}"


def _sit(table: RemoteTable, seat: int | None, name: str, file: Path) -> int:
    if has_content(file):
        return table.reclaim(_saved_token(file))
    check_writable(file)
    if not (open_seats := table.look().open_seats):
        raise ValueError("that game has no open seat")
    seat = open_seats[0] if seat is None else seat
    token = table.claim(seat, name)
    file.touch(_OWNER_ONLY)
    write_atomically(file, [token, "\n"])
    return seat


def _saved_token(file: Path) -> str:
    token = file.read_text(errors="replace").strip()
    if not TOKEN.fullmatch(token):
        raise ValueError(f"{file} does not hold a token: name a new file")
    return token
