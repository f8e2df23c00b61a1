"""Games in JSON. Each object's keys tell whose format it is in, so a file may mix them."""

import io
from collections.abc import Iterator
from typing import Any

from hexenv.checks import Cell
from hexenv.engine.state import DEFAULT_RADIUS, STONES_PER_TURN
from hexenv.game import FORMAT_VERSION
from hexenv.records import htttx, json_values, site
from hexenv.records.errors import LineError, at_line, brief
from hexenv.records.limits import check_stone_count
from hexenv.records.record import Record
from hexenv.records.replay import replayed
from hexenv.records.scanner import Scanner
from hexenv.records.values import (
    Fields,
    agreed_winner,
    check_version,
    integer,
    winner_by_name,
    winner_by_result,
)

OUR_KEYS = ("version", "moves", "winner", "result", "max_stones", "radius", "setup", "metadata")
BOT_WON = {"win": True, "loss": False}


def read(scanner: Scanner) -> Iterator[Record]:
    for line, value in json_values.read(scanner):
        with at_line(line):
            yield from _records(value, line)


def _records(value: Any, line: int) -> Iterator[Record]:
    game = Fields({"moves": value} if isinstance(value, list) else value, "a game")
    if "htttx" in game:
        yield from _wrapped_htttx(game)
        return
    if "gameResult" not in game and "gamePosition" not in game:  # Else any version is the site's.
        check_version(game.get("version", FORMAT_VERSION), FORMAT_VERSION, "hexenv record")
    if "moves" in game:
        check_stone_count(len(game.array("moves")))
        record = site.finished_game(game) if _is_from_site(game) else _move_list(game)
        yield replayed(record, line)
    elif "gamePosition" in game or "cells" in game:
        yield replayed(site.sandbox_position(game), line)
    elif "games" in game:
        yield from _collection(game.array("games"), line)
    else:
        keys = brief(list(value))
        raise ValueError(f'expected "moves", "gamePosition", "htttx" or "games", but found {keys}')


def _collection(games: list[Any], line: int) -> Iterator[Record]:
    for number, game in enumerate(games, start=1):
        try:
            yield from _records(game, line)
        except (TypeError, ValueError) as error:
            cause = error.cause if isinstance(error, LineError) else error
            raise ValueError(f"game {number}: {cause}") from None


def _wrapped_htttx(wrapper: Fields) -> Iterator[Record]:
    text = wrapper["htttx"]
    if not isinstance(text, str):
        raise ValueError(f'"htttx" must be text, not {brief(text)}')
    try:
        for record in htttx.read(Scanner(io.StringIO(text, newline=None))):
            record.metadata = wrapper.others("htttx") | record.metadata
            yield record
    except LineError as error:
        raise ValueError(f'in the "htttx" text, {error}') from None


def _is_from_site(game: Fields) -> bool:
    moves = game["moves"]
    return isinstance(moves[0], dict) if moves else "gameResult" in game


def _move_list(game: Fields) -> Record:
    """Our format, or a bare or hexbot one, whose other keys become metadata."""
    max_stones = game.get("max_stones")
    return Record(
        [_cell(move, number) for number, move in enumerate(game["moves"], start=1)],
        agreed_winner([winner_by_name(game.get("winner")), _winner_by_result(game)]),
        game.others(*OUR_KEYS) | Fields(game.get("metadata", {}), '"metadata"').others(),
        max_stones=None if max_stones is None else integer(max_stones, '"max_stones"'),
        radius=integer(game.get("radius", DEFAULT_RADIUS), '"radius"'),
        setup=None if game.get("setup") is None else _setup(Fields(game["setup"], '"setup"')),
    )


def _cell(move: object, number: int) -> Cell:
    try:
        match move:
            case [q, r]:
                return integer(q, "q"), integer(r, "r")
        raise ValueError(f"expected [q, r], but found {brief(move)}")
    except ValueError as error:
        raise ValueError(f"move {number}: {error}") from None


def _winner_by_result(game: Fields) -> int | None:
    """hexbot's logs of online games say "WIN" or "LOSS", for the seat in `my_player`."""
    bot_won = BOT_WON.get(str(game.get("result")).lower())
    if bot_won is None:
        return winner_by_result(game.get("result"))
    seat = game.integer("my_player")
    return seat if bot_won else 1 - seat


def _setup(setup: Fields) -> dict[str, Any]:
    stones = setup.array("stones")
    check_stone_count(len(stones))
    for stone in stones:
        if not isinstance(stone, list) or len(stone) != 3:
            raise ValueError(f"a set-up stone must be [q, r, player], not {brief(stone)}")
    return {
        "stones": sorted([integer(n, "each part of a stone") for n in stone] for stone in stones),
        "to_move": setup.integer("to_move"),
        "stones_left": integer(setup.get("stones_left", STONES_PER_TURN), '"stones_left"'),
    }
