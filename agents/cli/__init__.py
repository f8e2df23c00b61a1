"""The `hexenv` command. Related subcommands share a file."""

import io
import sys
import warnings
from collections.abc import Sequence

import typer

from agents.cli import (
    analyze,
    arena,
    compile,
    dataset,
    engine,
    export,
    play,
    puzzles,
    rate,
    records,
    serve,
    solve,
    train,
    zoo,
)
from agents.cli.terminal import FAILED, INTERRUPTED, describe, note
from agents.cluster.signals import interrupt, on_interrupt

__all__ = ["main"]
from hexenv.imports import place_in_users_code

_app = typer.Typer(
    help="Hex Connect-6: train and rate bots, play, study games, and serve them.",
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS = (
    *(arena.arena, play.play, solve.solve, analyze.analyze, records.show, records.convert),
    *(train.train, export.export, export.check_model, serve.serve, serve.mcp, play.join),
    *(rate.rate, dataset.dataset, puzzles.puzzles, compile.compile, engine.engine),
)
for _command in _COMMANDS:
    _app.command()(_command)
_app.add_typer(zoo.commands, name="zoo")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and give its exit status. Any failure is one line on stderr."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A name may not fit the terminal's encoding.
    try:
        with on_interrupt(interrupt), warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"hexenv: warning: {message}")
            command, arguments = typer.main.get_command(_app), list(arguments) or ["--help"]
            return command.main(arguments, "hexenv", standalone_mode=False) or 0
    except KeyboardInterrupt:
        return INTERRUPTED
    except (Exception, SystemExit) as error:  # A bot's file may exit, even with 0.
        is_unread = isinstance(error, SystemExit) and isinstance(error.__context__, BrokenPipeError)
        if not is_unread:  # As after `| head`, where Typer exits.
            place = place_in_users_code(error)
            note(f"hexenv: error: {describe(error)}" + (f" (in {place})" if place else ""))
        return getattr(error, "exit_code", FAILED)
