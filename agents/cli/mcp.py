"""`hexenv mcp`: the MCP tools over standard input and output."""

from agents.cli.serve import DataFolder, ModelsFolder, data_folder, log_warnings
from agents.cli.terminal import Imports


def mcp(data: DataFolder = None, models: ModelsFolder = None, _imports: Imports = None) -> None:
    """Let a language model play, by MCP over stdio. It shares the tables of `hexenv serve`."""
    from agents.server.stdio import serve_stdio

    log_warnings()
    serve_stdio(data_folder(data), models)
