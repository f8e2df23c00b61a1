"""The routes of `--runs`. A request gives an id from the listing, and never a path."""

from collections.abc import Callable
from datetime import UTC, datetime
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from agents.server.api.messages import GameRecord
from agents.server.api.run_files import Curve, Entry, Games, Kind, entries
from agents.server.errors import Refusal, logged
from agents.server.workers import JobError, Thinking

GAMES_PER_PAGE = 50


class Listed(BaseModel):
    id: str
    kind: Kind
    name: str
    live: bool = Field(description="Whether a trainer is running in it. Never true of a match.")
    updated: datetime = Field(description="When its metrics or games last changed.")


class Listing(BaseModel):
    enabled: bool = Field(description="Whether the server was started with `--runs`.")
    entries: list[Listed]


class Details(BaseModel):
    total_games: int = Field(description="A run's sample games, or all of a match's.")
    latest: dict[str, float] = Field(description="A run's metrics, each as last measured.")
    curves: dict[str, Curve] = Field(description="For each metric, `[iteration, value]` points.")
    report: str | None = Field(description="A match's result, as the arena prints it.")
    unfinished: bool = Field(description="Whether a match is being played, or was interrupted.")
    metrics_fault: str | None = Field(description="What is wrong with a run's file of metrics.")
    games_fault: str | None = Field(description="What hides a run's games past `total_games`.")


class NumberedGame(GameRecord):
    number: int = Field(1, description="From 1, as `--game` counts the games of its file.")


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
        found = await thinking.run(_listed, folder) if folder else []
        return Listing(enabled=bool(folder), entries=found)

    @routes.get("/{id}")
    async def read_run(id: str) -> Details:
        """A run's metrics so far, or a match's result."""
        return await read(_details, id)

    @routes.get("/{id}/games")
    async def read_run_games(id: str, start: Annotated[int, Query(ge=0)] = 0) -> list[NumberedGame]:
        """Up to 50 of its games, after the first `start`."""
        return await read(_page, id, start)

    return routes


def _listed(folder: Path) -> list[Listed]:
    return [
        Listed(
            id=entry.id,
            kind=entry.kind,
            name=entry.name,
            live=entry.is_live(),
            updated=datetime.fromtimestamp(entry.updated, UTC),
        )
        for entry in entries(folder)
    ]


def _details(folder: Path | None, entry_id: str) -> Details:
    entry = _entry(folder, entry_id)
    metrics, games = entry.metrics(), _games_of(entry)
    return Details(
        total_games=len(games.records),
        latest=metrics.latest,
        curves=metrics.curves,
        report=games.report,
        unfinished=games.is_unfinished,
        metrics_fault=metrics.fault,
        games_fault=games.fault,
    )


def _page(folder: Path | None, entry_id: str, start: int) -> list[NumberedGame]:
    records = _games_of(_entry(folder, entry_id)).records[start:][:GAMES_PER_PAGE]
    return [
        NumberedGame.of(record).model_copy(update={"number": number})
        for number, record in enumerate(records, start + 1)
    ]


def _games_of(entry: Entry) -> Games:
    """A match is one file, so a fault leaves nothing of it to show."""
    games = entry.games()
    if games.fault and entry.kind == "match":
        raise Refusal(HTTPStatus.CONFLICT, games.fault)
    return games


def _entry(folder: Path | None, entry_id: str) -> Entry:
    for entry in entries(folder) if folder else []:
        if entry.id == entry_id:
            return entry
    raise Refusal(HTTPStatus.NOT_FOUND, "there is no such run or match")
