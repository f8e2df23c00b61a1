"""`hexenv train`: self-play training. Its flags are made from the fields of `TrainConfig`."""

import inspect
import shlex
import sys
import tomllib
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from agents.cli.terminal import INTERRUPTED, AsJson, Imports, counted, note, path_option, print_json
from agents.train.config import OPTIONS
from agents.train.config.options import Option, Range, Sizes, Texts
from agents.train.observers import rating_text
from hexenv.checks import quote

if TYPE_CHECKING:
    from agents.train import TrainResult

_METAVARS = {int: "N", float: "X", str: "NAME", Path: "DIR", Range: "LOW HIGH", Texts: "FILE|SPEC"}
_OWN_METAVARS = {"ray": "ADDRESS", "sizes": "NAME=VALUE"}


def train(
    file: Annotated[
        Path | None, path_option("A TOML file of options. Flags win over it.", "--file")
    ] = None,
    _imports: Imports = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Train a network by self-play. A run that is in the folder resumes, with its own options.

    A preset replaces some of the defaults shown here.
    """
    from agents.train import OrcaTrainer
    from agents.train.ranks import Ranks

    options["sizes"] = dict(map(_size, options["sizes"])) if options["sizes"] else None
    with redirect_stdout(sys.stderr):  # What Ray prints must not end up in the result.
        result = OrcaTrainer(file=file, **{name: options[name.lower()] for name in OPTIONS}).run()
    if Ranks.from_environment().is_first:
        _print(result, as_json)
    if result.interrupted:
        raise typer.Exit(INTERRUPTED)


def _print(result: "TrainResult", as_json: bool) -> None:
    if as_json:
        paths = {"run_dir": str(result.run_dir), "checkpoint": str(result.checkpoint)}
        print_json(asdict(result) | paths | {"metrics": result.metrics[-1:]})
    else:
        counts = f"{counted(result.iterations, 'iteration')}, {counted(result.games, 'game')}"
        rated = [row for row in result.metrics if rating_text(row)]
        rating = f", {rating_text(rated[-1])}" if rated else ""
        if rated and rated[-1]["iteration"] != result.iterations:
            rating += f" at iteration {rated[-1]['iteration']}"
        print(f"Saved {result.checkpoint}: {counts}{rating}")
        if rated and result.elo is None and "ladder" in rated[-1]:
            note(f"To rate this checkpoint: {shlex.join(['hexenv', 'rate', str(result.run_dir)])}")


def _size(text: str) -> tuple[str, Any]:
    """A value is read as TOML, in any letter case for a switch, or else it is text."""
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals):
        raise ValueError(f"--size must be NAME=VALUE, not {quote(text)}")
    try:
        is_switch = value.lower() in ("true", "false")
        return name, tomllib.loads(f"size = {value.lower() if is_switch else value}")["size"]
    except tomllib.TOMLDecodeError:
        return name, value


def _parameter(option: Option) -> inspect.Parameter:
    """A flag whose default is None, so that a preset or a file can fill it in."""
    flag = typer.Option(
        f"--{option.flag}/--no-{option.flag}" if option.kind is bool else f"--{option.flag}",
        metavar="|".join(option.choices)
        or _OWN_METAVARS.get(option.name, _METAVARS.get(option.kind)),
        help=option.help + (option.shown_default and f" [default: {option.shown_default}]"),
        show_default=False,
    )
    may_repeat = option.kind in (Texts, Sizes)
    kind: Any = list[str] if may_repeat else option.kind
    return inspect.Parameter(
        option.name.lower(),
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, flag],
    )


*_OWN, _ = inspect.signature(train).parameters.values()
_PARAMETERS = [*_OWN, *map(_parameter, OPTIONS.values())]
vars(train)["__signature__"] = inspect.Signature(_PARAMETERS)
