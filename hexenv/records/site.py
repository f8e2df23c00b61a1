"""The JSON of the online game: finished games and sandbox positions."""

from typing import Any

from hexenv.checks import Cell
from hexenv.records.errors import brief
from hexenv.records.limits import check_stone_count
from hexenv.records.record import Record
from hexenv.records.values import Fields, check_numbering, plain_name

SANDBOX_PLAYERS = {"player1": 0, "player2": 1}
NAME_KEYS = ("playercross", "playercircle")  # As in HTTTX, so that conversion keeps the names.


def finished_game(game: Fields) -> Record:
    """Whoever opened is Player 0."""
    moves = _in_order([Fields(move, "a move") for move in game.array("moves")])
    if game.get("moveCount") is not None and game.integer("moveCount") != len(moves):
        raise ValueError(f'"moveCount" is {game["moveCount"]}, but there are {len(moves)} moves')
    names = _names_by_id(game)
    seats = _seats(moves, list(names))
    result = Fields(game.get("gameResult", {}), '"gameResult"')
    metadata = game.others("moves", "moveCount")
    for key, player in zip(NAME_KEYS, seats, strict=False):
        if names.get(player) is not None:
            metadata[key] = names[player]
    if "reason" in result:
        metadata["reason"] = result["reason"]
    winner = _seat(result.get("winningPlayerId"), seats) if moves else None
    return Record(map(_cell, moves), winner, metadata)


def sandbox_position(document: Fields) -> Record:
    """A set-up position, in which the site's `player-1` is Player 0."""
    position = document
    if "gamePosition" in document:
        position = Fields(document["gamePosition"], '"gamePosition"')
    check_stone_count(len(position.array("cells")))
    cells = [Fields(cell, "a cell") for cell in position.array("cells")]
    setup = {
        "stones": sorted([*_cell(cell), _sandbox_player(cell["player"])] for cell in cells),
        "to_move": _sandbox_player(position["currentTurnPlayer"]),
        "stones_left": position.integer("placementsRemaining"),
    }
    metadata = document.others("gamePosition", "cells", "currentTurnPlayer", "placementsRemaining")
    return Record([], metadata=metadata, setup=setup)


def _in_order(moves: list[Fields]) -> list[Fields]:
    if not any("moveNumber" in move for move in moves):
        return moves
    moves = sorted(moves, key=lambda move: move.integer("moveNumber"))
    for expected, move in enumerate(moves, start=moves[0].integer("moveNumber")):
        check_numbering(move.integer("moveNumber"), expected, "moveNumber")
    return moves


def _names_by_id(game: Fields) -> dict[str, Any]:
    entries = game.array("players") if game.get("players") else []
    players = [Fields(entry, "a player") for entry in entries if isinstance(entry, dict)]
    return {str(p["playerId"]): p.get("displayName") for p in players if "playerId" in p}


def _seats(moves: list[Fields], listed: list[str]) -> list[str]:
    """The ids of Player 0 and Player 1, as far as the moves tell. Checks who made each move."""
    if not moves:
        return []
    movers = [str(move["playerId"]) for move in moves]
    seats = list(dict.fromkeys(movers + listed))[:2]
    for played, mover in enumerate(movers):
        seat = (played + 1) // 2 % 2
        if seat >= len(seats) or mover != seats[seat]:
            raise ValueError(f"move {played + 1}: it is not the turn of {brief(mover)}")
    return seats


def _seat(player: object, seats: list[str]) -> int | None:
    if player is None:
        return None
    if str(player) not in seats:
        raise ValueError(f"the winner {brief(player)} is not one of the players {brief(seats)}")
    return seats.index(str(player))


def _cell(stone: Fields) -> Cell:
    q, r = ("q", "r") if "q" in stone else ("x", "y")
    return stone.integer(q), stone.integer(r)


def _sandbox_player(name: object) -> int:
    player = SANDBOX_PLAYERS.get(plain_name(str(name)))
    if player is None:
        raise ValueError(f'a player must be "player-1" or "player-2", not {brief(name)}')
    return player
