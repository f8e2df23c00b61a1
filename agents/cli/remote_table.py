"""A table on a hexenv server, from the outside."""

import re
import time
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

from agents.cli.terminal import note
from hexenv import HexGame, checks
from hexenv.checks import Cell, quote
from hexenv.policies import web

TOKEN = re.compile(r"[A-Za-z0-9_-]+")
_GAME_URL = re.compile(r"(?P<server>[^?#]+?)(?:/api)?/games/(?P<id>[\w-]+)/?(?:[?#].*)?")
_TIMEOUT_SECONDS = 60  # A server holds a waiting request for 25.
_RETRY_SECONDS = 1.0
_RETRIES = 120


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
        if not (isinstance(token, str) and TOKEN.fullmatch(token)):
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
                time.sleep(_RETRY_SECONDS)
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
                time.sleep(_RETRY_SECONDS)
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


def _is_passing(error: OSError) -> bool:
    """Whether the same request may succeed later."""
    if not isinstance(error, web.StatusError):
        return True
    return error.status == HTTPStatus.TOO_MANY_REQUESTS or error.status >= HTTPStatus.BAD_GATEWAY
