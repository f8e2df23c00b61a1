"""The game server: tables and their journal, the HTTP routes, MCP and the browser page."""

from importlib.util import find_spec

for _package in ("fastapi", "uvicorn", "mcp", "fastapi_offline"):
    if find_spec(_package) is None:
        raise ModuleNotFoundError(
            f"the server needs {_package}: pip install 'hexenv[server]'", name=_package
        )
