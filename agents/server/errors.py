"""Refusals. Every error is answered with `{"detail": "the cause"}`."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from hexenv.render import shortened

_LONGEST_DETAIL = 400
_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "1"},
}

_log = logging.getLogger(__name__)


class Problem(BaseModel):
    """Why a request was refused."""

    detail: str


class Refusal(HTTPException):
    """Raise it anywhere under a route to answer with `status`."""

    def __init__(self, status: HTTPStatus, detail: str) -> None:
        super().__init__(status, shortened(detail, _LONGEST_DETAIL), _HEADERS.get(status))

    def __reduce__(self) -> tuple[Any, ...]:
        return Refusal, (self.status_code, self.detail)

    def response(self) -> JSONResponse:
        return JSONResponse({"detail": self.detail}, self.status_code, self.headers)


def logged(what: str, error: Exception) -> str:
    """Log a failure, and give what a request may hear of it. The cause may name paths."""
    _log.error("%s: %s", what, error)
    return f"{what}: the server's log says why"


async def refuse_failed(request: Request, error: Exception) -> JSONResponse:
    detail = logged(f"the work for {request.url.path} failed", error)
    return Refusal(HTTPStatus.SERVICE_UNAVAILABLE, detail).response()


async def refuse_invalid(_: Request, error: Exception) -> JSONResponse:
    """Name the first fault. FastAPI's own answer echoes the input, which JSON may not hold."""
    assert isinstance(error, RequestValidationError)
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    return Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, f"{place}: {fault['msg']}").response()
