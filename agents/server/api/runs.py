"""The routes of `--runs`. A request gives an id from the listing, and never a path."""

from collections.abc import Callable
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from agents.server.api.messages import GameRecord
from agents.server.api.run_files import Contents, Curve, Kind, entries
from agents.server.errors import Refusal, logged
from agents.server.workers import JobError, Thinking
from hexenv.render import printable

GAMES_PER_PAGE = 50


class Listed(BaseModel):
    id: str
    kind: Kind
    name: str


class Listing(BaseModel):
    enabled: bool = Field(description="Whether the server was started with `--runs`.")
    entries: list[Listed]


class Details(BaseModel):
    total_games: int = Field(description="A run's sample games, or all of a match's.")
    latest: dict[str, float] = Field(description="A run's metrics, each as last measured.")
    curves: dict[str, Curve] = Field(description="For each metric, `[iteration, value]` points.")
    report: str | None = Field(description="A match's result, as the arena prints it.")


def router(thinking: Thinking, folder: Path | None) -> APIRouter:
    routes = APIRouter(prefix="/api/runs", tags=["runs"])

    async def read(job: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return await thinking.run(job, folder, *arguments)
        except JobError as error:
            detail = logged("that run or match cannot be read", error)
            raise Refusal(HTTPStatus.CONFLICT, detail) from None

    @routes.get("")
    async def list_runs() -> Listing:
        """The training runs and the saved arena matches, newest first."""
        found = await thinking.run(entries, folder) if folder else []
        return Listing(enabled=bool(folder), entries=[Listed(**vars(entry)) for entry in found])

    @routes.get("/{id}")
    async def read_run(id: str) -> Details:
        """A run's metrics so far, or a match's result."""
        return await read(_details, id)

    @routes.get("/{id}/games")
    async def read_run_games(id: str, start: Annotated[int, Query(ge=0)] = 0) -> list[GameRecord]:
        """Up to 50 of its games, after the first `start`."""
        return await read(_games, id, start)

    return routes


def _details(folder: Path | None, entry_id: str) -> Details:
    contents = _contents(folder, entry_id)
    return Details(
        total_games=len(contents.games),
        latest=contents.latest,
        curves=contents.curves,
        report=contents.report and "\n".join(map(printable, contents.report.splitlines())),
    )


def _games(folder: Path | None, entry_id: str, start: int) -> list[GameRecord]:
    games = _contents(folder, entry_id).games
    return [GameRecord.of(game) for game in games[start:][:GAMES_PER_PAGE]]


def _contents(folder: Path | None, entry_id: str) -> Contents:
    for entry in entries(folder) if folder else []:
        if entry.id == entry_id:
            return entry.contents()
    raise Refusal(HTTPStatus.NOT_FOUND, "there is no such run or match")
