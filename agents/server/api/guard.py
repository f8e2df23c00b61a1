"""What every request passes first: Host, Origin, rate and size. It adds the security headers."""

import ipaddress
import logging
import re
import time
from collections import OrderedDict
from collections.abc import Collection
from contextlib import suppress
from http import HTTPStatus

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agents.server.errors import Refusal
from agents.server.limits import Limits, Rate
from hexenv.checks import quote

CONTENT_POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'"
)
CHECKED = "hexenv.checked"  # In the scope of a request that the server makes to itself.

_HEADERS = {
    "Content-Security-Policy": CONTENT_POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
_HOST = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[^:]+))(?::[0-9]+)?")
_ADDRESSES_KEPT = 10_000
_SUBSCRIBER_BITS = 64  # of an IPv6 address. The rest are the subscriber's to choose.

_log = logging.getLogger(__name__)


class Guard:
    """ASGI middleware. `hosts` are the names that the server answers to besides `localhost`."""

    def __init__(self, app: ASGIApp, limits: Limits, hosts: Collection[str]) -> None:
        self._app, self._limits = RequestBodyLimitMiddleware(app, limits.body_bytes), limits
        self._hosts = {"localhost", *(host.lower() for host in hosts)}
        self._buckets: OrderedDict[str, _Bucket] = OrderedDict()
        self._has_warned = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope.get(CHECKED):
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app: ASGIApp = self._app
        given, client = Headers(scope=scope), scope["client"][0] if scope.get("client") else ""
        self._warn_of_untrusted_proxy(given, client)
        try:
            self._check_names(given)
            self._check_rate(client)
            self._check_length(given.get("content-length", ""))
        except Refusal as refusal:
            app = refusal.response()
        await app(scope, receive, send_with_headers)

    def _warn_of_untrusted_proxy(self, headers: Headers, client: str) -> None:
        """Had uvicorn believed the header, the client would be one of those that it names."""
        forwarded = ", ".join(headers.getlist("x-forwarded-for"))
        if forwarded and client not in forwarded and not self._has_warned:
            self._has_warned = True
            _log.warning(
                "X-Forwarded-For from %s is ignored, so all who come through it share one rate "
                "limit. If that is your proxy, name it with --trust-proxy",
                client,
            )

    def _check_names(self, headers: Headers) -> None:
        """A foreign page can point its own name at this machine, but never a bare address."""
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        match = _HOST.fullmatch(host)
        name = (match["v6"] or match["name"]) if match else ""
        if name not in self._hosts and _address(name) is None:
            detail = f"this server does not answer to the Host {quote(host)}: see --allow-host"
            raise Refusal(HTTPStatus.FORBIDDEN, detail)
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            detail = f"requests from the Origin {quote(origin)} are refused"
            raise Refusal(HTTPStatus.FORBIDDEN, detail)

    def _check_rate(self, client: str) -> None:
        sender = _sender(client)
        bucket = self._buckets.pop(sender, None) or _Bucket(self._rate_for(client))
        self._buckets[sender] = bucket
        if len(self._buckets) > _ADDRESSES_KEPT:
            self._buckets.popitem(last=False)
        if not bucket.take():
            detail = f"too many requests: the limit is {bucket.rate.per_second:g} a second"
            raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, detail)

    def _check_length(self, length: str) -> None:
        """This names the limit. The middleware within also stops a body that gives no length."""
        if length.isdecimal() and int(length) > self._limits.body_bytes:
            detail = f"the body is over the limit of {self._limits.body_bytes:,} bytes"
            raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, detail)

    def _rate_for(self, client: str) -> Rate:
        address = _address(client)
        return self._limits.loopback_rate if address and address.is_loopback else self._limits.rate


class _Bucket:
    """Refills at a steady rate, and each request takes one from it."""

    def __init__(self, rate: Rate) -> None:
        self.rate, self._level, self._time = rate, float(rate.burst), time.monotonic()

    def take(self) -> bool:
        now = time.monotonic()
        level = min(self._level + (now - self._time) * self.rate.per_second, self.rate.burst)
        self._level, self._time = level - (level >= 1), now
        return level >= 1


def _sender(client: str) -> str:
    """What has a rate limit of its own: an IPv4 address, or an IPv6 subscriber's network."""
    address = _address(client) if ":" in client else None
    if isinstance(address, ipaddress.IPv6Address):
        return str(ipaddress.IPv6Network((int(address), _SUBSCRIBER_BITS), strict=False))
    return str(address or client)


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    with suppress(ValueError):
        address = ipaddress.ip_address(text)
        return getattr(address, "ipv4_mapped", None) or address
    return None
