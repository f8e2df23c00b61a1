"""The routes of the tables."""

import secrets
from collections.abc import AsyncIterator, Callable
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from agents.server.api.messages import (
    EXPORT_ROUTE,
    BotOnOffer,
    Change,
    Claim,
    ExportFormat,
    Game,
    NewGame,
    Offer,
    Stone,
    Token,
    exported,
    public_json,
    suffix_of,
)
from agents.server.errors import Refusal
from agents.server.tables.clock import Clock
from agents.server.tables.state import State
from agents.server.tables.table import Table
from agents.server.tables.tables import Tables
from hexenv.render import printable

_TOKEN_BYTES = 24
_EVENTS_TYPE = "text/event-stream"
_STILL_HERE = ":\n\n"  # An event stream's comment, which tells a quiet one from a stalled one.
_STILL_HERE_SECONDS = 5.0
_GAMES_AT_ONCE = 50

router = APIRouter(prefix="/api", tags=["tables"])

# Each FastAPI dependency costs about as much as the stone itself, so the routes have few.
_bearer = HTTPBearer(auto_error=False, description="The token of a seat.")
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


@router.get("/bots")
async def list_bots(request: Request) -> list[BotOnOffer]:
    """The opponents on offer."""
    listing = request.app.state.bots.listing()
    return [BotOnOffer.model_validate(bot, from_attributes=True) for bot in listing]


@router.post("/games", response_model=Game)
async def create_game(request: Request, new: NewGame) -> Response:
    """A new table. Its human seats are open until they are claimed."""
    start = len(new.moves) if new.start is None else new.start
    clock = Clock.full(**new.clock.model_dump()) if new.clock else None
    return _answer(await _tables(request).create(new.seats, new.moves, start, clock))


@router.get("/games")
async def read_games(
    request: Request, id: Annotated[list[str], Query(max_length=_GAMES_AT_ONCE)]
) -> list[Game]:
    """The states of these tables, without any that cannot be found. This is not watching them."""
    games = []
    for game_id in id:
        try:
            games.append(Game.of(await _tables(request).read(game_id)))
        except Refusal as refusal:
            if refusal.status_code == HTTPStatus.SERVICE_UNAVAILABLE:
                raise
    return games


@router.get("/games/{id}", response_model=Game)
async def read_game(
    request: Request,
    id: str,
    after: Annotated[
        int | None, Query(description="If this is the table's version, wait a while for the next.")
    ] = None,
) -> Response:
    """A table's public state."""
    tables = _tables(request)
    table = await tables.find(id)
    if after == table.state.version:
        with tables.listener(table):
            await tables.wait(table)
        table.note_request()
    return _answer(table.state)


async def _followed(request: Request, id: str) -> AsyncIterator[Table]:
    tables = _tables(request)
    table = await tables.find(id)
    with tables.listener(table):
        try:
            yield table
        finally:
            table.forget_requests()  # Whoever follows the events has no need to poll, and has left.


@router.get(
    "/games/{id}/events",
    response_class=Response,
    responses={HTTPStatus.OK.value: {"content": {_EVENTS_TYPE: {}}}},
)
async def follow_game(request: Request, table: Annotated[Table, Depends(_followed)]) -> Response:
    """Server-sent events: the public state now, and after each change."""
    events = _events(_tables(request), table)
    return StreamingResponse(events, media_type=_EVENTS_TYPE, headers={"X-Accel-Buffering": "no"})


@router.post("/games/{id}/seats/{n}")
async def claim_seat(
    request: Request,
    id: str,
    n: Annotated[int, Path(ge=0, le=1)],
    bearer: Bearer,
    claim: Claim | None = None,
) -> Token:
    """Claim an open seat. With a seat's token, reclaim it: the answer is that token."""
    tables = _tables(request)
    table = await tables.find(id)
    if bearer and not table.state.seats[n].is_open:
        if table.state.seat_of(bearer.credentials) != n:
            raise Refusal(HTTPStatus.FORBIDDEN, f"that is not the token of seat {n}")
        return Token(token=bearer.credentials)
    claim = claim or Claim.model_validate({})
    token = claim.token or secrets.token_urlsafe(_TOKEN_BYTES)
    name = printable(claim.name or "").strip()
    await tables.change(table, lambda state: state.claimed(n, token, name or None))
    return Token(token=token)


@router.post("/games/{id}/moves", response_model=Game)
async def place_stone(request: Request, id: str, bearer: Bearer, stone: Stone) -> Response:
    """Place one stone. The answer comes once it is on disk."""
    cell = stone.q, stone.r
    return await _act(request, id, bearer, stone, State.placed, cell)


@router.post("/games/{id}/resign", response_model=Game)
async def resign(
    request: Request, id: str, bearer: Bearer, change: Change | None = None
) -> Response:
    """Give up, on either player's turn."""
    return await _act(request, id, bearer, change, State.resigned_by)


@router.post("/games/{id}/takeback", response_model=Game)
async def take_back(
    request: Request, id: str, bearer: Bearer, change: Change | None = None
) -> Response:
    """Against a bot, take back your latest turn, whole or begun, and any reply to it."""
    return await _act(request, id, bearer, change, State.taken_back)


@router.post("/games/{id}/draw", response_model=Game)
async def answer_draw(
    request: Request, id: str, bearer: Bearer, offer: Offer | None = None
) -> Response:
    """Offer, accept, decline or withdraw a draw between two people."""
    return await _act(request, id, bearer, offer, State.draw_answered, not offer or offer.agree)


@router.post("/games/{id}/rematch", response_model=Game)
async def answer_rematch(
    request: Request, id: str, bearer: Bearer, offer: Offer | None = None
) -> Response:
    """The same for a rematch. In it the seats are exchanged, and each keeps their token."""
    return await _act(request, id, bearer, offer, State.rematch_answered, not offer or offer.agree)


@router.post("/games/{id}/stop", response_model=Game)
async def stop_game(request: Request, id: str) -> Response:
    """End a game between bots, with no winner."""
    tables = _tables(request)
    return _answer(await tables.change(await tables.find(id), State.stopped))


@router.get("/games/{id}/export", **EXPORT_ROUTE)
async def export_game(request: Request, id: str, format: ExportFormat = "htttx") -> Response:
    """The game as a record file."""
    state = (await _tables(request).find(id)).state
    answer = exported(state.record(), format)
    name = f"{state.id}.{suffix_of(format)}"
    answer.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    return answer


def _tables(request: Request) -> Tables:
    return request.app.state.tables


def _answer(state: State) -> Response:
    return Response(public_json(state), media_type="application/json")


async def _act(
    request: Request,
    game_id: str,
    bearer: Bearer,
    change: Change | None,
    rule: Callable[..., State],
    *details: object,
) -> Response:
    """Change a table by `rule(state, seat, *details)`, for the seat that the token holds."""
    tables = _tables(request)
    table = await tables.find(game_id)
    seat = table.state.seat_of(bearer.credentials if bearer else None)

    def changed(state: State) -> State:
        return rule(state.unchanged_since(change.version if change else None), seat, *details)

    return _answer(await tables.change(table, changed))


async def _events(tables: Tables, table: Table) -> AsyncIterator[str]:
    sent = None
    while not tables.is_closing:
        state = table.state
        yield _STILL_HERE if state is sent else f"data: {public_json(state)}\n\n"
        sent = state
        if table.state is sent:
            await tables.wait(table, _STILL_HERE_SECONDS)
