"""JSON over HTTP with a deadline, on the standard library alone."""

import json
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import suppress
from functools import cache
from http import HTTPStatus
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import urlsplit
from urllib.request import HTTPRedirectHandler, OpenerDirector, Request, build_opener

from hexenv.checks import quote
from hexenv.render import shortened

SCHEMES = ("http://", "https://")
_LARGEST_ANSWER = 4 << 20
_CHUNK = 1 << 16
_LONGEST_CAUSE = 200


class StatusError(ConnectionError):
    """The server answered, but not with success."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status

    def __reduce__(self) -> tuple[Any, ...]:
        return StatusError, (str(self), self.status)


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would turn a POST into a GET, and take its token elsewhere."""

    def redirect_request(self, *_: Any) -> None:
        return None


def check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        is_sound = url.lower().startswith(SCHEMES) and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_sound = False
    if is_sound and "@" in parts.netloc:
        raise ValueError("a URL with a user name or a password in it is not supported")
    if not (is_sound and url.isascii() and url.isprintable() and " " not in url):
        raise ValueError(f"{quote(url)} is not a URL such as http://127.0.0.1:8770")


def ask(
    url: str, seconds: float, body: Any = None, headers: Mapping[str, str] | None = None
) -> Any:
    """The JSON that `url` answers to a GET, or to a POST of `body`, within `seconds` in all.

    Raises:
        TimeoutError, ConnectionError: No answer, or one with an error status.
        ValueError: The answer is not JSON.
    """
    request = Request(url, headers={"User-Agent": "hexenv", **(headers or {})})
    if body is not None:
        request.data = json.dumps(body).encode()
        request.add_header("Content-Type", "application/json")
    status, data = _exchange(request, seconds)
    if not HTTPStatus.OK <= status < HTTPStatus.MULTIPLE_CHOICES:
        raise StatusError(f"{url} answered with status {status}{_cause(data)}", status)
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise ValueError(f"{url} did not answer in JSON: {quote(data)}") from None


def _exchange(request: Request, seconds: float) -> tuple[int, bytes]:
    """On a thread, because a socket's timeout starts anew with every byte that arrives."""
    answer: Future[tuple[int, bytes]] = Future()

    def work() -> None:
        try:
            answer.set_result(_receive(request, seconds))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    try:
        return answer.result(seconds)
    except (OSError, HTTPException) as error:
        cause = error.reason if isinstance(error, URLError) else error
        if isinstance(cause, TimeoutError):
            raise TimeoutError(f"{request.full_url} did not answer in {seconds:g} s") from None
        reason = shortened(getattr(cause, "strerror", None) or repr(cause), _LONGEST_CAUSE)
        raise ConnectionError(f"no answer from {request.full_url}: {reason}") from None


def _receive(request: Request, seconds: float) -> tuple[int, bytes]:
    deadline, data = time.monotonic() + seconds, bytearray()
    try:
        response = _opener().open(request, timeout=seconds)
    except HTTPError as error:
        response = error
    with response:
        while chunk := response.read1(_CHUNK):
            data += chunk
            if len(data) > _LARGEST_ANSWER:
                raise ValueError(f"{request.full_url} answered with over {_LARGEST_ANSWER:,} bytes")
            if time.monotonic() > deadline:
                raise TimeoutError
        return response.status, bytes(data)


@cache
def _opener() -> OpenerDirector:
    return build_opener(_NoRedirects)


def _cause(data: bytes) -> str:
    text = data.decode(errors="replace")
    with suppress(ValueError, RecursionError, TypeError, KeyError):
        text = str(json.loads(text)["detail"])
    return f": {shortened(text[: 2 * _LONGEST_CAUSE], _LONGEST_CAUSE)}" if text.strip() else ""
