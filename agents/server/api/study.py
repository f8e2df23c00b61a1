"""The study routes. Each request brings its whole game, and the server keeps nothing."""

import asyncio
import io
import re
from collections.abc import AsyncIterable, AsyncIterator
from functools import cache
from http import HTTPStatus
from itertools import takewhile
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Request, Response

from agents.analysis import Analyst, Review, Turn
from agents.analysis.judge import Goal
from agents.analysis.review import Progress, begin_review
from agents.server.api.messages import EXPORT_ROUTE, ExportFormat, GameRecord, exported, suffix_of
from agents.server.api.study_messages import Outlook, Puzzle, PuzzleLevel, Reply, ReviewStep, Ruling
from agents.server.errors import Refusal, logged
from agents.server.limits import Limits
from agents.server.workers import JobError, Thinking
from hexenv import HexGame, Record
from hexenv.checks import Cell
from hexenv.puzzles import FEWEST_TURNS, MOST_TURNS, puzzle_moves
from hexenv.records.loading import read_stream
from hexenv.records.record import checked
from hexenv.records.site import NAME_KEYS

MOST_GAMES = 1_000  # in one import

_PUZZLE_LEVELS = range(FEWEST_TURNS, MOST_TURNS + 1)
_LONGEST_NAME = 30  # of a player, in a file's name

_ANY_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_Winners = Annotated[
    str | None, Query(description="The file's codes for a win by each player, such as `1,-1`.")
]

_Goal = Annotated[Goal, Query(description="To keep a forced win, or to leave the opponent none.")]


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
        """The last position: its value, the preferred cells, and any win, loss or defences."""
        return await thinking.run(_outlook, game[1])

    @routes.post("/defence")
    async def defend_position(game: Replayed) -> Reply:
        """The turn that holds out best against forced wins."""
        return await thinking.run(_reply, game[1])

    @routes.post("/try")
    async def judge_last_turn(game: Replayed, goal: _Goal = "win") -> Ruling:
        """Whether the game's last turn is right, as the answer to a puzzle."""
        return await thinking.run(_ruling, game[1], goal)

    @routes.get("/puzzles")
    async def list_puzzles() -> list[PuzzleLevel]:
        """The shipped puzzles by difficulty, the easiest first."""
        return await thinking.run(_puzzle_levels)

    @routes.get("/puzzles/{turns}/{number}")
    async def read_puzzle(turns: int, number: int) -> Puzzle:
        """A shipped puzzle. Those of each length are numbered from 1."""
        return await thinking.run(_puzzle, turns, number)

    @routes.post("/review", dependencies=[Depends(reviewing)])
    async def review_game(game: Replayed) -> AsyncIterable[ReviewStep]:
        """JSON Lines: one for each turn, as soon as it has been analysed."""
        try:
            async for step in _review_steps(game[0], thinking):
                yield step
        except JobError as error:  # The status has gone out, so the lines just stop.
            logged("a review was broken off", error)

    @routes.post("/export", **EXPORT_ROUTE)
    async def export_record(game: Replayed, format: ExportFormat = "htttx") -> Response:
        """The game as a record file. A large study takes a while, so it leaves the event loop."""
        try:
            record = await asyncio.to_thread(checked, game[0])
        except (TypeError, ValueError) as error:
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, str(error)) from None
        response = await asyncio.to_thread(exported, record, format)
        name = quote(f"{_file_stem(record)}.{suffix_of(format)}")
        response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{name}"
        return response

    return routes


def warm_up() -> None:
    """Compile or load what analysis runs."""
    Analyst(sims=2).defend(HexGame.triangle())


@cache
def _analyst() -> Analyst:
    """A worker has one job at a time."""
    return Analyst()


async def _review_steps(record: Record, thinking: Thinking) -> AsyncIterator[ReviewStep]:
    """Each turn is a job of its own, so that a review never holds a thinker for long."""
    review, progress = begin_review(record)
    for number in range(1, review.total_turns + 1):
        turn, progress = await thinking.run_in_turn(_advanced, progress)
        review.turns.append(turn)
        if number == review.total_turns:
            review = await thinking.run_in_turn(_concluded, progress, review)
        yield ReviewStep(
            turn=review.turns[-1],
            total_turns=review.total_turns,
            losing_turn=review.losing_turn.number if review.losing_turn else None,
            revised=review.losing_turn,
            summary=review.summary,
        )


def _advanced(progress: Progress) -> tuple[Turn, Progress]:
    return progress.advance(_analyst())


def _concluded(progress: Progress, review: Review) -> Review:
    return progress.concluded(review, _analyst())


def _file_stem(record: Record) -> str:
    """The players' names, without what a file system may mind."""
    names = (re.findall(r"\w+", str(record.metadata.get(key) or "")) for key in NAME_KEYS)
    first, second = ("-".join(words)[:_LONGEST_NAME] for words in names)
    return f"{first or 'X'}-vs-{second or 'O'}" if first or second else "study"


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
    return Outlook.of(game.current_player, _analyst().assess(game))


def _reply(game: HexGame) -> Reply:
    if game.is_over:
        raise Refusal(HTTPStatus.CONFLICT, "there is nothing to defend: the game is over")
    defence = _analyst().defend(game)
    win = defence.win
    return Reply(
        cells=defence.cells, escapes=defence.escapes, win_turns=win.turns, win_line=win.line
    )


def _ruling(game: HexGame, goal: Goal) -> Ruling:
    moves, owners = game.moves, game.stones
    if not moves or (owners[moves[-1]] == game.current_player and not game.is_over):
        detail = "the moves must end with the whole turn that is tried"
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, detail)
    tried = list(takewhile(lambda cell: owners[cell] == owners[moves[-1]], reversed(moves)))
    for _ in tried:
        game.undo()
    return Ruling.of(_analyst().judge(game, reversed(tried), goal))


def _shipped_puzzles(turns: int) -> list[list[Cell]]:
    """The test split stays unseen."""
    return puzzle_moves(turns, "train", None) if turns in _PUZZLE_LEVELS else []


def _puzzle_levels() -> list[PuzzleLevel]:
    return [PuzzleLevel(turns=n, count=len(_shipped_puzzles(n))) for n in _PUZZLE_LEVELS]


def _puzzle(turns: int, number: int) -> Puzzle:
    puzzles = _shipped_puzzles(turns)
    if not 1 <= number <= len(puzzles):
        raise Refusal(HTTPStatus.NOT_FOUND, f"there is no puzzle {number} of {turns} turns")
    game = HexGame.from_moves(puzzles[number - 1])
    return Puzzle(
        turns=turns,
        number=number,
        game=GameRecord.of(Record.from_game(game)),
        player=game.current_player,
        win_line=game.solve(max_turns=turns).line,
    )
