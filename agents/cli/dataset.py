"""`hexenv dataset`: arrays to learn from, out of a bot's own games."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.filesize import decimal

from agents.arena.settings import DEFAULT_MAX_STONES
from agents.arena.workers import MOST_WORKERS
from agents.cli.arena import showing_tracebacks
from agents.cli.terminal import (
    AsJson,
    Imports,
    counted,
    note,
    path_option,
    print_json,
    whole_number,
)
from agents.dataset.games import BOUNDED_RANDOM_TURNS, RANDOM_TURNS
from agents.dataset.job import Job, target_named
from hexenv.render import printable


def dataset(
    spec: Annotated[
        str, typer.Argument(metavar="SPEC", help="The bot, such as heuristic or orca:sims=50.")
    ],
    positions: Annotated[int, whole_number("How many rows.")],
    out: Annotated[
        str, typer.Option(metavar="FILE", help="A .npz file, or a Minari id such as hexenv/bot-v0.")
    ],
    seed: Annotated[int | None, whole_number("By default it is drawn, and reported.", 0)] = None,
    workers: Annotated[int, whole_number("Processes that play.", 1, MOST_WORKERS)] = 1,
    random_turns: Annotated[
        float | None,
        typer.Option(
            metavar="CHANCE",
            help="That a quiet turn is played at random.  "
            f"[default: {RANDOM_TURNS}; on a bounded board, {BOUNDED_RANDOM_TURNS}]",
        ),
    ] = None,
    max_stones: Annotated[
        int | None, whole_number(f"A game is cut off there.  [default: {DEFAULT_MAX_STONES}]")
    ] = None,
    board_radius: Annotated[int | None, whole_number("Play on a bounded board.")] = None,
    window: Annotated[
        int | None, whole_number("The view's width.  [default: 19, or the board's]")
    ] = None,
    dtype: Annotated[
        str | None, typer.Option(metavar="TYPE", help="float32 or uint8.  [default: float32]")
    ] = None,
    save_games: Annotated[Path | None, path_option("Save the games too, as records.")] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with unfinished work, and with its options.")
    ] = False,
    _imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Make a dataset from a bot's games against itself."""
    games = {"seed": seed, "random_turns": random_turns, "max_stones": max_stones}
    options = games | {"board_radius": board_radius, "window": window, "dtype": dtype}
    given = {name: value for name, value in options.items() if value is not None}
    with redirect_stdout(sys.stderr):  # What bots print must not end up in the result.
        target = target_named(out)
        job = Job(spec, positions, target, given, save_games, resume)
        size = decimal(job.size)
        note(f"{counted(positions, 'position')}, {size} once loaded. Seed {job.settings.seed}.")
        _make(job, workers)
    if as_json:
        print_json(job.about | {"out": str(target.path)})
    else:
        print(_summary(job.about, target.path))


def _make(job: Job, workers: int) -> None:
    try:
        with showing_tracebacks():
            job.play(workers)
        note(f"Writing {job.target.path}")
        job.write()
    except BaseException:
        if job.journal.path.exists() and (kept := job.tally.positions):
            note(
                f"The games are kept in {job.journal.path}. Go on with --resume, "
                f"or write a dataset of them with --resume --positions {kept}."
            )
        raise
    if job.journal.path.exists():
        note(f"{job.journal.path} has more games than were needed, so it stays.")


def _summary(about: dict[str, Any], path: Path) -> str:
    games, won, cut_off = about["games"], about["won"], about["cut_off"]
    positions, missed = about["positions"], about["out_of_view"]
    drawn = f", {games - won - cut_off:,} drawn on a full board" if about["board_radius"] else ""
    lines = [
        f"Wrote {counted(positions, 'position')} to {printable(str(path))}",
        f"{counted(games, 'game')}: {won:,} won ({won / games:.0%}){drawn}, {cut_off:,} cut off",
        f"{counted(missed, 'stone')} out of view ({missed / (positions + missed):.1%}), left out",
    ]
    if (outside := about["policy_out_of_view"]) is not None:
        lines.append(f"{outside:.1%} of the policy out of view; the rest is scaled up to 1")
    return "\n".join(lines)
