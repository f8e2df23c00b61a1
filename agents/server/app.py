"""Puts the server together."""

import mimetypes
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import httpx2
from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from mcp.server.transport_security import TransportSecuritySettings
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from agents.server import games, htttx, runs, study
from agents.server.api_docs import add_api_docs
from agents.server.errors import Problem, refuse_failed, refuse_invalid
from agents.server.guard import CHECKED, Guard
from agents.server.limits import Limits
from agents.server.mcp_tools import mcp_server
from agents.server.services import Services
from agents.server.workers import JobError

STATIC = Path(__file__).with_name("static")
PAGE_PATHS = ("/", "/games/{id}")

# Windows takes these from its registry, where they may be wrong, and a browser then refuses a file.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def create_app(
    data: Path,
    models: Path | None = None,
    runs_folder: Path | None = None,
    limits: Limits | None = None,
    hosts: Collection[str] = (),
) -> FastAPI:
    """The server, with its journal in the folder `data`, which no other server may be using."""
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    services = Services(data, models, limits or Limits())
    mcp = mcp_server(lambda: _own_client(app))
    mcp_app = mcp.streamable_http_app(
        stateless_http=True,
        json_response=True,
        # The guard checks Host and Origin for every route.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        try:
            await services.tables.resume()
            async with mcp.session_manager.run():
                yield
        finally:
            await services.close()

    app = FastAPI(
        title="hexenv",
        version=version("hexenv"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        responses={
            "4XX": {"model": Problem, "description": "Refused"},
            "503": {"model": Problem, "description": "The journal or a worker process failed"},
        },
        exception_handlers={RequestValidationError: refuse_invalid, JobError: refuse_failed},
    )
    app.state.services = services
    app.add_middleware(Guard, limits=services.limits, hosts=hosts)
    for router in _routers(services, runs_folder):
        app.include_router(router)
    for path in PAGE_PATHS:
        app.get(path, include_in_schema=False)(_page)
    app.mount("/static", StaticFiles(directory=STATIC))
    app.router.routes.append(Route("/mcp", mcp_app, methods=["POST"]))
    add_api_docs(app)
    return app


def _routers(services: Services, runs_folder: Path | None) -> list[APIRouter]:
    shared = services.thinking, services.limits
    return [
        games.router,
        htttx.router(*shared),
        study.router(*shared),
        runs.router(services.thinking, runs_folder),
    ]


def _own_client(app: FastAPI) -> httpx2.AsyncClient:
    """For the MCP tools to call the routes. Their own request has passed the guard."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        await app({**scope, CHECKED: True}, receive, send)

    return httpx2.AsyncClient(transport=httpx2.ASGITransport(checked), base_url="http://localhost")


async def _page() -> FileResponse:
    return FileResponse(STATIC / "index.html")
