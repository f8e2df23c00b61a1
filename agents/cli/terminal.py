"""What the commands print. Results go to standard output, and all else to standard error."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from hexenv import checks, imports, render
from hexenv.checks import Cell
from hexenv.render.drawing import PLAYERS

FAILED = 1
INTERRUPTED = 130  # The shell's status for Ctrl-C.
MARKS = "XO"

_SELF_EXPLAINING = (ValueError, TypeError, OSError, RuntimeError, ImportError)

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Imports = Annotated[
    list[str] | None,
    typer.Option(
        "--import",
        metavar="MODULE",
        callback=lambda modules: imports.bring_in(*modules or ()),
        help="Import your module first, so that files may name its code. May be repeated.",
    ),
]


def path_option(help: str, *flags: str, metavar: str = "FILE", is_folder: bool = False) -> Any:
    """An option, for `Annotated`. With `is_folder`, it must name one that exists."""
    return typer.Option(*flags, metavar=metavar, help=help, parser=_folder if is_folder else path)


def path_argument(metavar: str, help: str) -> Any:
    return typer.Argument(metavar=metavar, help=help, parser=path)


def path(text: str | Path) -> Path:
    """A shell leaves the `~` in `--out=~/file`, and in quotes."""
    return checks.path("a path", text)


def _folder(text: str | Path) -> Path:
    if not (folder := path(text)).is_dir():
        raise typer.BadParameter(f"the folder {folder} does not exist")
    return folder


def whole_number(help: str, least: int = 1, most: int | None = None) -> Any:
    """An option, for `Annotated`."""
    return typer.Option(min=least, max=most, metavar="N", help=help)


def note(text: str) -> None:
    print(render.printable(text), file=sys.stderr, flush=True)


def print_json(data: dict[str, Any]) -> None:
    print(json.dumps(data, allow_nan=False))


def print_board(scene: render.Scene) -> None:
    """The text board, with coloured stones on a terminal."""
    board = Text(render.to_text(scene))
    for mark, colour in zip(MARKS, PLAYERS, strict=True):
        board.highlight_regex(rf"\b{mark}\b", f"bold {colour}")
    Console(soft_wrap=True).print(board)


def written(cells: Iterable[Cell]) -> str:
    return " ".join(f"({q}, {r})" for q, r in cells)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def describe(error: BaseException) -> str:
    """The cause of `error`, for someone who sees no traceback."""
    if hasattr(error, "format_message"):  # A usage error.
        return error.format_message()
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, SystemExit):
        return f"Python code called exit({error.code!r})"
    if isinstance(error, _SELF_EXPLAINING) and str(error):
        return str(error)
    return f"{type(error).__name__}: {error}"
