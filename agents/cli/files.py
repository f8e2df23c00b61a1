"""The files that commands read and write."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from agents.arena import ArenaResult, RoundRobinResult, storage
from agents.cli.terminal import counted, note
from hexenv import HexGame
from hexenv.atomic import draft_for
from hexenv.records import Record, load_games

GameFile = Annotated[
    Path, typer.Argument(metavar="FILE", help="Games in any format, or a saved arena result.")
]
GameNumber = Annotated[
    int | None,
    typer.Option("--game", min=1, metavar="N", help="Which game of the file.  [default: 1]"),
]
StoneNumber = Annotated[
    int | None,
    typer.Option(
        "--stone",
        metavar="N",
        help="The position after N moves; -N takes back the last N.  [default: the end]",
    ),
]


def read_games(path: Path) -> Iterator[Record]:
    """As `load_games`, but a saved result may be larger than its limit for one JSON value."""
    match storage.kind_of(path):
        case storage.MATCH:
            return iter(ArenaResult.load(path).games)
        case storage.ROUND_ROBIN:
            return (game for match in RoundRobinResult.load(path).matches for game in match.games)
    return load_games(path)


def read_record(path: Path, number: int | None) -> Record:
    """Game `number` of the file, from 1. By default the first, with a word if more follow."""
    records, count = read_games(path), 0
    for count, record in enumerate(records, 1):
        if count == (number or 1):
            with suppress(ValueError):  # A fault further on is no fault of this game.
                if number is None and next(records, None):
                    note(f"{path} has several games. This is the first: choose with --game.")
            return record
    raise ValueError(f"there is no game {number or 1}: {path} has {counted(count, 'game')}")


def position_in(record: Record, stone: int | None) -> HexGame:
    game, moves = record.game(), len(record.moves)
    if stone is not None:
        if abs(stone) > moves:
            raise ValueError(f"there is no stone {stone}: the game has {counted(moves, 'move')}")
        for _ in record.moves[stone:]:
            game.undo()
    return game


def check_writable(path: Path) -> None:
    """Refuse now a file that could not be written once the work is done."""
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"cannot write {path}: it is read-only")
    if path.is_file() or not path.exists():
        draft = draft_for(path)
        try:
            draft.touch()
        except OSError as error:
            raise ValueError(f"cannot write {path}: {error.strerror}") from None
        draft.unlink()
