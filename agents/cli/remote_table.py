"""A table on a hexenv server, from the outside, and the token that keeps a seat at it."""

import hashlib
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from agents.cli.terminal import note
from hexenv import HexGame, checks
from hexenv.atomic import check_writable, has_content, write_atomically
from hexenv.checks import Cell, quote
from hexenv.policies import web

_TOKEN = re.compile(r"[A-Za-z0-9_-]+")
_GAME_URL = re.compile(r"(?P<server>[^?#]+?)(?:/api)?/games/(?P<id>[\w-]+)/?(?:[?#].*)?")
_TIMEOUT_SECONDS = 60  # A server holds a waiting request for 25.
_RETRY_SECONDS = 1.0
_RETRIES = 120

_OWNER_ONLY, _OWNER_ONLY_FOLDER = 0o600, 0o700
_DIGITS_IN_NAME = 32


@dataclass(frozen=True)
class View:
    """What a player needs of a table's public state."""

    version: int
    game: HexGame
    open_seats: list[int]
    is_over: bool
    winner: int | None
    ending: str


class RemoteTable:
    def __init__(self, game_url: str) -> None:
        web.check_url(game_url)
        if not (match := _GAME_URL.fullmatch(game_url)):
            raise ValueError(f"{quote(game_url)} is not a game's URL: it should end in /games/ID")
        self.url = f"{match['server']}/api/games/{match['id']}"
        self._token: str | None = None

    def look(self) -> View:
        return self._view(self._ask(""))

    def claim(self, seat: int, name: str) -> str:
        """Take an open seat, and give its token."""
        answer = self._ask(f"/seats/{seat}", {"name": name})
        token = answer.get("token") if isinstance(answer, dict) else None
        if not (isinstance(token, str) and _TOKEN.fullmatch(token)):
            raise ValueError(f"{self.url} did not answer with a token")
        self._token = token
        return token

    def reclaim(self, token: str) -> int:
        """The seat that `token` holds."""
        self._token = token
        for seat in {0, 1} - set(self.look().open_seats):
            try:
                self._ask(f"/seats/{seat}", {})
                return seat
            except web.StatusError as error:
                if error.status != HTTPStatus.FORBIDDEN:
                    raise
        raise ValueError("the saved token holds no seat in that game: name a new --token-file")

    def wait(self, seen: View) -> View:
        """The next state, or after a while the same one."""
        return self._look_patiently(f"?after={seen.version}")

    def place(self, cell: Cell, seen: View) -> View:
        """The state after the stone. After a failure it is read anew: the stone may have landed."""
        try:
            return self._view(self._ask("/moves", {"q": cell[0], "r": cell[1]}))
        except OSError as error:
            if _is_passing(error):
                note(f"{error}. Trying again.")
                _pause_after(error)
            now = self._look_patiently("")
            if now.version == seen.version and not _is_passing(error):
                raise
            return now

    def _look_patiently(self, query: str) -> View:
        for attempt in range(_RETRIES):
            try:
                return self._view(self._ask(query))
            except OSError as error:
                if not _is_passing(error):
                    raise
                if attempt == 0:
                    note(f"{error}. Trying again.")
                _pause_after(error)
        return self._view(self._ask(query))

    def _ask(self, path: str, body: Any = None) -> Any:
        headers = {"Authorization": f"Bearer {self._token}"} if self._token else {}
        return web.ask(self.url + path, _TIMEOUT_SECONDS, body, headers)

    def _view(self, state: Any) -> View:
        try:
            return View(
                checks.integer("version", state["version"]),
                HexGame.from_moves(state["moves"], max_stones=state["max_stones"]),
                [number for number in (0, 1) if state["seats"][number]["open"]],
                bool(state["is_over"]),
                checks.one_of("winner", state["winner"], (0, 1, None)),
                str(state["ending"]),
            )
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"{self.url} did not answer with a game: {error!r}") from None


def _pause_after(error: OSError) -> None:
    asked = error.retry_after if isinstance(error, web.StatusError) else None
    time.sleep(min(max(asked or 0, _RETRY_SECONDS), _TIMEOUT_SECONDS))


def _is_passing(error: OSError) -> bool:
    """Whether the same request may succeed later."""
    if not isinstance(error, web.StatusError):
        return True
    return error.status == HTTPStatus.TOO_MANY_REQUESTS or error.status >= HTTPStatus.BAD_GATEWAY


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
    token = file.read_text("utf-8-sig", "replace").strip()
    if not _TOKEN.fullmatch(token):
        raise ValueError(f"{file} does not hold a token: name a new file")
    return token
