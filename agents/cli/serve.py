"""`hexenv serve` and `hexenv mcp`: the game server, over HTTP or over standard input and output."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_data_path

from agents.cli.terminal import INTERRUPTED, Imports, note, path_option, whole_number
from agents.cluster.signals import on_interrupt

DataFolder = Annotated[
    Path | None,
    path_option("Where games are kept.  [default: hexenv's folder in your home]", metavar="DIR"),
]
ModelsFolder = Annotated[
    Path | None, path_option("Offer the models in it as opponents.", metavar="DIR", is_folder=True)
]


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[int, whole_number("0 takes any free one.", 0, 65_535)] = 8770,
    data: DataFolder = None,
    models: ModelsFolder = None,
    runs: Annotated[
        Path | None, path_option("Show the training runs in it.", metavar="DIR", is_folder=True)
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also answer to this host name. May be repeated."),
    ] = None,
    trust_proxy: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ADDRESS",
            help="Believe X-Forwarded-For from this address or network. May be repeated."
            "  [default: loopback]",
        ),
    ] = None,
    _imports: Imports = None,
) -> None:
    """Play and study in the browser, and serve the HTTP, HTTTX and MCP interfaces."""
    from agents.server.running import Server

    _log_warnings()
    data = _data_folder(data)
    with Server(data, host, port, models, runs, allow_host or (), trust_proxy or ()) as server:
        note("Loading the bots. The first time, they compile for about a minute.")
        server.warm_up()
        with on_interrupt(server.stop):
            note(f"Serving on {server.url} with the games in {data}. Ctrl-C stops.")
            server.run()
    raise typer.Exit(INTERRUPTED)


def mcp(data: DataFolder = None, models: ModelsFolder = None, _imports: Imports = None) -> None:
    """Let a language model play, by MCP over stdio. It shares the tables of `hexenv serve`."""
    from agents.server.stdio import serve_stdio

    _log_warnings()
    serve_stdio(_data_folder(data), models)


def _data_folder(given: Path | None) -> Path:
    return given or user_data_path("hexenv", appauthor=False)


def _log_warnings() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
