"""The JSON of the study routes."""

from http import HTTPStatus
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field

from agents.analysis import Turn
from agents.server.errors import Refusal
from agents.server.messages import Coordinate, Stones
from hexenv import HexGame, Record
from hexenv.checks import Cell
from hexenv.engine.state import DEFAULT_RADIUS
from hexenv.render.plain import shortened

_LONGEST_TEXT = 200

Player = Annotated[int, Field(strict=True, ge=0, le=1)]
Count = Annotated[int, Field(strict=True, ge=1)]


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
    metadata: dict[str, Any] = {}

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


class ForcedWin(BaseModel):
    win_turns: int | None = Field(description="The turns of a proven win, if one was found.")
    win_line: list[Cell] = Field(description="Both sides' cells in it, ending in the six.")


class Outlook(ForcedWin):
    """A position, for the player to move."""

    value: float = Field(description="From -1 to 1.")
    best: list[Cell] = Field(description="The agent's cells for the rest of the turn.")
    policy: list[tuple[int, int, float]] = Field(description="`[q, r, share of the search]`")


class Reply(ForcedWin):
    """The mover's best defence, and the opponent's forced win after it."""

    cells: list[Cell]
    escapes: bool = Field(description="Whether the solver searched to the end and found no win.")


class ReviewStep(BaseModel):
    turn: Turn
    total_turns: int
    losing_turn: int | None = Field(description="Its number. Only the last step can have one.")
