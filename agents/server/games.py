"""The routes of the tables."""

import secrets
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager
from http import HTTPStatus
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.sse import EventSourceResponse

from agents.server.errors import Refusal
from agents.server.messages import BotOnOffer, Claim, Game, NewGame, Stone, Token
from agents.server.services import Services
from agents.server.tables import Table
from hexenv.records.saving import WRITERS
from hexenv.render import printable

_TOKEN_BYTES = 24
_MEDIA_TYPES = {"htttx": "text/plain", "jsonl": "application/jsonl"}

router = APIRouter(prefix="/api", tags=["tables"])
_bearer = HTTPBearer(auto_error=False, description="The token of a seat.")


async def _services(request: Request) -> Services:
    return request.app.state.services


Server = Annotated[Services, Depends(_services)]


async def _table(server: Server, game_id: Annotated[str, Path(alias="id")]) -> Table:
    return await server.tables.find(game_id)


async def _token(
    given: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)],
) -> str | None:
    return given.credentials if given else None


AtTable = Annotated[Table, Depends(_table)]
GivenToken = Annotated[str | None, Depends(_token)]


async def _seat(table: AtTable, token: GivenToken) -> int:
    return table.state.seat_of(token)


async def _listening(server: Server) -> AsyncIterator[None]:
    async with _listener(server):
        yield


@asynccontextmanager
async def _listener(server: Services) -> AsyncIterator[None]:
    if server.listeners.locked():
        detail = f"the server has its limit of {server.limits.listeners:,} listeners"
        raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, detail)
    async with server.listeners:
        yield


OwnSeat = Annotated[int, Depends(_seat)]


@router.get("/bots")
async def list_bots(server: Server) -> list[BotOnOffer]:
    """The opponents on offer."""
    return [BotOnOffer.model_validate(bot, from_attributes=True) for bot in server.bots.listing()]


@router.post("/games")
async def create_game(server: Server, new: NewGame) -> Game:
    """A new table. Its human seats are open until they are claimed."""
    return Game.of(await server.tables.create(new.seats, new.moves))


@router.get("/games/{id}")
async def read_game(
    server: Server,
    table: AtTable,
    after: Annotated[
        int | None, Query(description="If this is the table's version, wait a while for the next.")
    ] = None,
) -> Game:
    """A table's public state."""
    if after == table.state.version and not server.tables.is_closing:
        async with _listener(server):
            await table.wait(server.limits.wait_seconds)
    return Game.of(table.state)


@router.get(
    "/games/{id}/events", response_class=EventSourceResponse, dependencies=[Depends(_listening)]
)
async def follow_game(server: Server, table: AtTable) -> AsyncIterable[Game]:
    """Server-sent events: the public state now, and after each change."""
    version = None
    while not server.tables.is_closing:
        if version == table.state.version:
            await table.wait(server.limits.wait_seconds)
        else:
            version = table.state.version
            yield Game.of(table.state)


@router.post("/games/{id}/seats/{n}")
async def claim_seat(
    server: Server,
    table: AtTable,
    token: GivenToken,
    n: Annotated[int, Path(ge=0, le=1)],
    claim: Claim | None = None,
) -> Token:
    """Claim an open seat. With a seat's token, reclaim it: the answer is that token."""
    if token is not None and not table.state.seats[n].is_open:
        if table.state.seat_of(token) != n:
            raise Refusal(HTTPStatus.FORBIDDEN, f"that is not the token of seat {n}")
        return Token(token=token)
    fresh = secrets.token_urlsafe(_TOKEN_BYTES)
    name = printable(claim.name or "").strip() if claim else ""
    await server.tables.change(table, lambda state: state.claimed(n, fresh, name or None))
    return Token(token=fresh)


@router.post("/games/{id}/moves")
async def place_stone(server: Server, table: AtTable, seat: OwnSeat, stone: Stone) -> Game:
    """Place one stone. The answer comes once it is on disk."""
    cell = stone.q, stone.r
    return Game.of(await server.tables.change(table, lambda state: state.placed(seat, cell)))


@router.post("/games/{id}/resign")
async def resign(server: Server, table: AtTable, seat: OwnSeat) -> Game:
    """Give up, on either player's turn."""
    return Game.of(await server.tables.change(table, lambda state: state.resigned_by(seat)))


@router.post("/games/{id}/takeback")
async def take_back(server: Server, table: AtTable, seat: OwnSeat) -> Game:
    """Against a bot, take back your latest turn, whole or begun, and any reply to it."""
    return Game.of(await server.tables.change(table, lambda state: state.taken_back(seat)))


@router.get(
    "/games/{id}/export",
    response_class=Response,
    responses={HTTPStatus.OK.value: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}},
)
async def export_game(table: AtTable, format: Literal["htttx", "jsonl"] = "htttx") -> Response:
    """The game as a record file."""
    try:
        text = WRITERS[format].encode(table.state.record())
    except ValueError as error:
        raise Refusal(HTTPStatus.CONFLICT, str(error)) from None
    headers = {"Content-Disposition": f'attachment; filename="{table.state.id}.{format}"'}
    return Response(text, media_type=_MEDIA_TYPES[format], headers=headers)
