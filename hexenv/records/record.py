"""One game, as files hold it, and the replay that checks one that has just been read."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from operator import index
from typing import Any, Self

from hexenv.checks import Cell
from hexenv.engine.state import DEFAULT_RADIUS
from hexenv.game import HexGame
from hexenv.records.errors import LineError, at_line, brief, check_stone_count
from hexenv.records.tree import GameNode, flattened, root_of, unflattened
from hexenv.records.values import Code, code_of

UNBOUNDED_VERSION, BOUNDED_VERSION = 1, 2  # so that a reader that knows no bound refuses one
OPPONENTS: dict[Code, Code] = {"x": "o", "o": "x", "p2": "p1"}  # That of "p1" may be "p0".
_RARE_FIELDS = ("board_radius", "study")  # A pickle without them opens in every release.


@dataclass(init=False, slots=True)
class Record:
    """A game's moves, who won it, and what else its file said.

    Attributes:
        moves: `(q, r)` cells in playing order.
        winner: 0, 1, or None for a drawn or unfinished game. A win may have come off the board,
            by resignation or on time.
        metadata: Anything that JSON can hold. Text from a file is kept as it was written,
            control characters included.
        max_stones, radius, board_radius: The options of `HexGame`.
        setup: The position that the moves start from, as `HexGame.to_dict` gives it, or None.
        study: Variations, clocks, evaluations and marks as plain data, or None. `tree` shows them.
    """

    moves: list[Cell]
    winner: int | None
    metadata: dict[str, Any]
    max_stones: int | None
    radius: int
    setup: dict[str, Any] | None
    board_radius: int | None
    study: dict[str, Any] | None

    def __init__(
        self,
        moves: Iterable[Sequence[int]],
        winner: int | None = None,
        metadata: Mapping[str, Any] | None = None,
        *,
        max_stones: int | None = None,
        radius: int = DEFAULT_RADIUS,
        setup: Mapping[str, Any] | None = None,
        board_radius: int | None = None,
        study: Mapping[str, Any] | None = None,
    ) -> None:
        if isinstance(winner, bool) or winner not in (0, 1, None):
            raise ValueError(f"winner must be 0, 1 or None, not {brief(winner)}")
        self.moves = [_cell(move) for move in moves]
        self.winner = None if winner is None else int(winner)
        self.metadata = dict(metadata or {})
        self.max_stones = max_stones
        self.radius = radius
        self.setup = None if setup is None else dict(setup)
        self.board_radius = board_radius
        self.study = None if study is None else dict(study)

    @classmethod
    def from_game(
        cls, game: HexGame, winner: int | None = None, metadata: Mapping[str, Any] | None = None
    ) -> Self:
        """A record of `game` as it stands. Give `winner` for a win off the board."""
        state = game.to_dict()
        return cls(
            state["moves"],
            game.winner if winner is None else winner,
            metadata,
            max_stones=state["max_stones"],
            radius=state["radius"],
            setup=state.get("setup"),
            board_radius=state.get("board_radius"),
        )

    @classmethod
    def from_tree(
        cls, tree: GameNode, winner: int | None = None, metadata: Mapping[str, Any] | None = None
    ) -> Self:
        """A record of the whole tree that a node is in. Its `moves` are the main line."""
        if not isinstance(tree, GameNode):
            raise TypeError(f"tree must be a GameNode, not {brief(tree)}")
        root = root_of(tree)
        *_, end = root, *root.mainline()
        record = cls.from_game(end.game(), winner, metadata)
        _, record.study = flattened(root)
        return record

    def tree(self) -> GameNode:
        """The root of a new tree, with the moves as its main line, and any variations and notes.

        Raises:
            ValueError: A move is illegal, or a note is malformed.
        """
        return unflattened(start_of(self), self.moves, self.study)

    def game(self) -> HexGame:
        """A new game with every move played.

        Raises:
            ValueError: A move is illegal, or `winner` contradicts a six on the board.
        """
        game = HexGame.from_dict(self.to_dict())
        check_winner(self.winner, game)
        return game

    def to_dict(self) -> dict[str, Any]:
        """A line of our JSON Lines format: `HexGame.to_dict`, the winner and all else."""
        data = {
            "version": UNBOUNDED_VERSION,
            "moves": [[q, r] for q, r in self.moves],
            "winner": self.winner,
            "max_stones": self.max_stones,
            "radius": self.radius,
        }
        if self.board_radius is not None:
            data |= {"version": BOUNDED_VERSION, "board_radius": self.board_radius}
        if self.setup is not None:
            data["setup"] = self.setup
        if self.study is not None:
            data["study"] = self.study
        if self.metadata:
            data["metadata"] = self.metadata
        return data

    def __getstate__(self) -> tuple[None, dict[str, Any]]:
        """As Python pickles slots. The rare fields are there only if they are set."""
        state = {field.name: getattr(self, field.name) for field in fields(self)}
        for name in _RARE_FIELDS:
            if state[name] is None:
                del state[name]
        return None, state

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        for name, value in (dict.fromkeys(_RARE_FIELDS) | state[1]).items():
            setattr(self, name, value)


def checked(record: Record) -> Record:
    """`record` after a replay of all its lines, with the winner of any six, and in plain types."""
    replayed = Record.from_game(record.game(), record.winner, record.metadata)
    if record.study is None:
        return replayed
    return replace(replayed, study=flattened(record.tree())[1])


def check_winner(declared: int | None, game: HexGame) -> None:
    if None not in (declared, game.winner) and declared != game.winner:
        raise ValueError(
            f"Player {declared} is given as the winner, but Player {game.winner} has six in a row"
        )


def _cell(move: Sequence[int]) -> Cell:
    try:
        q, r = move
        return _shared_cell(index(q), index(r))
    except (TypeError, ValueError):
        raise TypeError(f"a move must be two integers (q, r), not {brief(move)}") from None


@lru_cache(maxsize=2**14)
def _shared_cell(q: int, r: int) -> Cell:
    """Games use the same few cells. One tuple for each brings a move from 64 bytes down to 8."""
    return q, r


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
        game = start_of(record)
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


def start_of(record: Record) -> HexGame:
    """The position before the first move."""
    if record.setup is None:
        return HexGame(record.max_stones, record.radius, record.board_radius)
    return HexGame.from_dict(record.to_dict() | {"moves": []})


def _seat(name: object, mover: int, seats: dict[Code, int]) -> None:
    side = code_of(name)
    if side is None or seats.get(side) == mover:
        return
    if side in seats or mover in seats.values():
        raise ValueError(f"it is not the turn of {brief(name)}")
    seats[side] = mover
