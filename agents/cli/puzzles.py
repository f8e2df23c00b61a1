"""`hexenv puzzles`: mine forced wins from games."""

from itertools import chain
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import track

from agents.cli import files
from agents.cli.terminal import (
    INTERRUPTED,
    AsJson,
    Imports,
    counted,
    note,
    path_argument,
    path_option,
    print_json,
    whole_number,
)
from agents.puzzles import Miner
from hexenv import Record, save_games
from hexenv.puzzles import FEWEST_TURNS, MOST_TURNS, SPLITS, has_usual_rules


def puzzles(
    sources: Annotated[
        list[Path], path_argument("FILE...", "Games in any format, or saved arena results.")
    ],
    out: Annotated[Path, path_option("The puzzles, as JSON Lines.")],
    turns: Annotated[
        list[int] | None,
        whole_number("Only this length. May be repeated.", FEWEST_TURNS, MOST_TURNS),
    ] = None,
    most: Annotated[int | None, whole_number("Stop at so many of each length.")] = None,
    winners: files.Winners = None,
    _imports: Imports = None,
    as_json: AsJson = False,
) -> None:
    """Find the forced wins in games, as puzzles for HexConnect6-Puzzle-v0."""
    files.check_output(out, "empty", lambda _: False, *sources)
    games = list(chain.from_iterable(files.read_games(path, winners) for path in sources))
    if unusual := sum(not has_usual_rules(game) for game in games):
        note(f"Left out: {counted(unusual, 'game')} with a set-up, a bound or a larger radius.")
    miner = Miner(turns or range(FEWEST_TURNS, MOST_TURNS + 1), most)
    found, is_interrupted = _mine(miner, games)
    if found:
        save_games(out, found, "jsonl")
        _print_counts(miner, out, as_json)
    if is_interrupted:
        raise typer.Exit(INTERRUPTED)
    if not found:
        raise ValueError(f"found no puzzle in {counted(len(games), 'game')}")


def _mine(miner: Miner, games: list[Record]) -> tuple[list[Record], bool]:
    """The puzzles, and whether Ctrl-C cut the search short."""
    found, console = list[Record](), Console(stderr=True)
    progress = track(games, "Mining", console=console, disable=not console.is_terminal)
    try:
        for number, game in enumerate(progress, 1):
            found.extend(miner.puzzles_in(game, game=number))
            if miner.is_done:
                break
    except KeyboardInterrupt:
        return found, True
    return found, False


def _print_counts(miner: Miner, out: Path, as_json: bool) -> None:
    rows = [
        {"turns": turns, **{split: miner.found[turns, split] for split in SPLITS}}
        for turns in miner.lengths
    ]
    if as_json:
        print_json({"out": str(out), "puzzles": rows})
        return
    print("Turns    Train     Test")
    for row in rows:
        print("{turns:5} {train:8,} {test:8,}".format(**row))
    note(f"Saved {counted(miner.found.total(), 'puzzle')} in {out}")
