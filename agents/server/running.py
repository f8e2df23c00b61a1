"""Runs the server: its data folder, its socket and uvicorn."""

import gc
import ipaddress
import os
import socket
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

import uvicorn

from agents.server.app import create_app
from agents.server.data_folder import entering
from agents.server.limits import Limits, within_open_files
from agents.server.tables.turns import warm_up
from hexenv.checks import quote

_BACKLOG = 2_048
_COLLECTIONS = (10_000, 10, 100)
_SHUTDOWN_SECONDS = 1
_KEEP_ALIVE_SECONDS = 75
_ANY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1", "": "127.0.0.1"}


class Server(uvicorn.Server):
    """Holds the data folder and listens from the moment it is made. `run` answers.

    `hosts` are more names to answer to. `proxies` are the addresses or networks whose
    `X-Forwarded-For` and `X-Forwarded-Proto` are believed.
    """

    def __init__(
        self,
        data: Path,
        host: str = "127.0.0.1",
        port: int = 0,
        models: Path | None = None,
        runs: Path | None = None,
        hosts: Collection[str] = (),
        proxies: Collection[str] = (),
        limits: Limits | None = None,
        as_guest: bool = False,
    ) -> None:
        trusted = [_proxy_network(proxy) for proxy in proxies]
        with ExitStack() as held, entering(data, held, as_guest) as url_file:
            self._socket = held.enter_context(_listen(host, port))
            self.url = _url(host, self._socket.getsockname()[1])
            url_file.write_text(self.url)
            self.limits = within_open_files(limits or Limits())
            self.app = create_app(data, models, runs, self.limits, [host, *hosts])
            self._held = held.pop_all()
        config = uvicorn.Config(
            self.app,
            log_config=None,
            access_log=False,
            forwarded_allow_ips=trusted or None,  # By default, loopback.
            backlog=_BACKLOG,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        )
        super().__init__(config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def warm_up(self) -> None:
        """Do now what would otherwise slow the first requests."""
        warm_up()
        self.app.openapi()  # FastAPI builds its routes when they are first needed.
        self.app.state.thinking.workers.start(self.limits.thinkers)
        gc.freeze()  # A full collection of all that Numba has loaded would stall every table.
        gc.set_threshold(*_COLLECTIONS)  # So would frequent ones of all open connections.

    def stop(self) -> None:
        """Have `run` finish its requests and return."""
        self.should_exit = True

    @contextmanager
    def in_background(self) -> Iterator[None]:
        """Answer on a thread for the length of the block."""
        thread = threading.Thread(target=self.run, name="hexenv-server")
        thread.start()
        try:
            yield
        finally:
            self.stop()
            thread.join()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([self._socket])

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.app.state.tables.dismiss_listeners()
        await super().shutdown([self._socket])


def _proxy_network(proxy: str) -> str:
    """uvicorn would take a mistyped one without a word, and never match it."""
    try:
        network = ipaddress.ip_network(proxy)
    except ValueError:
        raise ValueError(
            "--trust-proxy takes an address or a network, such as 10.0.0.2 or 10.0.0.0/24, "
            f"not {quote(proxy)}"
        ) from None
    if network.prefixlen == 0:
        raise ValueError(f"--trust-proxy {proxy} would let anyone choose their own address")
    return str(network)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise OSError(f"cannot listen on {host}, port {port}: {cause}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Connections inherit it.
    return listener


def _url(host: str, port: int) -> str:
    host = _ANY_ADDRESS.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
