"""What the routes take and give: tables, studied games and record files."""

from datetime import datetime
from functools import lru_cache
from http import HTTPStatus
from typing import Annotated, Any, Literal, Self, TypeVar

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from agents.server.errors import Refusal
from agents.server.tables.bots import HUMAN, Kind
from agents.server.tables.clock import Clock
from agents.server.tables.state import Ending, Seat, State
from hexenv import HexGame, Record
from hexenv.checks import Cell
from hexenv.engine.cells import COORDINATE_LIMIT
from hexenv.engine.state import DEFAULT_RADIUS, STONE_LIMIT
from hexenv.records.saving import WRITERS
from hexenv.render import shortened

LONGEST_NAME = 40
_STATES_KEPT = 64
_LONGEST_CLOCK = 7_200  # seconds. A running clock keeps its table in memory.

Coordinate = Annotated[int, Field(strict=True, ge=-COORDINATE_LIMIT, le=COORDINATE_LIMIT)]

# A body is checked on the event loop, so the check of a long list gives up early.
_Item = TypeVar("_Item")
Stones = Annotated[list[_Item], Field(max_length=STONE_LIMIT, fail_fast=True)]

_LONGEST_TEXT = 200

Player = Annotated[int, Field(strict=True, ge=0, le=1)]
Count = Annotated[int, Field(strict=True, ge=1)]

ExportFormat = Literal["htttx", "htttx2", "htttx-site", "jsonl"]

_MEDIA_TYPES = {"htttx": "text/plain", "jsonl": "application/jsonl"}  # By suffix.
EXPORT_ROUTE: dict[str, Any] = {
    "response_class": Response,
    "responses": {HTTPStatus.OK.value: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}},
}


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class TimeControl(_Request):
    seconds: int = Field(strict=True, ge=1, le=_LONGEST_CLOCK, description="For each seat.")
    increment: int = Field(0, strict=True, ge=0, le=_LONGEST_CLOCK, description="After each turn.")
    per_turn: bool = Field(False, description="Whether each turn has `seconds` afresh.")

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.per_turn and self.increment:
            raise ValueError("a clock that is per turn has no increment")
        return self


class NewGame(_Request):
    seats: tuple[str, str] = Field(
        description="X, who opens, and O: each `human`, or a name from `/api/bots`.",
        examples=[["human", "level-3"]],
    )
    moves: Stones[tuple[Coordinate, Coordinate]] = Field([], description="Moves to start from.")
    start: int | None = Field(
        None, strict=True, ge=0, description="How many of them cannot be taken back, if not all."
    )
    clock: TimeControl | None = None

    @model_validator(mode="after")
    def _check_table(self) -> Self:
        if (self.start or 0) > len(self.moves):
            raise ValueError(f"start is {self.start}, but there are {len(self.moves)} moves")
        if self.clock and HUMAN not in self.seats:
            raise ValueError("a game between bots has no clock, since it waits for spectators")
        return self


class Claim(_Request):
    name: str | None = Field(None, max_length=LONGEST_NAME, description="Shown to everyone.")
    token: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9_-]{32,128}$",
        description="A random secret of your own, to be the token. The claim can then be repeated.",
    )


class Change(BaseModel):
    version: int | None = Field(
        None, strict=True, description="Refuse the change unless the table is at this version."
    )


class Stone(Change, _Request):
    q: Coordinate
    r: Coordinate


class Offer(Change, _Request):
    agree: bool = Field(True, description="True offers or accepts. False declines or withdraws.")


class Token(BaseModel):
    token: str = Field(description="A secret. Send it as `Authorization: Bearer TOKEN`.")


class BotOnOffer(BaseModel):
    name: str = Field(description="What `seats` takes.")
    kind: Kind
    label: str
    description: str


class PublicSeat(BaseModel):
    name: str | None
    bot: str | None = Field(description="Its name in `/api/bots`, or null for a person.")
    open: bool = Field(description="Whether it can still be claimed.")

    @classmethod
    def of(cls, seat: Seat, is_over: bool) -> Self:
        return cls(name=seat.name, bot=seat.bot, open=seat.is_open and not is_over)


class PublicClock(BaseModel):
    seconds: int
    increment: int
    per_turn: bool
    remaining: list[float] = Field(description="Each seat's seconds, when this answer was made.")
    running: int | None = Field(description="The seat whose time is passing.")

    @classmethod
    def of(cls, clock: Clock) -> Self:
        return cls(**vars(clock), remaining=[round(clock.remaining(seat), 3) for seat in (0, 1)])


class Game(BaseModel):
    """A table's public state."""

    id: str
    version: int = Field(description="Rises with every change.")
    seats: list[PublicSeat]
    moves: list[Cell]
    start: int = Field(description="How many of the moves were given, and cannot be taken back.")
    max_stones: int = Field(description="The game is drawn at this many.")
    current_player: int
    stones_left: int = Field(description="In this turn. 0 once the game is over.")
    is_over: bool
    winner: int | None
    ending: Ending | None
    threats: list[list[list[Cell]]] = Field(description="For each player, each threat's six cells.")
    error: str | None = Field(description="Why the bot on turn cannot move.")
    updated: datetime = Field(description="The time of the last change.")
    clock: PublicClock | None
    draw_offer: int | None = Field(description="The seat that offers a draw.")
    rematch_offer: int | None = Field(description="The seat that offers a rematch.")
    rematch: str | None = Field(description="The id of the rematch, once both have agreed.")

    @classmethod
    def of(cls, state: State) -> Self:
        game, is_over = state.game, state.ending is not None
        return cls(
            id=state.id,
            version=state.version,
            seats=[PublicSeat.of(seat, is_over) for seat in state.seats],
            moves=game.moves,
            start=state.start,
            max_stones=game.to_dict()["max_stones"],
            current_player=game.current_player,
            stones_left=0 if is_over else game.stones_left,
            is_over=is_over,
            winner=state.winner,
            ending=state.ending,
            threats=[[list(cells) for cells in game.threats(player)] for player in (0, 1)],
            error=state.error,
            updated=state.updated,
            clock=PublicClock.of(state.clock) if state.clock else None,
            draw_offer=None if is_over else state.offer,
            rematch_offer=state.offer if is_over else None,
            rematch=state.rematch,
        )


def public_json(state: State) -> str:
    return _kept_json(state) if state.seconds_left is None else Game.of(state).model_dump_json()


@lru_cache(maxsize=_STATES_KEPT)
def _kept_json(state: State) -> str:
    """Worked out once for the mover and all who listen, unless a clock makes it go stale."""
    return Game.of(state).model_dump_json()


class Setup(BaseModel):
    stones: Stones[tuple[Coordinate, Coordinate, Player]] = Field(description="`[q, r, player]`")
    to_move: Player
    stones_left: Count = 2


class GameRecord(BaseModel):
    """A game, as a line of hexenv's JSON Lines format holds it."""

    moves: Stones[tuple[Coordinate, Coordinate]] = Field(examples=[[[0, 0], [1, 0], [0, 1]]])
    winner: Player | None = None
    max_stones: Count | None = None
    radius: Count = DEFAULT_RADIUS
    setup: Setup | None = None
    study: dict[str, Any] | None = Field(None, description="Variations and notes, for export.")
    metadata: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _refuse_bounded(cls, data: Any) -> Any:
        """Other unknown keys are ignored, but without this one it would be another game."""
        if isinstance(data, dict) and data.get("board_radius") is not None:
            detail = (
                "the server knows only the infinite board: use hexenv analyze for a bounded game"
            )
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, detail)
        return data

    @classmethod
    def of(cls, record: Record) -> Self:
        """Of the metadata, only texts and numbers are kept, as short and printable text."""
        metadata = {
            shortened(key, _LONGEST_TEXT): shortened(str(value), _LONGEST_TEXT)
            for key, value in record.metadata.items()
            if isinstance(value, str | int | float)
        }
        setup = record.game().to_dict().get("setup") if record.setup else None
        return cls.model_validate(record.to_dict() | {"metadata": metadata, "setup": setup})

    @property
    def total_stones(self) -> int:
        return len(self.moves) + (len(self.setup.stones) if self.setup else 0)

    def replayed(self, most_stones: int) -> tuple[Record, HexGame]:
        """The record and its last position, or a refusal that names the fault."""
        try:
            if self.total_stones > most_stones:
                raise ValueError(f"the game is over this server's limit of {most_stones:,} stones")
            record = Record(**self.model_dump())
            return record, record.game()
        except (TypeError, ValueError) as error:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None


def suffix_of(format: ExportFormat) -> str:
    return "jsonl" if format == "jsonl" else "htttx"


def exported(record: Record, format: ExportFormat) -> Response:
    """The game as a record file."""
    try:
        return Response(WRITERS[format].encode(record), media_type=_MEDIA_TYPES[suffix_of(format)])
    except ValueError as error:
        raise Refusal(HTTPStatus.CONFLICT, str(error)) from None
