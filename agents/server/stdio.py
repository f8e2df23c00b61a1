"""MCP over standard input and output, on the tables of a data folder."""

import signal
from contextlib import ExitStack
from pathlib import Path

import httpx2

from agents.server.mcp_tools import mcp_server
from agents.server.running import FolderInUseError, Server

_TIMEOUT_SECONDS = 120  # A first use compiles.


class _Host:
    """The server that holds the folder: another process's, or else one that is started here."""

    def __init__(self, data: Path, models: Path | None, held: ExitStack) -> None:
        self._data, self._models, self._held = data, models, held
        self._own: Server | None = None

    def url(self) -> str:
        """Asked for each request, since another process's server may have stopped."""
        if self._own is None:
            try:
                server = self._held.enter_context(Server(self._data, models=self._models))
            except FolderInUseError as error:
                return error.url
            self._held.enter_context(server.in_background())
            self._own = server
        return self._own.url

    def connect(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(base_url=self.url(), timeout=_TIMEOUT_SECONDS, trust_env=False)


def serve_stdio(data: Path, models: Path | None) -> None:
    with ExitStack() as held:
        host = _Host(data, models, held)
        host.url()  # A folder that cannot be used is reported now.
        # The SDK's reader cannot be interrupted, and every game is on disk: Ctrl-C ends at once.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        mcp_server(host.connect).run("stdio")
