"""The HTTP client: JSON with a deadline, and downloads.

httpx2 is imported on first use, to keep `import hexenv` quick.
"""

import json
import re
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from hexenv.checks import quote
from hexenv.render import shortened

if TYPE_CHECKING:
    from ssl import SSLContext

    from httpx2 import Response

SCHEMES = ("http://", "https://")
_HEADERS = {"User-Agent": "hexenv", "Accept-Encoding": "identity"}  # Limits count bytes as sent.
_LARGEST_ANSWER = 4 << 20
_LONGEST_CAUSE = 200
_MOST_REDIRECTS = 10
_PATIENCE = 30  # seconds without a byte of a download
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.1, 1.0  # the least wait before a busy server is asked again
_ERROR_NUMBER = re.compile(r"^\[\w+ -?\d+\] ")


class StatusError(ConnectionError):
    """The server answered, but not with success. `retry_after` is that header, in seconds."""

    def __init__(self, message: str, status: int, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after

    @property
    def is_busy(self) -> bool:
        is_back_soon = (
            self.status == HTTPStatus.SERVICE_UNAVAILABLE and self.retry_after is not None
        )
        return self.status == HTTPStatus.TOO_MANY_REQUESTS or is_back_soon

    def __reduce__(self) -> tuple[Any, ...]:
        return StatusError, (str(self), self.status, self.retry_after)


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

    No redirect is followed: it would turn a POST into a GET, and take its token elsewhere.

    Raises:
        TimeoutError, ConnectionError: No answer, or one with an error status.
        ValueError: The answer is not JSON.
    """
    try:
        response, data = _exchange(url, seconds, body, headers or {})
    except TimeoutError:
        raise TimeoutError(f"{url} did not answer in {seconds:g} s") from None
    except OSError as error:
        raise ConnectionError(f"no answer from {url}: {error}") from None
    if not response.is_success:
        status, wait = response.status_code, _retry_after(response.headers.get("Retry-After", ""))
        raise StatusError(f"{url} answered with status {status}{_cause(data)}", status, wait)
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        raise ValueError(f"{url} did not answer in JSON: {quote(data)}") from None


def ask_patiently(url: str, seconds: float, body: Any = None) -> Any:
    """As `ask`, but a server that is busy is asked again, when it says, while `seconds` last."""
    deadline, left, backoff = time.monotonic() + seconds, seconds, _FIRST_BACKOFF
    while True:
        try:
            return ask(url, left, body)
        except StatusError as error:
            if not error.is_busy:
                raise
            wait = max(error.retry_after or 0, backoff)
            if (left := deadline - time.monotonic() - wait) <= 0:
                cause = f"{error}. A wait of {wait:.3g} s more would pass its {seconds:g} s"
                raise StatusError(cause, error.status, error.retry_after) from None
        time.sleep(wait)
        backoff = min(2 * backoff, _LONGEST_BACKOFF)


def download(url: str, most: int) -> bytes:
    """Up to `most` bytes of a file, after any redirects. One that breaks off is given as it is."""
    location = url
    try:
        for _ in range(_MOST_REDIRECTS + 1):  # httpx2 would read each redirect's body, unbounded.
            with _request(location, _PATIENCE) as response:
                if response.next_request is None:
                    return _file_in(response, most)
                location = str(response.next_request.url.copy_with(userinfo=b""))
        raise ConnectionError(f"over {_MOST_REDIRECTS} redirects")
    except OSError as error:
        raise ConnectionError(f"cannot download {url}: {error}") from None


def _file_in(response: "Response", most: int) -> bytes:
    from httpx2 import RemoteProtocolError

    if not response.is_success:
        reason = shortened(response.reason_phrase, _LONGEST_CAUSE)
        raise ConnectionError(f"status {response.status_code} {reason}")
    data = bytearray()
    with suppress(RemoteProtocolError):
        for chunk in response.iter_raw():
            data += chunk[: most - len(data)]
            if len(data) == most:
                break
    return bytes(data)


def _exchange(
    url: str, seconds: float, body: Any, headers: Mapping[str, str]
) -> tuple["Response", bytes]:
    """On a thread, because a socket's timeout starts anew with every byte that arrives."""
    answer: Future[tuple[Response, bytes]] = Future()
    _tls()  # The first use's imports are not the server's time.
    deadline = time.monotonic() + seconds

    def work() -> None:
        try:
            with _request(url, seconds, body, **headers) as response:
                data = _answer_in(response, url, deadline)
            answer.set_result((response, data))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return answer.result(seconds)


def _answer_in(response: "Response", url: str, deadline: float) -> bytes:
    data = bytearray()
    for chunk in response.iter_raw():
        data += chunk
        if len(data) > _LARGEST_ANSWER:
            raise ValueError(f"{url} answered with over {_LARGEST_ANSWER:,} bytes")
        if time.monotonic() > deadline:
            raise TimeoutError
    return bytes(data)


@contextmanager
def _request(url: str, seconds: float, body: Any = None, **headers: str) -> Iterator["Response"]:
    """A GET, or a POST of `body`, on a connection of its own. It fails with an `OSError`."""
    import httpx2

    try:
        with httpx2.stream(
            "GET" if body is None else "POST",
            url,
            json=body,
            headers=_HEADERS | headers,
            timeout=seconds,
            verify=_tls(),
            proxy=_proxy_for(url),
            trust_env=False,
        ) as response:
            yield response
    except httpx2.TimeoutException:
        raise TimeoutError("timed out") from None
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = _ERROR_NUMBER.sub("", str(error)) or type(error).__name__
        raise ConnectionError(shortened(cause, _LONGEST_CAUSE)) from None


@cache
def _tls() -> "SSLContext":
    import httpx2

    return httpx2.create_ssl_context()


def _proxy_for(url: str) -> str | None:
    """Left to httpx2, a SOCKS proxy in `ALL_PROXY` would fail every request, even to loopback."""
    from urllib.request import getproxies, proxy_bypass

    parts = urlsplit(url)
    if not (proxy := getproxies().get(parts.scheme)) or proxy_bypass(parts.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _retry_after(header: str) -> float | None:
    """It is seconds, or a date."""
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header):
        return float(header)
    try:
        date = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    return max((date.replace(tzinfo=date.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)


def _cause(data: bytes) -> str:
    text = data.decode(errors="replace")
    with suppress(ValueError, RecursionError, TypeError, KeyError):
        text = str(json.loads(text)["detail"])
    return f": {shortened(text[: 2 * _LONGEST_CAUSE], _LONGEST_CAUSE)}" if text.strip() else ""
