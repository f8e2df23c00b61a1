"""`hexenv arena`: a match, a round robin or a gauntlet."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from agents.arena import BrokenBotError, WorkerError
from agents.arena.settings import DEFAULT_GAMES, DEFAULT_MAX_STONES
from agents.arena.standings import Result, matches_in
from agents.arena.tournament import Tournament
from agents.arena.workers import MOST_WORKERS
from agents.cli.terminal import (
    INTERRUPTED,
    AsJson,
    Imports,
    note,
    path_option,
    print_json,
    whole_number,
)


def arena(
    bots: Annotated[
        list[str],
        typer.Argument(
            metavar="A B [C ...]", help="Specs, such as heuristic, alphabeta:depth=6 or bot.py:Bot."
        ),
    ],
    games: Annotated[
        int | None, whole_number(f"Games between each two bots.  [default: {DEFAULT_GAMES}]")
    ] = None,
    seed: Annotated[int | None, whole_number("By default it is drawn, and reported.", 0)] = None,
    workers: Annotated[
        int | None,
        whole_number("Processes that play.  [default: 1; on Ray, one a CPU]", 1, MOST_WORKERS),
    ] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Play on Ray: local, auto or a head's HOST:PORT."),
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For PyTorch networks: cpu, cuda, cuda:N, mps or auto.  "
            "[default: cpu; on Ray, its GPUs]",
        ),
    ] = None,
    openings: Annotated[Path | None, path_option("A book: start from its games, in turn.")] = None,
    max_stones: Annotated[
        int | None, whole_number(f"So many stones are a draw.  [default: {DEFAULT_MAX_STONES}]")
    ] = None,
    board_radius: Annotated[
        int | None, whole_number("Play on a bounded board, of the cells within N of (0, 0).")
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="A longer turn forfeits the game.")
    ] = None,
    clock: Annotated[
        str | None,
        typer.Option(
            metavar="MAIN+INCREMENT", help="Each side's seconds for a game, and for each turn."
        ),
    ] = None,
    gauntlet: Annotated[
        bool, typer.Option("--gauntlet", help="Only the first bot plays each of the others.")
    ] = False,
    sprt: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="Stop once a test can choose between these Elos."),
    ] = None,
    out: Annotated[
        Path | None, path_option("Save the result as JSON, and each game as it ends.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the match in --out, and with its options.")
    ] = False,
    _imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Play a match between two bots, or a round robin or a gauntlet among more."""
    if len(bots) < 2:
        raise ValueError("name at least two bots, as in: hexenv arena heuristic random")
    if sprt and len(bots) > 2:
        raise ValueError("--sprt is for a match between two bots")
    options = {"num_games": games, "seed": seed, "openings": openings, "max_stones": max_stones}
    timing = {"time_limit": time_limit, "clock": clock}
    given = options | timing | {"board_radius": board_radius, "sprt": sprt}
    with redirect_stdout(sys.stderr):  # What bots print must not end up in the result.
        tournament = Tournament(
            bots,
            {name: value for name, value in given.items() if value is not None},
            is_round_robin=len(bots) > 2,
            gauntlet=gauntlet and len(bots) > 2,
            workers=workers,
            ray=ray,
            device=device,
            out=out,
            resume=resume,
        )
    try:
        with redirect_stdout(sys.stderr), showing_tracebacks():
            tournament.play(show_progress=True)
    except (OSError, WorkerError):  # The games so far are not lost with the file or the worker.
        if any(match.total_games for match in matches_in(tournament.result)):
            _print(tournament.result, as_json)
        raise
    _print(tournament.result, as_json)
    if tournament.result.interrupted:
        raise typer.Exit(INTERRUPTED)


@contextmanager
def showing_tracebacks() -> Iterator[None]:
    """A broken bot's, which comes before the error's one line."""
    try:
        yield
    except BrokenBotError as error:
        for line in error.__notes__[0].splitlines():
            note(line)
        raise


def _print(result: Result, as_json: bool) -> None:
    if as_json:
        print_json(result._summary(Path.cwd()))
    else:
        print(result)
