"""`hexenv zoo`: list, download and package models."""

from pathlib import Path
from typing import Annotated, Any

import typer

from agents.cli.terminal import AsJson, Imports, path_option, print_json
from agents.zoo import Zoo
from hexenv.render import printable

Source = Annotated[
    str | None,
    typer.Option(metavar="INDEX", help="An index file's path or URL, or hf://OWNER/REPOSITORY."),
]

commands = typer.Typer(rich_markup_mode=None)


@commands.callback(invoke_without_command=True)
def zoo(context: typer.Context, source: Source = None, as_json: AsJson = False) -> None:
    """List the shipped and cached models, or those of an index. Download and package them."""
    if context.invoked_subcommand:
        if source is not None or as_json:
            raise ValueError(f"options go after '{context.invoked_subcommand}'")
    elif as_json:
        print_json({"models": Zoo.list(source)})
    else:
        _print_table(Zoo.list(source))


@commands.command()
def download(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The model's name.")],
    source: Source = None,
    _imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Bring a model into the cache, and print its path."""
    _print_path(name, Zoo.download(name, source), as_json)


@commands.command()
def package(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A checkpoint, a run folder or an .onnx file.")
    ],
    name: Annotated[str, typer.Argument(metavar="NAME", help="Its name in the zoo.")],
    description: Annotated[str | None, typer.Option(metavar="TEXT", help="What it is.")] = None,
    elo: Annotated[
        float | None, typer.Option(metavar="N", help="Its measured Elo, with heuristic at 1000.")
    ] = None,
    folder: Annotated[
        Path | None, path_option("A folder to publish.  [default: the cache]", metavar="DIR")
    ] = None,
    _imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Add a model to the cache, or to a folder and its index, and print its path."""
    given = {"description": description, "elo": elo}
    metadata = {key: value for key, value in given.items() if value is not None}
    _print_path(name, Zoo.package(model, name, metadata, folder), as_json)


def _print_path(name: str, path: Path, as_json: bool) -> None:
    if as_json:
        print_json({"name": name, "path": str(path)})
    else:
        print(path)


def _print_table(models: list[dict[str, Any]]) -> None:
    rows = [("Name", "Elo", "Parameters", "Description")]
    for model in models:
        elo, params = (_number(model[key]) for key in ("elo", "params"))
        rows.append((model["name"], elo, params, model["description"] or ""))
    width = max(len(row[0]) for row in rows)
    for name, elo, params, description in rows:
        print(printable(f"{name:{width}}  {elo:>6}  {params:>11}  {description}").rstrip())


def _number(value: float | None) -> str:
    return "-" if value is None else f"{round(value):,}"
