"""Who played a game in JSON, and how it ended, as the online game and other programs tell it."""

from collections.abc import Mapping
from typing import Any

from hexenv.records.errors import brief
from hexenv.records.record import Record
from hexenv.records.values import Code, Fields, code_of
from hexenv.records.winners import CODES, FROM_ZERO, MARKS, SCORE, Claim, claimed, declare

NAME_KEYS = ("playercross", "playercircle")  # As in HTTTX, so that conversion keeps the names.
WINNER_ID_KEYS = ("winningPlayerId", "winnerPlayerId", "winnerId")
BOT_WON: dict[Code | None, bool] = {"win": True, "loss": False}


def players_of(game: Fields, record: Record, sides: Mapping[Code, int]) -> dict[Code, int]:
    """The player for each side, id and name that the game has. The names go into the metadata."""
    seats = dict(sides)
    if game.get("players"):
        listed = _listed_players(game["players"])
        unseated = [side for side in listed if side not in seats]
        if len(set(seats.values())) == 1 and unseated:  # One of them never moved.
            seats.setdefault(unseated[0], 1 - next(iter(seats.values())))
        for side, seat in (seats or MARKS).items():
            if listed.get(side) is not None:
                record.metadata.setdefault(NAME_KEYS[seat], listed[side])
    names = [code_of(record.metadata.get(key)) for key in NAME_KEYS]
    for seat, name in enumerate(names):
        if isinstance(name, str) and name not in CODES and names[0] != names[1]:
            seats.setdefault(name, seat)
    return seats


def claims_of(game: Fields, record: Record, seats: Mapping[Code, int]) -> list[Claim]:
    """What the game says of its winner. Whatever needs no convention goes into `record`."""
    claims = _named_winner(game, record, seats)
    reason = game.get("resultReason")
    for key in ("gameResult", "result" if "result" in game or claims else "outcome"):
        result = game.get(key)
        if isinstance(result, dict):
            inner = Fields(result, f'"{key}"')
            if key == "result" and inner.others("reason") and not _has_winner(game, inner):
                raise ValueError(f'"result" has no "winner": {brief(result)}')
            claims += _named_winner(inner, record, seats)
            reason = inner.get("reason", reason)
        elif result is not None:
            claims += _result(game, key, record, seats)
    if reason is not None:
        record.metadata.setdefault("reason", reason)
    return claims


def _listed_players(players: object) -> dict[Code, Any]:
    """Names by side, from a list of players with their ids, or an object with a key for each."""
    if isinstance(players, list):
        entries = [Fields(player, "a player") for player in players if isinstance(player, dict)]
        pairs = [(entry.first(("playerId", "id", "slot")), _name(entry)) for entry in entries]
    elif isinstance(players, dict):
        pairs = [
            (side, _name(Fields(player, "a player")) if isinstance(player, dict) else player)
            for side, player in players.items()
        ]
    else:
        pairs = []
    return {code: name for side, name in pairs if (code := code_of(side)) is not None}


def _name(player: Fields) -> Any:
    return player.first(("displayName", "name"))


def _has_winner(*objects: Fields) -> bool:
    return any(key in fields for fields in objects for key in ("winner", *WINNER_ID_KEYS))


def _named_winner(fields: Fields, record: Record, seats: Mapping[Code, int]) -> list[Claim]:
    player = fields.first(WINNER_ID_KEYS)
    if record.moves and (side := code_of(player)) is not None:
        if side in seats:
            declare(record, seats[side])
        elif seats:
            raise ValueError(
                f"the winner {brief(player)} is not one of the players {brief(list(seats))}"
            )
        elif "winner" not in fields:
            return claimed("winner", player, None)
    return claimed("winner", fields.get("winner"), FROM_ZERO)


def _result(game: Fields, key: str, record: Record, seats: Mapping[Code, int]) -> list[Claim]:
    """hexbot reads an integer as a player's number, and any other number as Player 0's score."""
    result = game[key]
    code = code_of(result)
    if code in BOT_WON and "my_player" in game:  # Its logs of online games.
        seat = game.integer("my_player")
        if seat not in (0, 1):
            raise ValueError(f'"my_player" must be 0 or 1, not {seat}')
        declare(record, seat if BOT_WON[code] else 1 - seat)
        return []
    names_nobody = isinstance(code, str) and code not in CODES and code not in seats
    if names_nobody and (key == "outcome" or _has_winner(game)):  # It says how the game ended.
        record.metadata.setdefault(key, result)
        return []
    if code in BOT_WON:
        raise ValueError(f'the result {brief(result)} needs "my_player", to say whose it is')
    return claimed("result", result, None if type(result) is int else SCORE)
