"""Games in JSON. An object is told by its shape, not by its source, so a file may mix them.

The shapes are a list of moves, a position, HTTTX text, and an object with any of these inside.
"""

import io
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import Any

from hexenv.engine.patterns import ARM, WIN_LENGTH
from hexenv.engine.state import DEFAULT_RADIUS, STONE_LIMIT, STONES_PER_TURN
from hexenv.records import htttx, matches, site, stones
from hexenv.records.errors import (
    MAX_CHARACTERS,
    MAX_NESTING,
    TOO_DEEP,
    TOO_LONG,
    LineError,
    at_line,
    brief,
    check_nesting,
    check_stone_count,
)
from hexenv.records.record import BOUNDED_VERSION, UNBOUNDED_VERSION, Record, replay
from hexenv.records.scanner import Scanner
from hexenv.records.stones import Moves
from hexenv.records.tree import STUDY_KEYS, flattened
from hexenv.records.values import Fields, check_version, code_of, integer, plain_name
from hexenv.records.winners import Entry, entry

CONTENT_KEYS = ("winner", "result", "max_stones", "radius", "board_radius", "setup", "metadata")
WRITTEN_KEYS = Record([]).to_dict().keys()
OPTIONAL_KEYS = {"board_radius", "setup", "study", "metadata"}
RULE_KEYS = ("max_stones", "radius", "board_radius", "game_config")
POSITION_KEYS = ("cells", "stones")
WHOLE_GAME_KEYS = (*CONTENT_KEYS, *stones.MOVER_KEYS, *site.WINNER_ID_KEYS, "gameResult", "outcome")
SHAPE_KEYS = ("moves", "turns", "games", *POSITION_KEYS)

START = re.compile(r"\{|\[\s*(?:[\[\]{]|$)")
_STONE = r'\[\s*[^\s\[\]{]|\{(?=[^{}\[\]]*+\})[^{}]*"[qxQX]"\s*:'
LONG_ARRAY = re.compile(rf"\[(?!\s*(?:{_STONE}))")  # Any but one of stones, which is one value.
ARRAY_END = re.compile(r"\]")
COMMA = re.compile(",")
UNTERMINATED = "Unterminated string"


def read(scanner: Scanner) -> Iterator[Entry]:
    for values in _series(scanner):
        for line, value in _games(values):
            with at_line(line):
                yield from _entries(value, line)


def _games(values: Iterable[tuple[int, Any]]) -> Iterator[tuple[int, Any]]:
    """The values, with each bare list as an object, and those that are turns joined."""
    values = ((line, _unwrapped(value, line)) for line, value in values)
    for are_bare, run in groupby(values, key=lambda item: stones.is_list_of_stones(item[1])):
        if are_bare:
            rows = stones.games(stones.Row(line, moves) for line, moves in run)
            run = ((row.line, row.moves) for row in rows)
        for line, value in run:
            yield line, {"moves": value} if isinstance(value, list) else value


def _unwrapped(value: Any, line: int) -> Any:
    """A bare list in place of an object that has only moves, or is one side's turn."""
    if not isinstance(value, dict):
        return value
    fields = Fields(value, "a game")
    if any(key in fields for key in WHOLE_GAME_KEYS):
        return value
    with at_line(line):
        moves, side = fields.first(stones.TURN_KEYS), fields.first(stones.SIDE_KEYS)
        if not stones.is_list_of_stones(moves):
            return value
        if side is not None and len(moves) <= STONES_PER_TURN:
            return [stones.with_side(move, side) for move in moves]
    return moves if len(value) == 1 and "moves" in fields else value


def _entries(value: Any, line: int) -> Iterator[Entry]:
    game = Fields(value, "a game")
    if "htttx" in game:
        yield from _wrapped_htttx(game, line)
    elif "moves" in game:
        yield _move_list(game, "moves", line)
    elif isinstance(game.get("games"), list):
        yield from _collection(game, game["games"], line)
    elif key := next((key for key in POSITION_KEYS if _holds_stones(game.get(key))), None):
        yield _position(game, key, line)
    elif isinstance(game.get("turns"), list):
        yield _move_list(game, "turns", line)
    else:
        key, inside = _only_content(game)
        if isinstance(inside, list):
            yield from _collection(game, inside, line)
        else:
            yield from _entries(game.others(key, *inside) | inside, line)


# Objects with games inside


def _only_content(wrapper: Fields) -> tuple[str, Any]:
    """The one field that holds a game or a list of games."""
    for key in ("gamePosition", "board"):  # Whatever solutions may stand beside these.
        if isinstance(wrapper.get(key), dict):
            return key, wrapper[key]
    fields = wrapper.others()
    found = {
        key: value
        for key, value in fields.items()
        if (value and _is_game(value[0]) if isinstance(value, list) else _is_game(value))
    }
    if len(found) > 1:
        raise ValueError(f"there are games under more than one key: {brief(list(found))}")
    if not found:
        _check_our_version(wrapper)
        raise ValueError(
            'expected "moves", "stones", "htttx" or a list of games, '
            f"but found {brief(list(fields))}"
        )
    return found.popitem()


def _is_game(value: object) -> bool:
    if isinstance(value, dict):
        return any(
            plain_name(key) in ("htttx", "gameposition")
            or (plain_name(key) in SHAPE_KEYS and isinstance(inside, list))
            or (plain_name(key) == "board" and _is_game(inside))
            for key, inside in value.items()
        )
    return bool(value) and _holds_stones(value)


def _holds_stones(value: object) -> bool:
    return isinstance(value, list) and (not value or isinstance(value[0], list | dict))


def _collection(wrapper: Fields, games: list[Any], line: int) -> Iterator[Entry]:
    """Rules that stand beside the list hold for each game that has none of its own."""
    rules = {key: wrapper[key] for key in RULE_KEYS if key in wrapper}
    is_match = wrapper.get("format") in (matches.MATCH, matches.ROUND_ROBIN)
    for number, (_, game) in enumerate(_games((line, game) for game in games), start=1):
        within = f"game {number}: "
        if rules and isinstance(game, dict):
            game = Fields(rules, "the rules").others(*game) | game
        try:
            for found in _entries(game, line):
                if is_match:
                    matches.make_public(found.record.metadata)
                    matches.note_opening(found.record, matches.openings_in(wrapper))
                yield found._replace(within=within + found.within)
        except (TypeError, ValueError) as error:
            cause = error.cause if isinstance(error, LineError) else error
            raise ValueError(f"{within}{cause}") from None


def _wrapped_htttx(wrapper: Fields, line: int) -> Iterator[Entry]:
    text = wrapper["htttx"]
    if not isinstance(text, str):
        raise ValueError(f'"htttx" must be text, not {brief(text)}')
    try:
        for record, _, claims, _ in htttx.read(Scanner(io.StringIO(text, newline=None))):
            record.metadata = wrapper.others("htttx") | record.metadata
            if record.winner is None and not claims:
                yield _with_winner(wrapper, record, line, {})
            else:
                yield Entry(record, line, claims)
    except LineError as error:
        raise ValueError(f'in the "htttx" text, {error}') from None


# Lists of moves


def _move_list(game: Fields, key: str, line: int) -> Entry:
    _check_our_version(game)
    items = game.array(key)
    moves = _all_moves(game, items)
    if "gameResult" in game or (any(moves.sides) and isinstance(items[0], dict)):
        _check_move_count(game, len(moves.cells))
        metadata = game.others(key, "moveCount", *CONTENT_KEYS)
    else:
        metadata = game.others(key, "version", *CONTENT_KEYS)
    study = _whole(metadata.pop("study")) if _is_our_study(metadata.get("study")) else None
    if game.get("metadata") is not None:
        metadata |= Fields(game["metadata"], '"metadata"').others()
    setup = None if game.get("setup") is None else _our_setup(Fields(game["setup"], '"setup"'))
    record = Record(moves.cells, None, metadata, setup=setup, study=study, **_rules(game))
    if study is not None:
        _, record.study = flattened(record.tree())
    if _is_as_we_write(game):
        record.winner = game["winner"]
        replay(record, line, sides=moves.sides)
        return Entry(record, line, ())
    return _with_winner(game, record, line, replay(record, line, sides=moves.sides))


def _is_our_study(value: object) -> bool:
    """Whatever else a file calls "study" is metadata."""
    return isinstance(value, dict) and value.keys() == set(STUDY_KEYS)


def _whole(value: Any) -> Any:
    """`value` with 3 wherever it has 3.0."""
    if isinstance(value, dict):
        return {key: _whole(inside) for key, inside in value.items()}
    if isinstance(value, list):
        return list(map(_whole, value))
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _all_moves(game: Fields, items: list[Any]) -> Moves:
    """Strix, which is told by its `game_config`, leaves out the opening stone."""
    if _config(game) is not None and "game_config" in game:
        later = stones.moves_in(items, played=0 if _opens_alone(items) else 1)
        if htttx.OPENING not in map(tuple, later.cells):
            return Moves([htttx.OPENING, *later.cells], later.sides and [None, *later.sides])
    return stones.moves_in(items)


def _opens_alone(items: list[Any]) -> bool:
    return bool(items) and stones.is_list_of_stones(items[0]) and len(items[0]) == 1


def _is_as_we_write(game: Fields) -> bool:
    """In a line that `save_games` wrote, the winner is a player's number beyond doubt."""
    winner = game.get("winner")
    is_player = winner is None or (type(winner) is int and winner in (0, 1))
    return is_player and game.keys() - OPTIONAL_KEYS == WRITTEN_KEYS


def _with_winner(game: Fields, record: Record, line: int, sides: dict[Any, int]) -> Entry:
    seats = site.players_of(game, record, sides)
    return entry(record, line, site.claims_of(game, record, seats), seats)


def _check_our_version(game: Fields) -> None:
    if "version" in game and "gameResult" not in game and "format" not in game:  # Else not ours.
        check_version(game.get("version", UNBOUNDED_VERSION), BOUNDED_VERSION, "hexenv record")


def _check_move_count(game: Fields, count: int) -> None:
    if game.get("moveCount") is not None and game.integer("moveCount") != count:
        raise ValueError(f'"moveCount" is {game["moveCount"]}, but there are {count} moves')


def _our_setup(setup: Fields) -> dict[str, Any]:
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


# Positions


def _position(game: Fields, key: str, line: int) -> Entry:
    """A game, if the stones are numbered in a legal order that leads here, or else a set-up."""
    placed, rules = stones.stones_in(game[key]), _rules(game)
    metadata = game.others(key, *stones.MOVER_KEYS, *stones.STONES_LEFT_KEYS, *rules)
    if moves := stones.numbered_moves(placed):
        record, sides = Record(moves.cells, None, metadata, **rules), None
        with suppress(LineError):
            sides = replay(record, line, sides=moves.sides)
        if sides is not None and _leads_to(record, sides, game):
            return _with_winner(game, record, line, sides)
    record = Record([], None, metadata, setup=stones.set_up(placed, game), **rules)
    replay(record, line)
    return Entry(record, line, ())


def _leads_to(record: Record, sides: dict[Any, int], position: Fields) -> bool:
    """Whether the moves leave the mover and the point in the turn that the position gives."""
    game = record.game()
    mover = code_of(position.first(stones.MOVER_KEYS))
    left = position.first(stones.STONES_LEFT_KEYS, game.stones_left)
    newcomer = None if 1 in sides.values() else 1  # Player 1, before placing any stone.
    return game.is_over or (
        (mover is None or sides.get(mover, newcomer) == game.current_player)
        and code_of(left) == game.stones_left
    )


# Rules


def _rules(game: Fields) -> dict[str, Any]:
    """The options of `HexGame`, under our names or Strix's."""
    radius, max_stones = DEFAULT_RADIUS, None
    if config := _config(game):
        if integer(config.get("win_length", WIN_LENGTH), '"win_length"') != WIN_LENGTH:
            raise ValueError(f'"win_length" is {config["win_length"]}, but six in a row wins here')
        radius = max(ARM, integer(config.get("placement_radius", radius), '"placement_radius"'))
        later_stones = integer(config.get("max_moves", STONE_LIMIT), '"max_moves"')
        max_stones = 1 + later_stones if later_stones < STONE_LIMIT else None
    max_stones, board_radius = game.get("max_stones", max_stones), game.get("board_radius")
    return {
        "max_stones": None if max_stones is None else integer(max_stones, '"max_stones"'),
        "radius": integer(game.get("radius", radius), '"radius"'),
        "board_radius": None if board_radius is None else integer(board_radius, '"board_radius"'),
    }


def _config(game: Fields) -> Fields | None:
    found = game.first(("game_config", "config"))
    config = Fields(found, "the config") if isinstance(found, dict) else None
    return config if config and ("win_length" in config or "placement_radius" in config) else None


def recognises(line: str) -> bool:
    return START.match(line) is not None


def _series(scanner: Scanner) -> Iterator[Iterator[tuple[int, Any]]]:
    """One value for each game, so that a long array is never in memory whole.

    Gives the items of each array, and each run of other values, with the lines on which they start.
    Each series must be read to its end before the next is asked for.
    """
    scanner.skip_space_and_comments()
    while not scanner.at_end:
        line = scanner.line
        yield _items(scanner, line) if scanner.take(LONG_ARRAY) else _values(scanner)


def _values(scanner: Scanner) -> Iterator[tuple[int, Any]]:
    while not scanner.at_end and not scanner.match(LONG_ARRAY):
        yield scanner.line, _take_value(scanner)
        _skip_separator(scanner)


def _items(scanner: Scanner, line: int) -> Iterator[tuple[int, Any]]:
    scanner.skip_space_and_comments()
    while not scanner.take(ARRAY_END):
        if scanner.at_end:
            raise LineError(line, "the file ends before the list that starts here is closed")
        yield scanner.line, _take_value(scanner)
        _skip_separator(scanner)
    _skip_separator(scanner)


def _skip_separator(scanner: Scanner) -> None:
    scanner.skip_space_and_comments()
    if scanner.take(COMMA):
        scanner.skip_space_and_comments()


def _take_value(scanner: Scanner) -> Any:
    with at_line(scanner.line):
        try:
            value, end = _DECODER.raw_decode(scanner.text, scanner.position)
        except RecursionError:
            raise ValueError(TOO_DEEP) from None
        except json.JSONDecodeError as error:
            raise ValueError(_explain(error, scanner)) from None
        if end - scanner.position > MAX_CHARACTERS:
            raise ValueError(TOO_LONG)
        if _most_levels(scanner.text[scanner.position : end]) > MAX_NESTING:
            check_nesting(value)
    scanner.advance_to(end)
    return value


def _most_levels(text: str) -> int:
    """A quick bound on the nesting: a list that follows another is no deeper."""
    return text.count("{") + text.count("[") - text.count("],[") - text.count("], [")


def _explain(error: json.JSONDecodeError, scanner: Scanner) -> str:
    reached = len(scanner.text) if error.msg.startswith(UNTERMINATED) else error.pos
    if reached - scanner.position > MAX_CHARACTERS:
        return TOO_LONG
    if not scanner.text[reached:].strip():
        return "the file ends in the middle of the JSON that starts here"
    line = scanner.line + scanner.text.count("\n", scanner.position, error.pos)
    where = "" if line == scanner.line else f" further on, at line {line}"
    return f"invalid JSON{where}: {error.msg.removesuffix(' at')} at {_excerpt(error)}"


def _excerpt(error: json.JSONDecodeError) -> str:
    text = error.doc[error.pos : error.pos + 20].partition("\n")[0]
    return brief(text) if text else "the end of the line"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated key would hide the earlier value, which may be a whole game."""
    data = dict(pairs)
    if len(data) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {brief(key)} appears twice in one object")
    return data


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)
