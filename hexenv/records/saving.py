"""Writes games to a file."""

import io
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hexenv import checks
from hexenv.atomic import has_content, write_atomically
from hexenv.game import HexGame
from hexenv.records.errors import MAX_CHARACTERS, TOO_DEEP, TOO_LONG, check_nesting
from hexenv.records.htttx_writing import notation, site_notation, study_notation
from hexenv.records.loading import load_games, read_stream
from hexenv.records.record import Record, checked
from hexenv.records.tree import GameNode
from hexenv.render import printable


class Writer(NamedTuple):
    encode: Callable[[Record], str]
    start: str = ""
    between: str = ""
    end: str = ""
    takes_several: bool = True


def _json(record: Record) -> str:
    data = record.to_dict()
    try:
        text = json.dumps(data, separators=(",", ":"), default=_from_numpy)
    except RecursionError:
        raise ValueError(TOO_DEEP) from None
    check_nesting(data)
    return text


def _from_numpy(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(f"JSON cannot hold the {type(value).__name__} in the metadata")


WRITERS = {
    "jsonl": Writer(lambda record: _json(record) + "\n"),
    "json": Writer(lambda record: "\n" + _json(record), start="[", between=",", end="\n]\n"),
    "htttx": Writer(notation, between="\n"),
    "htttx2": Writer(study_notation, between="\n"),
    "htttx-site": Writer(site_notation, takes_several=False),
    "htttx-json": Writer(lambda record: json.dumps({"htttx": notation(record)}) + "\n"),
}
FORMAT_BY_SUFFIX = {
    "": "jsonl",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".htttx": "htttx",
}


def save_games(
    path: str | os.PathLike[str],
    games: Iterable[Record | HexGame] | Record | HexGame,
    format: str | None = None,
) -> None:
    """Writes `games` to `path`, one at a time. If anything fails, the old file stays as it was.

    Args:
        path: The file to create or replace. It may be the one that `games` is being read from.
        games: Records or games, or just one. Records are checked by replaying them.
        format: "jsonl", "json", "htttx", "htttx2", "htttx-json", or "htttx-site" for the online
            game's importer. By default the suffix decides.

    Raises:
        ValueError: A game is illegal, or the format cannot hold it. The message names the game.
    """
    path = checks.path("path", path)
    writer = writer_for(path, format)
    if isinstance(games, Record | HexGame | GameNode):
        games = [games]
    write_atomically(path, _pieces(games, writer, path))


def with_game(path: Path, record: Record) -> bytes:
    """The file's content with one more game. What it holds now stays as it was written."""
    writer = writer_for(path, None)
    last = (writer.encode(record) + writer.end).encode()
    if not has_content(path):
        return writer.start.encode() + last
    earlier = path.read_bytes().rstrip().removesuffix(writer.end.strip().encode()).rstrip()
    content = earlier + (writer.between if writer.end else "\n" + writer.between).encode() + last
    games = list(load_games(path))
    with suppress(ValueError):
        *kept, added = read_stream(io.BufferedReader(io.BytesIO(content)))
        if kept == games and (added.moves, added.winner) == (record.moves, record.winner):
            return content
    raise ValueError(
        f"cannot add a game to {path} as it is written: convert it, or name a new file"
    )


def writer_for(path: Path, format: str | None) -> Writer:
    choices = ", ".join(WRITERS)
    if format is None:
        if path.suffix.lower() not in FORMAT_BY_SUFFIX:
            raise ValueError(
                f"cannot tell what to write from the suffix {path.suffix!r}: "
                f"use .jsonl, .json or .htttx, or give one of the formats {choices}"
            )
        format = FORMAT_BY_SUFFIX[path.suffix.lower()]
    if format not in WRITERS:
        raise ValueError(f"cannot write the format {format!r}: choose one of {choices}")
    return WRITERS[format]


def _pieces(games: Iterable[Record | HexGame], writer: Writer, path: Path) -> Iterator[str]:
    yield writer.start
    for number, game in enumerate(games, start=1):
        try:
            if number > 1 and not writer.takes_several:
                raise ValueError(
                    "this format holds one game, not several: choose one, as with convert --game"
                )
            text = writer.encode(_checked(game))
            if len(text) > MAX_CHARACTERS:
                raise ValueError(TOO_LONG)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(printable(f"{path}, game {number}: {error}")) from None
        yield text if number == 1 else writer.between + text
    yield writer.end


def _checked(game: Record | HexGame) -> Record:
    if isinstance(game, HexGame):
        return Record.from_game(game)
    if isinstance(game, Record):
        return checked(game)
    advice = ": Record.from_tree makes one" if isinstance(game, GameNode) else ""
    raise TypeError(f"expected a Record or a HexGame, not {type(game).__name__}{advice}")
