"""`hexenv serve`: the game server."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_data_path

from agents.cli.terminal import note, whole_number

DataFolder = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", help="Where games are kept.  [default: hexenv's folder in your home]"
    ),
]
ModelsFolder = Annotated[
    Path | None,
    typer.Option(
        metavar="DIR", exists=True, file_okay=False, help="Offer the models in it as opponents."
    ),
]


def serve(
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="0.0.0.0 lets other machines in.")
    ] = "127.0.0.1",
    port: Annotated[int, whole_number("0 takes any free one.", 0, 65_535)] = 8770,
    data: DataFolder = None,
    models: ModelsFolder = None,
    runs: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", exists=True, file_okay=False, help="Show the training runs in it."
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also answer to this host name. May be repeated."),
    ] = None,
) -> None:
    """Play and study in the browser, and serve the HTTP, HTTTX and MCP interfaces."""
    from agents.server.running import Server

    log_warnings()
    data = data_folder(data)
    with Server(data, host, port, models, runs, allow_host or ()) as server:
        note("Loading the bots. The first time, they compile for about a minute.")
        server.warm_up()
        note(f"Serving on {server.url} with the games in {data}. Ctrl-C stops.")
        server.run()


def data_folder(given: Path | None) -> Path:
    return given or user_data_path("hexenv", appauthor=False)


def log_warnings() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
