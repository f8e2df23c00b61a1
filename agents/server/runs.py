"""The routes of `--runs`. A request gives an id from the listing, and never a path."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from agents.server.errors import Refusal
from agents.server.run_files import Curve, Entry, Kind, entries
from agents.server.study_messages import GameRecord
from agents.server.thinking import Thinking
from hexenv.render import printable

GAMES_PER_PAGE = 50

_log = logging.getLogger(__name__)


class Listed(BaseModel):
    id: str
    kind: Kind
    name: str
    updated: float = Field(description="When its file last changed, in seconds since 1970.")


class Listing(BaseModel):
    enabled: bool = Field(description="Whether the server was started with `--runs`.")
    entries: list[Listed]


class Details(Listed):
    total_games: int = Field(description="A run's sample games, or all of a match's.")
    latest: dict[str, float] = Field(description="A run's metrics, each as last measured.")
    curves: dict[str, Curve] = Field(description="For each metric, `[iteration, value]` points.")
    report: str | None = Field(description="A match's result, as the arena prints it.")


def router(thinking: Thinking, folder: Path | None) -> APIRouter:
    routes = APIRouter(prefix="/api/runs", tags=["runs"])

    @routes.get("")
    async def list_runs() -> Listing:
        """The training runs and the saved arena matches, newest first."""
        found = await thinking.run(entries, folder) if folder else []
        return Listing(enabled=bool(folder), entries=[Listed(**vars(entry)) for entry in found])

    @routes.get("/{id}")
    async def read_run(id: str) -> Details:
        """A run's metrics so far, or a match's result."""
        return await thinking.run(_details, folder, id)

    @routes.get("/{id}/games")
    async def read_run_games(id: str, start: Annotated[int, Query(ge=0)] = 0) -> list[GameRecord]:
        """Up to 50 of its games, after the first `start`."""
        return await thinking.run(_games, folder, id, start)

    return routes


def _details(folder: Path | None, entry_id: str) -> Details:
    with _reading(folder, entry_id) as entry:
        contents = entry.contents()
        report = contents.report and "\n".join(map(printable, contents.report.splitlines()))
        return Details(
            **vars(entry),
            total_games=len(contents.games),
            latest=contents.latest,
            curves=contents.curves,
            report=report,
        )


def _games(folder: Path | None, entry_id: str, start: int) -> list[GameRecord]:
    with _reading(folder, entry_id) as entry:
        return [GameRecord.of(game) for game in entry.contents().games[start:][:GAMES_PER_PAGE]]


@contextmanager
def _reading(folder: Path | None, entry_id: str) -> Iterator[Entry]:
    """The cause of a fault names paths, so only the log has it."""
    listed = {entry.id: entry for entry in entries(folder)} if folder else {}
    if entry_id not in listed:
        raise Refusal(HTTPStatus.NOT_FOUND, "there is no such run or match")
    entry = listed[entry_id]
    try:
        yield entry
    except Exception as error:
        _log.error("%s cannot be read: %s", entry.name, error)
        detail = f"{entry.name} cannot be read: the server's log says why"
        raise Refusal(HTTPStatus.CONFLICT, detail) from None
