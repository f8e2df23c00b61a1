"""The game server: tables and their journal, the HTTP routes, MCP and the browser page."""

from importlib.util import find_spec

from hexenv.checks import extra

with extra("server", "the server"):
    for _package in ("fastapi", "uvicorn", "mcp", "fastapi_offline"):
        if find_spec(_package) is None:  # Not imported, since the workers need only the first.
            raise ModuleNotFoundError(name=_package)
