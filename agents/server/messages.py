"""The JSON of the table routes."""

from functools import lru_cache
from typing import Annotated, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from agents.server.bots import Kind
from agents.server.state import Ending, Seat, State
from hexenv.checks import Cell
from hexenv.engine.cells import COORDINATE_LIMIT
from hexenv.engine.state import STONE_LIMIT

LONGEST_NAME = 40
_STATES_KEPT = 64

Coordinate = Annotated[int, Field(strict=True, ge=-COORDINATE_LIMIT, le=COORDINATE_LIMIT)]

# A body is checked on the event loop, so the check of a long list gives up early.
_Item = TypeVar("_Item")
Stones = Annotated[list[_Item], Field(max_length=STONE_LIMIT, fail_fast=True)]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")


class NewGame(_Request):
    seats: tuple[str, str] = Field(
        description="X, who opens, and O: each `human`, or a name from `/api/bots`.",
        examples=[["human", "level-3"]],
    )
    moves: Stones[tuple[Coordinate, Coordinate]] = Field([], description="Moves to start from.")


class Claim(_Request):
    name: str | None = Field(None, max_length=LONGEST_NAME, description="Shown to everyone.")


class Stone(_Request):
    q: Coordinate
    r: Coordinate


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


class Game(BaseModel):
    """A table's public state."""

    id: str
    version: int = Field(description="Rises with every change.")
    seats: list[PublicSeat]
    moves: list[Cell]
    start: int = Field(description="How many of the moves the table began with.")
    max_stones: int = Field(description="The game is drawn at this many.")
    current_player: int
    stones_left: int = Field(description="In this turn. 0 once the game is over.")
    is_over: bool
    winner: int | None
    ending: Ending | None
    threats: list[list[list[Cell]]] = Field(description="For each player, each threat's six cells.")
    error: str | None = Field(description="Why the bot on turn cannot move.")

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
        )


@lru_cache(maxsize=_STATES_KEPT)
def public_json(state: State) -> str:
    """Worked out once for the mover and all who listen."""
    return Game.of(state).model_dump_json()
