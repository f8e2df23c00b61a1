"""The files that commands read and write."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from agents.arena.standings import kind_of, load_result, matches_in
from agents.cli.terminal import counted, note, path_argument
from hexenv import HexGame
from hexenv.atomic import check_writable, has_content
from hexenv.records import Record, load_games
from hexenv.records.saving import FORMAT_BY_SUFFIX, WRITERS

GameFile = Annotated[Path, path_argument("FILE", "Games in any format, or a saved arena result.")]
Winners = Annotated[
    str | None,
    typer.Option(
        metavar="FIRST,SECOND",
        help="The file's codes for a win by each player, such as 1,-1, where it leaves them open.",
    ),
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


def read_games(path: Path, winners: str | None = None) -> Iterator[Record]:
    """As `load_games`, but a saved result may be larger than its limit for one JSON value."""
    if result := load_result(path):
        return (game for match in matches_in(result) for game in match.games)
    return load_games(path, winners=None if winners is None else _codes(winners))


def read_record(path: Path, number: int | None, winners: str | None) -> Record:
    """Game `number` of the file, from 1. By default the first, with a word if more follow."""
    records, count = read_games(path, winners), 0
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


def check_output(path: Path, kind: str, is_of_kind: Callable[[Path], bool], *inputs: Path) -> None:
    """Refuse, before the work, to replace one of the `inputs` or a file of another `kind`."""
    check_writable(path, *inputs)
    if has_content(path) and not is_of_kind(path):
        raise ValueError(f"{path} exists and is not {kind}: choose another name, or delete it")


def check_games_output(path: Path, *inputs: Path) -> None:
    check_output(path, "a plain file of games", _holds_games, *inputs)


def study_format(path: Path, record: Record, *inputs: Path) -> str:
    """HTTTX 2, unless the suffix says JSON. Refuses, before the work, what could not be saved."""
    check_games_output(path, *inputs)
    suffix = path.suffix.lower()
    format = FORMAT_BY_SUFFIX[suffix] if suffix in (".jsonl", ".ndjson", ".json") else "htttx2"
    WRITERS[format].encode(record)
    return format


def begins_with(*signatures: bytes) -> Callable[[Path], bool]:
    def is_of_kind(path: Path) -> bool:
        with path.open("rb") as file:
            return file.read(max(map(len, signatures))).startswith(signatures)

    return is_of_kind


def _holds_games(path: Path) -> bool:
    """A saved match has games too, but would lose all else."""
    try:
        return kind_of(path) is None and next(load_games(path), None) is not None
    except ValueError:
        return False


def _codes(winners: str) -> tuple[str, str]:
    first, _, second = map(str.strip, winners.partition(","))
    if not first or not second or "," in second:
        raise ValueError(f"--winners takes two codes with a comma, such as 1,-1, not {winners!r}")
    return first, second
