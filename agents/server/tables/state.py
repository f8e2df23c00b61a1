"""A table at one moment, and the rules for changing it. Nothing here waits or stores."""

import hashlib
import secrets
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from http import HTTPStatus
from typing import Any, Literal, Self

from agents.server.errors import Refusal
from agents.server.tables.clock import Clock
from hexenv import HexGame, IllegalMoveError
from hexenv.checks import Cell
from hexenv.records import Record
from hexenv.records.matches import GIVEN_KEY
from hexenv.records.site import NAME_KEYS

Called = Literal["timeout", "agreement", "aborted"]
Ending = Literal["six-in-a-row", "resignation", "stone-limit", Called]
_HTTTX_ENDINGS = {
    "six-in-a-row": "win",
    "resignation": "resign",
    "timeout": "time",
    "stone-limit": "draw",
    "agreement": "draw",
}
_ID_BYTES = 9


def new_id() -> str:
    return secrets.token_hex(_ID_BYTES)


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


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
    start: int  # How many of the moves were given, and cannot be taken back.
    resigned: int | None = None
    version: int = 0  # 1 once it has been saved.
    updated: datetime = field(default_factory=now)
    called: Called | None = None  # An ending that neither the board nor `resigned` shows.
    clock: Clock | None = None
    offer: int | None = None  # The seat that offers a draw, or after the end a rematch.
    rematch: str | None = None  # The id of the next game.
    error: str | None = None  # Why the bot on turn cannot move.

    @cached_property
    def ending(self) -> Ending | None:
        if self.called:
            return self.called
        if self.resigned is not None:
            return "resignation"
        if not self.game.is_over:
            return None
        return "stone-limit" if self.game.winner is None else "six-in-a-row"

    @property
    def winner(self) -> int | None:
        loser = self.game.current_player if self.called == "timeout" else self.resigned
        return self.game.winner if loser is None else 1 - loser

    @property
    def bot_to_move(self) -> str | None:
        return None if self.ending else self.seats[self.game.current_player].bot

    @property
    def is_between_bots(self) -> bool:
        return all(seat.bot for seat in self.seats)

    @property
    def has_open_seat(self) -> bool:
        return any(seat.is_open for seat in self.seats)

    @property
    def seconds_left(self) -> float | None:
        """The mover's, while the clock runs."""
        clock = self.clock
        return clock.remaining(clock.running) if clock and clock.running is not None else None

    def seat_of(self, token: str | None) -> int:
        if token is None:
            detail = "this needs a seat's token, as Authorization: Bearer TOKEN"
            raise Refusal(HTTPStatus.UNAUTHORIZED, detail)
        digest = _hash(token)
        for number, seat in enumerate(self.seats):
            if seat.token_hash and secrets.compare_digest(seat.token_hash, digest):
                return number
        raise Refusal(HTTPStatus.FORBIDDEN, "that token holds no seat at this table")

    def unchanged_since(self, version: int | None) -> Self:
        """For a change that names the version which it was made on."""
        if version not in (None, self.version):
            raise _conflict(f"the table is at version {self.version}, and not {version}")
        return self

    def claimed(self, number: int, token: str, name: str | None) -> Self:
        """A claim that is made again, with the same token, changes nothing."""
        digest = _hash(token)
        if self.seats[number].token_hash == digest:
            return self
        if not self.seats[number].is_open:
            raise _conflict(f"seat {number} is taken")
        if self.seats[1 - number].token_hash == digest:
            raise _conflict("each seat needs a token of its own")
        self._check_in_play()
        seats = list(self.seats)
        seats[number] = Seat(name, token_hash=digest)
        return replace(self, seats=tuple(seats))

    def placed(self, seat: int, *cells: Cell) -> Self:
        """A stone declines the opponent's offer. The clock starts with a turn at a full table."""
        self._check_in_play()
        if seat != self.game.current_player:
            raise _conflict(f"it is not the turn of seat {seat}")
        game, clock = self.game.clone(), self.clock
        try:
            for cell in cells:
                game.place(*cell)
        except IllegalMoveError as error:
            raise _conflict(str(error)) from None
        if game.is_over:
            return self._ended(game=game)
        if clock and game.current_player != seat and not self.has_open_seat:
            clock = clock.pressed(seat)
        offer = seat if self.offer == seat else None
        return replace(self, game=game, clock=clock, offer=offer, error=None)

    def resigned_by(self, seat: int) -> Self:
        """Nobody wins if nobody has taken the other seat."""
        self._check_in_play()
        return self._ended(called="aborted") if self.has_open_seat else self._ended(resigned=seat)

    def stopped(self) -> Self:
        if not self.is_between_bots:
            raise _conflict("only a game between bots can be stopped")
        self._check_in_play()
        return self._ended(called="aborted")

    def timed(self) -> Self:
        """Lost by the mover, if their time has run out."""
        return self._ended(called="timeout") if self.seconds_left == 0 else self

    def draw_answered(self, seat: int, agrees: bool) -> Self:
        """An offer or its acceptance, or else a refusal or withdrawal of any offer."""
        self._check_in_play()
        return self._offered(seat, agrees) or self._ended(called="agreement")

    def rematch_answered(self, seat: int, agrees: bool) -> Self:
        """As for a draw. Once both agree, `next_game` is the rematch."""
        if not self.ending:
            raise _conflict("the game is not over")
        if self.rematch:
            return self
        return self._offered(seat, agrees) or replace(self, offer=None, rematch=new_id())

    def next_game(self) -> "State":
        """The same start and clock, with the seats exchanged. Their tokens go with them."""
        assert self.rematch
        game, clock = self.game.clone(), self.clock
        while game.total_stones > self.start:
            game.undo()
        clock = clock and Clock.full(clock.seconds, clock.increment, clock.per_turn)
        return State(self.rematch, self.seats[::-1], game, self.start, clock=clock)

    def taken_back(self, seat: int) -> Self:
        """Without the latest turn of `seat`, whole or begun, and any reply to it."""
        if self.seats[1 - seat].bot is None:
            raise _conflict("a move can be taken back only against a bot")
        if self.resigned is not None:
            raise _conflict("a resignation cannot be taken back")
        if self.clock:
            raise _conflict("a move cannot be taken back in a timed game")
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
        if self.start:
            metadata[GIVEN_KEY] = str(self.start)
        if self.clock and not self.clock.per_turn:  # The notation has no words for the other kind.
            metadata["timecontrol"] = f"Fischer {self.clock.seconds}+{self.clock.increment}"
        if self.ending:
            metadata["reason"] = self.ending
        if self.ending in _HTTTX_ENDINGS:
            metadata["endreason"] = _HTTTX_ENDINGS[self.ending]
        return Record.from_game(self.game, self.winner, metadata)

    def _offered(self, seat: int, agrees: bool) -> Self | None:
        """The state after an answer, or None if both seats now agree."""
        if not all(each.token_hash for each in self.seats):
            raise _conflict("an offer needs a person in each seat")
        if agrees and self.offer == 1 - seat:
            return None
        offer = seat if agrees else None
        return self if offer == self.offer else replace(self, offer=offer)

    def _ended(self, **changes: Any) -> Self:
        clock = self.clock and self.clock.running_for(None)
        return replace(self, clock=clock, offer=None, error=None, **changes)

    def _check_in_play(self) -> None:
        if self.ending:
            raise _conflict("the game is over")


def _hash(token: str) -> str:
    """Tokens are random and long, so a fast hash with no salt is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def _conflict(detail: str) -> Refusal:
    return Refusal(HTTPStatus.CONFLICT, detail)
