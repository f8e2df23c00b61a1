"""`hexenv rate`: ratings on the ladder, or a plot of runs' ratings against their compute."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from agents.arena import LadderRating, ladder
from agents.arena.players import Lineup
from agents.arena.result import table
from agents.arena.rungs import MOST_GAMES, VERSION
from agents.arena.workers import MOST_WORKERS
from agents.cli.arena import showing_tracebacks
from agents.cli.curves import SIGNATURES, Curve, curves_of, draw_curves, format_of
from agents.cli.files import begins_with, check_output
from agents.cli.terminal import AsJson, Imports, note, path, path_option, print_json, whole_number
from hexenv.envs.threads import usable_cores
from hexenv.policies.protocol import close_all
from hexenv.render import printable


def rate(
    specs: Annotated[
        list[str],
        typer.Argument(
            metavar="SPEC...",
            help="Such as runs/hex-line-2 or bot.py:Bot. With --plot, run folders.",
        ),
    ],
    games: Annotated[
        int | None,
        whole_number(f"For each bot.  [default: until ±{ladder.MARGIN} Elo]", 2, MOST_GAMES),
    ] = None,
    seed: Annotated[int | None, whole_number("Fixes the games.  [default: 0]", 0)] = None,
    workers: Annotated[
        int | None, whole_number("Processes that play.  [default: one a core]", 1, MOST_WORKERS)
    ] = None,
    plot: Annotated[
        Path | None, path_option("Draw the runs' own ratings against compute: .png, .svg or .pdf.")
    ] = None,
    _imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Rate bots on the ladder, where heuristic is 1000. Or plot the ratings of runs."""
    options = {"games": games, "seed": seed, "workers": workers}
    given = {name: value for name, value in options.items() if value is not None}
    if plot is None:
        _rate(specs, {"workers": min(usable_cores(), MOST_WORKERS)} | given, as_json)
    elif given:
        raise ValueError(f"--plot plays no games, so it takes no --{next(iter(given))}")
    else:
        _plot([path(spec) for spec in specs], plot, as_json)


def _rate(specs: list[str], options: dict[str, Any], as_json: bool) -> None:
    """The ratings that are finished are printed, whatever becomes of the others."""
    with redirect_stdout(sys.stderr):  # What bots print must not end up in the result.
        for spec in specs[1:]:  # A fault in any is refused before the first game.
            close_all(Lineup([spec], 0).policies)
    ratings: list[LadderRating] = []
    try:
        for spec in specs:
            with redirect_stdout(sys.stderr), showing_tracebacks():
                ratings.append(ladder.rate(spec, **options, verbose=True))
            if not as_json:
                print("\n" if ratings[1:] else "", ratings[-1], sep="", flush=True)
    finally:
        if as_json and ratings:
            print_json({"ratings": [rating.to_dict() for rating in ratings]})


def _plot(runs: list[Path], out: Path, as_json: bool) -> None:
    kind = format_of(out)
    check_output(out, f"a {kind} picture", begins_with(SIGNATURES[kind]))
    curves = curves_of(runs)
    draw_curves(out, curves)
    if as_json:
        points = [{"name": curve.name, "points": curve.points} for curve in curves]
        print_json({"out": str(out), "ladder": VERSION, "runs": points})
    else:
        heading = "Run", "Iteration", "CPU seconds", "Simulations", "Elo", "95% interval"
        print(*map(printable, table(heading, map(_last_row, curves))), sep="\n")
        note(f"Wrote {out}.")


def _last_row(curve: Curve) -> list[str]:
    last = curve.points[-1]
    counts = (f"{last[name]:,.0f}" for name in ("iteration", "cpu_seconds", "simulations"))
    low, high = curve.band()[-1]
    return [curve.name, *counts, f"{last['elo']:z.0f}", f"{low:z.0f} to {high:z.0f}"]
