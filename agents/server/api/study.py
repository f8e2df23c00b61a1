"""The study routes. Each request brings its whole game, and the server keeps nothing."""

import asyncio
import io
from collections.abc import AsyncIterable, AsyncIterator
from functools import cache
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from agents.analysis import Analyst, Turn
from agents.analysis.review import Progress, begin_review
from agents.server.api.messages import (
    EXPORT_ROUTE,
    ExportFormat,
    GameRecord,
    Outlook,
    Reply,
    ReviewStep,
    exported,
)
from agents.server.errors import Refusal, logged
from agents.server.limits import Limits
from agents.server.workers import JobError, Thinking
from hexenv import HexGame, Record
from hexenv.records.loading import read_stream
from hexenv.records.record import checked

MOST_GAMES = 1_000  # in one import

_ANY_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_Winners = Annotated[
    str | None, Query(description="The file's codes for a win by each player, such as `1,-1`.")
]


def router(thinking: Thinking, limits: Limits) -> APIRouter:
    routes = APIRouter(prefix="/api/study", tags=["study"])
    reviews = asyncio.Semaphore(limits.thinkers)

    async def replayed(game: GameRecord) -> tuple[Record, HexGame]:
        return game.replayed(limits.stones)

    async def reviewing() -> AsyncIterator[None]:
        if reviews.locked():
            detail = f"the server has its limit of {limits.thinkers} reviews under way: try again"
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, detail)
        async with reviews:
            yield

    Replayed = Annotated[tuple[Record, HexGame], Depends(replayed)]

    @routes.post("/import", openapi_extra={"requestBody": {"required": True, "content": _ANY_FILE}})
    async def import_games(request: Request, winners: _Winners = None) -> list[GameRecord]:
        """The games in the body, which is the content of a file in any record format."""
        codes = None if winners is None else winners.split(",")
        return await thinking.run(_imported, await request.body(), codes, limits.stones)

    @routes.post("/position")
    async def assess_position(game: Replayed) -> Outlook:
        """The value, the preferred cells and any forced win in the game's last position."""
        return await thinking.run(_outlook, game[1])

    @routes.post("/defence")
    async def defend_position(game: Replayed) -> Reply:
        """The turn that holds out best against forced wins. It is the opponent in a puzzle."""
        return await thinking.run(_reply, game[1])

    @routes.post("/review", dependencies=[Depends(reviewing)])
    async def review_game(game: Replayed) -> AsyncIterable[ReviewStep]:
        """JSON Lines: one for each turn, as soon as it has been analysed."""
        review, progress = begin_review(game[0])
        for _ in range(review.total_turns):
            try:
                turn, progress = await thinking.run_in_turn(_advanced, progress)
            except JobError as error:  # The status has gone out, so the lines just stop.
                logged("a review was broken off", error)
                return
            review.turns.append(turn)
            losing = review.losing_turn.number if review.losing_turn else None
            yield ReviewStep(turn=turn, total_turns=review.total_turns, losing_turn=losing)

    @routes.post("/export", **EXPORT_ROUTE)
    async def export_record(game: Replayed, format: ExportFormat = "htttx") -> Response:
        """The game as a record file. A large study takes a while, so it leaves the event loop."""
        try:
            record = await asyncio.to_thread(checked, game[0])
        except (TypeError, ValueError) as error:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None
        return await asyncio.to_thread(exported, record, format)

    return routes


def warm_up() -> None:
    """Compile or load what analysis runs."""
    Analyst(sims=2).defend(HexGame.triangle())


@cache
def _analyst() -> Analyst:
    """A worker has one job at a time."""
    return Analyst()


def _advanced(progress: Progress) -> tuple[Turn, Progress]:
    return progress.advance(_analyst())


def _imported(content: bytes, winners: list[str] | None, most_stones: int) -> list[GameRecord]:
    games: list[GameRecord] = []
    try:
        records = read_stream(io.BufferedReader(io.BytesIO(content)), winners)
        for number, record in enumerate(records, 1):
            if number > MOST_GAMES:
                raise ValueError(f"the file is over this server's limit of {MOST_GAMES:,} games")
            games.append(GameRecord.of(record))
            if games[-1].total_stones > most_stones:
                limit = f"this server's limit of {most_stones:,} stones"
                raise ValueError(f"game {number} is over {limit}")
        if not games:
            raise ValueError("there is no game in it")
    except ValueError as error:
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None
    return games


def _outlook(game: HexGame) -> Outlook:
    return Outlook.model_validate(_analyst().assess(game).to_dict())


def _reply(game: HexGame) -> Reply:
    if game.is_over:
        raise Refusal(HTTPStatus.CONFLICT, "there is nothing to defend: the game is over")
    defence = _analyst().defend(game)
    win = defence.win
    return Reply(
        cells=defence.cells, escapes=defence.escapes, win_turns=win.turns, win_line=win.line
    )
