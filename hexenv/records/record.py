"""One game, as files hold it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import index
from typing import Any, Self

from hexenv.checks import Cell
from hexenv.engine.state import DEFAULT_RADIUS
from hexenv.game import FORMAT_VERSION, HexGame
from hexenv.records.errors import brief


@dataclass(init=False, slots=True)
class Record:
    """A game's moves, who won it, and what else its file said.

    Attributes:
        moves: `(q, r)` cells in playing order.
        winner: 0, 1, or None for a drawn or unfinished game. A win may have come off the board,
            by resignation or on time.
        metadata: Anything that JSON can hold. Text from a file is kept as it was written,
            control characters included.
        max_stones, radius: The options of `HexGame`.
        setup: The position that the moves start from, as `HexGame.to_dict` gives it, or None.
    """

    moves: list[Cell]
    winner: int | None
    metadata: dict[str, Any]
    max_stones: int | None
    radius: int
    setup: dict[str, Any] | None

    def __init__(
        self,
        moves: Iterable[Sequence[int]],
        winner: int | None = None,
        metadata: Mapping[str, Any] | None = None,
        *,
        max_stones: int | None = None,
        radius: int = DEFAULT_RADIUS,
        setup: Mapping[str, Any] | None = None,
    ) -> None:
        if isinstance(winner, bool) or winner not in (0, 1, None):
            raise ValueError(f"winner must be 0, 1 or None, not {brief(winner)}")
        self.moves = [_cell(move) for move in moves]
        self.winner = None if winner is None else int(winner)
        self.metadata = dict(metadata or {})
        self.max_stones = max_stones
        self.radius = radius
        self.setup = None if setup is None else dict(setup)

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
        )

    def game(self) -> HexGame:
        """A new game with every move played.

        Raises:
            ValueError: A move is illegal, or `winner` contradicts a six on the board.
        """
        game = HexGame.from_dict(self.to_dict())
        check_winner(self.winner, game)
        return game

    def to_dict(self) -> dict[str, Any]:
        """A line of our JSON Lines format: `HexGame.to_dict`, the winner and any metadata."""
        data = {
            "version": FORMAT_VERSION,
            "moves": [[q, r] for q, r in self.moves],
            "winner": self.winner,
            "max_stones": self.max_stones,
            "radius": self.radius,
        }
        if self.setup is not None:
            data["setup"] = self.setup
        if self.metadata:
            data["metadata"] = self.metadata
        return data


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
