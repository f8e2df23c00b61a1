"""The shipped agent behind the stateless API of GitHub `hex-tic-tac-toe/htttx-bot-api`."""

from http import HTTPStatus
from importlib.metadata import version
from time import perf_counter
from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from agents.server.api.messages import Coordinate, Stones
from agents.server.errors import Refusal
from agents.server.limits import Limits
from agents.server.tables.turns import valued_turn
from agents.server.workers import Thinking
from hexenv import HexGame
from hexenv.checks import Cell
from hexenv.engine.state import STONES_PER_TURN
from hexenv.policies.remote import API_VERSION, CAPABILITIES, DEFAULT_ROOT, PIECES

# Shares of a request's time limit. The rest is left for the answer's way back.
_WAITING_SHARE = 0.5
_THINKING_SHARE = 0.8
_MARGIN_SECONDS = 0.005

Piece = Literal["x", "o"]


class Coord(BaseModel):
    q: Coordinate
    r: Coordinate


class OwnedCoord(Coord):
    p: Piece


class Board(BaseModel):
    to_move: Piece
    cells: Stones[OwnedCoord] = Field(description="In any order.")


class MoveRequest(BaseModel):
    board: Board
    time_limit: float | None = Field(
        None, ge=0, strict=True, allow_inf_nan=False, description="Seconds for the answer."
    )
    request_id: int | None = Field(None, ge=0, strict=True, description="Comes back unchanged.")


class PositionEvaluation(BaseModel):
    heuristic: float = Field(description="From -1 to 1, for X.")


class Move(BaseModel):
    pieces: list[Coord]
    evaluation: PositionEvaluation


class MoveResponse(BaseModel):
    move: Move
    request_id: int | None = Field(None, description="That of the request, if it had one.")


def router(thinking: Thinking, limits: Limits) -> APIRouter:
    routes = APIRouter(tags=["HTTTX bot API"])
    meta = {
        "name": "hexenv orca",
        "description": "A network of line patterns in a tree search, with a forced-win solver.",
        "version": version("hexenv"),
        "tags": ["machine-learning", "mcts"],
    }

    @routes.get(f"/{CAPABILITIES}")
    async def capabilities() -> dict[str, Any]:
        """What the bot supports, and where."""
        features = {"api_root": DEFAULT_ROOT, "move_time_limit": True, "request_id": True}
        return {"meta": meta, "stateless": {"versions": {API_VERSION: features}}}

    @routes.post(f"/{DEFAULT_ROOT}/turn", response_model_exclude_none=True)
    async def turn(request: MoveRequest) -> MoveResponse:
        """The shipped agent's turn in a position."""
        given = limits.turn_seconds if request.time_limit is None else request.time_limit
        seconds = min(given, limits.thinking_seconds)
        deadline = perf_counter() + seconds * _THINKING_SHARE - _MARGIN_SECONDS
        game = _position(request.board, limits)
        patience = None if request.time_limit is None else given * _WAITING_SHARE
        cells, value = await thinking.run(valued_turn, game, deadline, patience=patience)
        return MoveResponse(move=_move(game, cells, value), request_id=request.request_id)

    return routes


def _position(board: Board, limits: Limits) -> HexGame:
    stones = {(cell.q, cell.r): PIECES.index(cell.p) for cell in board.cells}
    try:
        if len(board.cells) > limits.stones:
            raise ValueError(f"{len(board.cells):,} cells, and the limit is {limits.stones:,}")
        if len(stones) < len(board.cells):
            raise ValueError("two pieces on one cell")
        left = STONES_PER_TURN if stones else 1
        return HexGame.from_position(stones, PIECES.index(board.to_move), left)
    except ValueError as error:
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"board: {error}") from None


def _move(game: HexGame, cells: list[Cell], value: float) -> Move:
    if len(cells) < game.stones_left:
        cells = [_filler(game, cells[0]), *cells]
    evaluation = PositionEvaluation(heuristic=0.0 - value if game.current_player else value)
    return Move(pieces=[Coord(q=q, r=r) for q, r in cells], evaluation=evaluation)


def _filler(game: HexGame, winning: Cell) -> Cell:
    """A move has two pieces even if one wins. Played first, an idle one suits every referee."""
    others = (cell for cell in game.candidate_moves() if cell != winning)
    return next(cell for cell in others if not game.would_win(*cell))
