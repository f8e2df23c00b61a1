"""A game as a record file, for the routes that export one."""

from http import HTTPStatus
from typing import Any, Literal

from fastapi import Response

from agents.server.errors import Refusal
from hexenv import Record
from hexenv.records.saving import WRITERS

Format = Literal["htttx", "jsonl"]

_MEDIA_TYPES = {"htttx": "text/plain", "jsonl": "application/jsonl"}
ROUTE: dict[str, Any] = {
    "response_class": Response,
    "responses": {HTTPStatus.OK.value: {"content": {kind: {} for kind in _MEDIA_TYPES.values()}}},
}


def answer(record: Record, format: Format) -> Response:
    try:
        return Response(WRITERS[format].encode(record), media_type=_MEDIA_TYPES[format])
    except ValueError as error:
        raise Refusal(HTTPStatus.CONFLICT, str(error)) from None
