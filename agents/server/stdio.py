"""MCP over standard input and output, on the tables of a data folder."""

import threading
from concurrent.futures import Future
from contextlib import ExitStack, closing
from pathlib import Path

import httpx2

from agents.server.data_folder import FolderInUseError, is_wanted
from agents.server.mcp.tools import mcp_server
from agents.server.running import Server

_TIMEOUT_SECONDS = 120  # A first use compiles.
_WATCH_SECONDS = 0.5


class Host:
    """The server that holds the folder: another process's, or else a guest that runs here."""

    def __init__(self, data: Path, models: Path | None) -> None:
        self._data, self._models = data, models
        self._guest: Server | None = None
        self._held = ExitStack()
        self._changing = threading.Lock()
        self._closed = threading.Event()

    def url(self) -> str:
        """Asked for each request, since servers come and go."""
        with self._changing:
            if self._guest is None:
                try:
                    guest = Server(self._data, models=self._models, as_guest=True)
                except FolderInUseError as error:
                    return error.url
                self._guest = self._held.enter_context(guest)
                self._held.enter_context(guest.in_background())
                threading.Thread(target=self._give_way, daemon=True).start()
            return self._guest.url

    def connect(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(base_url=self.url(), timeout=_TIMEOUT_SECONDS, trust_env=False)

    def close(self) -> None:
        self._closed.set()
        self._leave()

    def _give_way(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            if is_wanted(self._data):
                return self._leave()

    def _leave(self) -> None:
        with self._changing:
            self._held.close()
            self._guest = None


def serve_stdio(data: Path, models: Path | None) -> None:
    with closing(Host(data, models)) as host:
        host.url()  # A folder that cannot be used is reported now.
        ended: Future[None] = Future()
        # The SDK's reader cannot be interrupted, so it has a thread that Ctrl-C leaves behind.
        threading.Thread(target=_answer, args=[host, ended], daemon=True).start()
        ended.result()


def _answer(host: Host, ended: Future[None]) -> None:
    try:
        mcp_server(host.connect).run("stdio")
        ended.set_result(None)
    except BaseException as error:
        ended.set_exception(error)
