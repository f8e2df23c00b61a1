"""Checks a game that has just been read, by playing it."""

from collections.abc import Sequence

from hexenv.game import HexGame
from hexenv.records.errors import LineError, at_line
from hexenv.records.limits import check_stone_count
from hexenv.records.record import Record, check_winner


def replayed(
    record: Record, line: int, move_lines: Sequence[int] = (), *, filler: bool = False
) -> Record:
    """`record`, checked, and with the winner filled in if there is a six on the board.

    Args:
        record: The game as written.
        line: Where it starts in the file.
        move_lines: Where each move is, if they are on lines of their own.
        filler: Whether to drop the last move if the one before it won.
    """
    with at_line(line):
        check_stone_count(len(record.moves))
        game = HexGame.from_dict(record.to_dict() | {"moves": []})
        for played, (q, r) in enumerate(record.moves):
            if filler and played == len(record.moves) - 1 and game.winner is not None:
                del record.moves[played]
                break
            try:
                game.place(q, r)
            except ValueError as error:
                where = move_lines[played] if move_lines else line
                raise LineError(where, f"move {played + 1}: {error}") from None
        check_winner(record.winner, game)
    if record.winner is None:
        record.winner = game.winner
    return record
