"""A table at one moment, and the rules for changing it. Nothing here waits or stores."""

import hashlib
import secrets
from dataclasses import dataclass, replace
from functools import cached_property
from http import HTTPStatus
from typing import Literal, Self

from agents.server.errors import Refusal
from hexenv import HexGame, IllegalMoveError
from hexenv.checks import Cell
from hexenv.records import Record
from hexenv.records.site import NAME_KEYS

Ending = Literal["six-in-a-row", "resignation", "stone-limit"]
_HTTTX_ENDINGS = {"six-in-a-row": "win", "resignation": "resign", "stone-limit": "draw"}


@dataclass(frozen=True)
class Seat:
    name: str | None = None
    bot: str | None = None
    token_hash: str | None = None

    @property
    def is_open(self) -> bool:
        return self.bot is None and self.token_hash is None


@dataclass(frozen=True, eq=False)
class State:
    """Never changed in place, and neither is its game: each change gives a new one."""

    id: str
    seats: tuple[Seat, ...]
    game: HexGame
    start: int  # The moves that the table began with, which cannot be taken back.
    resigned: int | None = None
    version: int = 1
    error: str | None = None  # Why the bot on turn cannot move.

    @cached_property
    def ending(self) -> Ending | None:
        if self.resigned is not None:
            return "resignation"
        if not self.game.is_over:
            return None
        return "stone-limit" if self.game.winner is None else "six-in-a-row"

    @property
    def winner(self) -> int | None:
        return self.game.winner if self.resigned is None else 1 - self.resigned

    @property
    def bot_to_move(self) -> str | None:
        return None if self.ending else self.seats[self.game.current_player].bot

    @property
    def is_between_bots(self) -> bool:
        return all(seat.bot for seat in self.seats)

    def seat_of(self, token: str | None) -> int:
        if token is None:
            detail = "this needs a seat's token, as Authorization: Bearer TOKEN"
            raise Refusal(HTTPStatus.UNAUTHORIZED, detail)
        digest = _hash(token)
        for number, seat in enumerate(self.seats):
            if seat.token_hash and secrets.compare_digest(seat.token_hash, digest):
                return number
        raise Refusal(HTTPStatus.FORBIDDEN, "that token holds no seat at this table")

    def claimed(self, number: int, token: str, name: str | None) -> Self:
        if not self.seats[number].is_open:
            raise _conflict(f"seat {number} is taken")
        self._check_in_play()
        seats = list(self.seats)
        seats[number] = Seat(name, token_hash=_hash(token))
        return replace(self, seats=tuple(seats))

    def placed(self, seat: int, *cells: Cell) -> Self:
        self._check_in_play()
        if seat != self.game.current_player:
            raise _conflict(f"it is not the turn of seat {seat}")
        game = self.game.clone()
        try:
            for cell in cells:
                game.place(*cell)
        except IllegalMoveError as error:
            raise _conflict(str(error)) from None
        return replace(self, game=game, error=None)

    def resigned_by(self, seat: int) -> Self:
        self._check_in_play()
        return replace(self, resigned=seat, error=None)

    def taken_back(self, seat: int) -> Self:
        """Without the latest turn of `seat`, whole or begun, and any reply to it."""
        if self.seats[1 - seat].bot is None:
            raise _conflict("a move can be taken back only against a bot")
        if self.resigned is not None:
            raise _conflict("a resignation cannot be taken back")
        game, stones = self.game.clone(), self.game.total_stones
        while stones > self.start:
            game.undo()
            stones -= 1
            if game.current_player == seat and (not game.stones_this_turn or stones == self.start):
                return replace(self, game=game, error=None)
        raise _conflict("there is no move of yours to take back")

    def record(self) -> Record:
        names = zip(NAME_KEYS, self.seats, strict=True)
        metadata = {"platform": "hexenv"} | {key: seat.name for key, seat in names if seat.name}
        if self.ending:
            metadata |= {"reason": self.ending, "endreason": _HTTTX_ENDINGS[self.ending]}
        return Record.from_game(self.game, self.winner, metadata)

    def _check_in_play(self) -> None:
        if self.ending:
            raise _conflict("the game is over")


def _hash(token: str) -> str:
    """Tokens are random and long, so a fast hash with no salt is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def _conflict(detail: str) -> Refusal:
    return Refusal(HTTPStatus.CONFLICT, detail)
