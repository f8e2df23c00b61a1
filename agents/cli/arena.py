"""`hexenv arena`: a match, or a round robin."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from agents.arena import ArenaResult, RoundRobinResult, WorkerError
from agents.arena.arena import play_match
from agents.arena.players import Lineup
from agents.arena.settings import DEFAULT_GAMES, DEFAULT_MAX_STONES, Settings
from agents.arena.tournament import play_round_robin
from agents.arena.venue import MOST_WORKERS
from agents.cli.files import check_writable
from agents.cli.terminal import INTERRUPTED, AsJson, print_json, whole_number
from agents.cluster.address import checked_address

Result = ArenaResult | RoundRobinResult


def arena(
    bots: Annotated[
        list[str],
        typer.Argument(
            metavar="A B [C ...]", help="Specs, such as heuristic, alphabeta:depth=6 or bot.py:Bot."
        ),
    ],
    games: Annotated[int, whole_number("Games between each two bots.")] = DEFAULT_GAMES,
    seed: Annotated[int | None, whole_number("By default it is drawn, and reported.", 0)] = None,
    workers: Annotated[
        int | None,
        whole_number("Processes that play.  [default: 1; on Ray, one a CPU]", 1, MOST_WORKERS),
    ] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Play on Ray: local, auto or a head's HOST:PORT."),
    ] = None,
    openings: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from these games, not drawn ones.")
    ] = None,
    max_stones: Annotated[
        int, typer.Option(metavar="N", help="A game with this many stones is a draw.")
    ] = DEFAULT_MAX_STONES,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="A longer turn forfeits the game.")
    ] = None,
    sprt: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="Stop once a test can choose between these Elos."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the result and its games as JSON.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Play a match between two bots, or a round robin among more."""
    if len(bots) < 2:
        raise ValueError("name at least two bots, as in: hexenv arena heuristic random")
    if sprt and len(bots) > 2:
        raise ValueError("--sprt is for a match between two bots")
    if out:
        check_writable(out)
    settings = Settings.checked(games, seed, max_stones, time_limit, sprt, openings)
    try:
        result = _play(bots, settings, workers, checked_address(ray))
    except WorkerError as error:
        _deliver(error.result, out, as_json)
        raise
    _deliver(result, out, as_json)
    if result.interrupted:
        raise typer.Exit(INTERRUPTED)


def _play(bots: list[str], settings: Settings, workers: int | None, ray: str | None) -> Result:
    with redirect_stdout(sys.stderr):  # What bots print must not end up in the result.
        if len(bots) > 2:
            return play_round_robin(bots, settings, workers, show_progress=True, ray=ray)
        return play_match(
            Lineup(bots, settings.seed), settings, workers, show_progress=True, ray=ray
        )


def _deliver(result: Result, out: Path | None, as_json: bool) -> None:
    """Save and print. Neither is lost when the other fails."""
    matches = result.matches if isinstance(result, RoundRobinResult) else [result]
    try:
        if out and any(match.total_games for match in matches):
            result.save(out)
    finally:
        if as_json:
            print_json(result._summary())
        else:
            print(result)
