"""Checks a game that has just been read, by playing it."""

from collections.abc import Sequence

from hexenv.game import HexGame
from hexenv.records.errors import LineError, at_line, brief
from hexenv.records.limits import check_stone_count
from hexenv.records.record import Record, check_winner
from hexenv.records.values import Code, code_of

OPPONENTS: dict[Code, Code] = {"x": "o", "o": "x", "p2": "p1"}  # That of "p1" may be "p0".


def replay(
    record: Record,
    line: int,
    move_lines: Sequence[int] = (),
    *,
    sides: Sequence[object] = (),
    filler: bool = False,
) -> dict[Code, int]:
    """Checks `record`, and fills in its winner if there is a six on the board.

    Args:
        record: The game as written.
        line: Where it starts in the file.
        move_lines: Where each move is, if they are on lines of their own.
        sides: Who made each move, by any name, if the file says. Whoever opened is Player 0.
        filler: Whether to drop the last move if the one before it won.

    Returns:
        The player that each side is.
    """
    seats: dict[Code, int] = {}
    with at_line(line):
        check_stone_count(len(record.moves))
        game = _start(record)
        for played, (q, r) in enumerate(record.moves):
            if filler and played == len(record.moves) - 1 and game.winner is not None:
                del record.moves[played]
                break
            try:
                if sides and not game.is_over:
                    _seat(sides[played], game.current_player, seats)
                game.place(q, r)
            except ValueError as error:
                where = move_lines[played] if move_lines else line
                raise LineError(where, f"move {played + 1}: {error}") from None
        if record.winner is None:
            record.winner = game.winner
        else:
            check_winner(record.winner, game)
    return {OPPONENTS[side]: 1 - seat for side, seat in seats.items() if side in OPPONENTS} | seats


def _start(record: Record) -> HexGame:
    if record.setup is None:
        return HexGame(record.max_stones, record.radius)
    return HexGame.from_dict(record.to_dict() | {"moves": []})


def _seat(name: object, mover: int, seats: dict[Code, int]) -> None:
    side = code_of(name)
    if side is None or seats.get(side) == mover:
        return
    if side in seats or mover in seats.values():
        raise ValueError(f"it is not the turn of {brief(name)}")
    seats[side] = mover
