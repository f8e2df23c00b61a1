"""A bot behind the stateless API of GitHub `hex-tic-tac-toe/htttx-bot-api`, as a policy."""

from typing import Any, NamedTuple
from urllib.parse import urljoin, urlsplit

from hexenv import checks
from hexenv.checks import Cell, quote
from hexenv.game import HexGame, IllegalMoveError
from hexenv.policies import web
from hexenv.policies.protocol import Timed, TurnKeeper, in_play

API_VERSION = "v1-alpha"
CAPABILITIES = "capabilities.json"
DEFAULT_ROOT = f"stateless/{API_VERSION}"
PIECES = ("x", "o")

_LONGEST_WAIT = 86_400
_FEATURES = ("move_time_limit", "request_id")
_OPENING = (0, 0)


class _Endpoint(NamedTuple):
    url: str
    keeps_time: bool
    echoes_id: bool = False


class RemoteBot(Timed):
    """Asks the bot for each turn. It first connects when a move is wanted.

    Args:
        url: That of its `capabilities.json`, or of the folder which holds it.
        time: Seconds for a whole turn, which the bot is told if it can keep a time limit.
        timeout: Seconds to wait for an answer, over all attempts if the bot is busy. By default
            5 more than `time` or the clock, or else 60.
    """

    _requests = 0

    def __init__(self, url: str, time: float | None = None, timeout: float | None = None) -> None:
        web.check_url(url)
        if "?" in url or "#" in url:
            raise ValueError(f"a bot's URL has no ? or #, unlike {quote(url)}")
        self._url = url
        self._time = None if time is None else _seconds("time", time)
        self._timeout = None if timeout is None else _seconds("timeout", timeout)
        self._endpoint: _Endpoint | None = None
        self._turns = TurnKeeper()

    def reset(self, seed: int | None = None) -> None:
        self._turns = TurnKeeper()
        self._forget_clock()

    def best_move(self, game: HexGame) -> Cell:
        if in_play(game).board_radius:
            raise ValueError(
                f"{self._url} cannot play with board_radius={game.board_radius}: "
                "the HTTTX API has no way to tell a bot that the board is bounded"
            )
        if not game.total_stones:
            return _OPENING  # The API's games begin after it.
        return self._turns.next_stone(game, self._turn)

    def __repr__(self) -> str:
        return self._url

    def _turn(self, game: HexGame) -> list[Cell]:
        self._endpoint = endpoint = self._endpoint or self._discover()
        cells = [{"q": q, "r": r, "p": PIECES[owner]} for (q, r), owner in game.stones.items()]
        request: dict[str, Any] = {
            "board": {"to_move": PIECES[game.current_player], "cells": cells}
        }
        if self._seconds and endpoint.keeps_time:
            request["time_limit"] = self._seconds
        if endpoint.echoes_id:
            self._requests = request["request_id"] = self._requests + 1
        answer = self._ask(endpoint.url, request)
        pieces = _pieces_in(answer, endpoint.url)
        if endpoint.echoes_id and answer.get("request_id") != self._requests:
            echo = quote(answer.get("request_id"))
            raise ValueError(f"{endpoint.url} answered request_id {self._requests} with {echo}")
        return _playable(pieces, game, endpoint.url)

    def _ask(self, url: str, request: Any = None) -> Any:
        seconds = self._timeout or min(self._patience(self._seconds), _LONGEST_WAIT)
        return web.ask_patiently(url, seconds, request)

    def _discover(self) -> _Endpoint:
        url = f"{self._url.removesuffix('/' + CAPABILITIES).rstrip('/')}/{CAPABILITIES}"
        capabilities = self._ask(url)
        try:
            features = capabilities["stateless"]["versions"][API_VERSION]
            root = DEFAULT_ROOT if features.get("api_root") is None else features["api_root"]
            turn = urljoin(urljoin(url, root.rstrip("/") + "/" if root else "."), "turn")
        except (AttributeError, KeyError, TypeError, ValueError):
            raise ValueError(f"{url} does not offer the stateless API {API_VERSION}") from None
        if urlsplit(turn)[:2] != urlsplit(url)[:2]:
            raise ValueError(f"the api_root of {url} leads to another server: {quote(root)}")
        return _Endpoint(turn, *(features.get(name) is True for name in _FEATURES))


def _seconds(name: str, value: Any) -> float:
    return checks.number(name, checks.positive(name, value), 0, _LONGEST_WAIT)


def _pieces_in(answer: Any, url: str) -> list[Cell]:
    try:
        pieces = [checks.cell("", (piece["q"], piece["r"])) for piece in answer["move"]["pieces"]]
    except (KeyError, TypeError):
        pieces = []
    if len(pieces) not in (1, 2):
        raise ValueError(f"{url} did not answer with a move of one or two pieces: {quote(answer)}")
    return pieces


def _playable(pieces: list[Cell], game: HexGame, url: str) -> list[Cell]:
    """The API has no half turns and no order within a turn, so a winning piece goes first."""
    later, turn = game.clone(), []
    try:
        for cell in sorted(pieces, key=lambda cell: not _wins(game, cell))[: game.stones_left]:
            if not later.is_over:
                later.place(*cell)
                turn.append(cell)
    except IllegalMoveError as error:
        raise IllegalMoveError(f"{url} answered with an illegal move: {error}") from None
    if not later.is_over and later.current_player == game.current_player:
        raise ValueError(f"{url} answered with one piece, and the turn has two")
    return turn


def _wins(game: HexGame, cell: Cell) -> bool:
    later = game.clone()
    try:
        later.place(*cell)
    except IllegalMoveError:
        return False
    return later.winner is not None
