"""Puts the server together."""

import asyncio
import base64
import hashlib
import mimetypes
import re
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

import httpx2
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse, HTMLResponse
from fastapi.staticfiles import StaticFiles
from mcp.server.transport_security import TransportSecuritySettings
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from agents.server.api import games, htttx, runs, study
from agents.server.api.guard import CHECKED, CONTENT_POLICY, Guard
from agents.server.errors import Problem, refuse_failed, refuse_invalid
from agents.server.limits import Limits
from agents.server.mcp.tools import mcp_server
from agents.server.tables.bots import Bots
from agents.server.tables.journal import Journal
from agents.server.tables.tables import Tables
from agents.server.workers import JobError, Thinking

STATIC = Path(__file__).with_name("static")
PAGE_PATHS = ("/", "/games/{id}")
PRELOADING = "agents.server.preloading"  # By name, since only the workers import it.

# Windows takes these from its registry, where they may be wrong, and a browser then refuses a file.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

_DOCS_FILES = "/docs/files"


def create_app(
    data: Path,
    models: Path | None,
    runs_folder: Path | None,
    limits: Limits,
    hosts: Collection[str],
) -> FastAPI:
    """The server, with its journal in the folder `data`, which no other server may be using."""
    journal, thinking = Journal(data), Thinking(limits, PRELOADING)
    bots = Bots(models, limits.turn_seconds)
    tables = Tables(journal, bots, thinking, limits)
    mcp = mcp_server(lambda: _own_client(app))
    mcp_app = mcp.streamable_http_app(
        stateless_http=True,
        json_response=True,
        # The guard checks Host and Origin for every route.
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        load = asyncio.create_task(thinking.watch_load())
        try:
            await tables.resume()
            async with mcp.session_manager.run():
                yield
        finally:
            load.cancel()
            await tables.close()
            thinking.close()
            journal.close()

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
    app.state.tables, app.state.bots, app.state.thinking = tables, bots, thinking
    app.add_middleware(Guard, limits=limits, hosts=hosts)
    app.include_router(games.router)
    app.include_router(htttx.router(thinking, limits))
    app.include_router(study.router(thinking, limits))
    app.include_router(runs.router(thinking, runs_folder))
    app.router.routes.append(Route("/mcp", mcp_app, methods=["POST"]))
    _add_page(app)
    _add_api_docs(app)
    return app


def _own_client(app: FastAPI) -> httpx2.AsyncClient:
    """For the MCP tools to call the routes. Their own request has passed the guard."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        await app({**scope, CHECKED: True}, receive, send)

    return httpx2.AsyncClient(transport=httpx2.ASGITransport(checked), base_url="http://localhost")


def _add_page(app: FastAPI) -> None:
    async def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    for path in PAGE_PATHS:
        app.get(path, include_in_schema=False)(page)
    app.mount("/static", StaticFiles(directory=STATIC))


def _add_api_docs(app: FastAPI) -> None:
    """Swagger UI at /docs, from files on this machine."""
    page = get_swagger_ui_html(
        openapi_url="/openapi.json",
        title="hexenv API",
        swagger_js_url=f"{_DOCS_FILES}/swagger-ui-bundle.js",
        swagger_css_url=f"{_DOCS_FILES}/swagger-ui.css",
        swagger_favicon_url=f"{_DOCS_FILES}/favicon.png",
        swagger_ui_parameters={"validatorUrl": None},
    ).body
    scripts = " ".join(map(_permit, re.findall(rb"<script>(.*?)</script>", page, re.DOTALL)))
    policy = f"{CONTENT_POLICY}; script-src 'self' {scripts}; style-src 'self' 'unsafe-inline'"

    @app.get("/docs", include_in_schema=False)
    async def docs() -> HTMLResponse:
        return HTMLResponse(page, headers={"Content-Security-Policy": policy})

    app.mount(_DOCS_FILES, StaticFiles(packages=[("fastapi_offline", "static")]))


def _permit(script: bytes) -> str:
    """What lets exactly this inline script run."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}'"
