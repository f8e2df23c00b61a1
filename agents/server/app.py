"""Puts the server together."""

from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from agents.server import games
from agents.server.errors import Problem, refuse_invalid
from agents.server.guard import Guard
from agents.server.limits import Limits
from agents.server.services import Services

STATIC = Path(__file__).with_name("static")
PAGE_PATHS = ("/", "/games/{id}")


def create_app(
    data: Path,
    models: Path | None = None,
    runs: Path | None = None,
    limits: Limits | None = None,
    hosts: Collection[str] = (),
) -> FastAPI:
    """The server, with its journal in the folder `data`, which no other server may be using."""
    services = Services(data, models, limits or Limits())

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        try:
            await services.tables.resume()
            yield
        finally:
            await services.close()

    app = FastAPI(
        title="hexenv",
        version=version("hexenv"),
        lifespan=lifespan,
        docs_url=None,
        redoc_url=None,
        max_body_size=services.limits.body_bytes,
        responses={"4XX": {"model": Problem, "description": "Refused"}},
        exception_handlers={RequestValidationError: refuse_invalid},
    )
    app.state.services = services
    app.add_middleware(Guard, limits=services.limits, hosts=hosts)
    for router in _routers(services, runs):
        app.include_router(router)
    for path in PAGE_PATHS:
        app.get(path, include_in_schema=False)(_page)
    app.mount("/static", StaticFiles(directory=STATIC, check_dir=False))
    return app


def _routers(services: Services, runs_folder: Path | None) -> list[APIRouter]:
    # study.py and runs.py join this list. Each has one function that gives its APIRouter, with
    # whole paths (/api/...), runs slow work by `await thinking.run(job, *arguments)`, and refuses
    # by `raise Refusal(status, detail)`:
    #     study.router(services.thinking, services.limits)
    #     runs.router(services.thinking, services.limits, runs_folder)  # None without --runs
    # The files of static/ are under /static/. For tests, see tests/agents/server/serving.py.
    return [games.router]


async def _page() -> FileResponse:
    return FileResponse(STATIC / "index.html")
