"""A game together with what is to be learned from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from math import isnan
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hexenv import HexGame, Record
from hexenv.checks import Cell
from hexenv.engine.cells import cells_within
from hexenv.records.matches import GIVEN_KEY
from hexenv.records.record import check_winner
from hexenv.records.site import NAME_KEYS

SELF, HEURISTIC, COLONY, LEAGUE, RECORD = "self", "heuristic", "colony", "league", "record"

_FARTHEST = np.iinfo(np.int16).max


class Decision(NamedTuple):
    """What a search found before stone number `ply`, counted from 0. Values are the mover's.

    The value is NaN where no search was made.
    """

    ply: int
    cells: NDArray[np.integer]
    policy: NDArray[np.floating]
    value: float = 0.0
    proven: int = 0
    strayed: bool = False  # whether a random cell was played in place of the search's


@dataclass(frozen=True, eq=False)
class Episode:
    """A game of n stones with P training positions, whose policy targets have T cells in all.

    On the infinite board it is shifted to open on (0, 0), which lets 16 bits hold a coordinate.

    Attributes:
        moves: int16 `(n, 2)`.
        winner: By a six or by a proof. None for a game that was cut off, or that filled its board.
        opponent: `self`, `heuristic`, `colony`, `league` or `record`.
        plies: int16 `(P,)`, the stones on the board in each position.
        values: float32 `(P,)`, for the mover. NaN where the outcome is unknown.
        offsets: int32 `(P + 1,)`, where each position's part of `cells` and `policy` begins.
        cells: int16 `(T, 2)`.
        policy: float16 `(T,)`.
        board_radius: None for the infinite board.
        players: The names of X and O. Self-play gives them, and a saved buffer keeps none.
        given_stones: The same for the random stones that the game began with.
    """

    moves: NDArray[np.int16]
    winner: int | None
    opponent: str
    plies: NDArray[np.int16]
    values: NDArray[np.float32]
    offsets: NDArray[np.int32]
    cells: NDArray[np.int16]
    policy: NDArray[np.float16]
    board_radius: int | None = None
    players: tuple[str, ...] = ()
    given_stones: int = 0

    @classmethod
    def from_decisions(
        cls,
        moves: Sequence[Cell],
        winner: int | None,
        decisions: Sequence[Decision],
        opponent: str = SELF,
        value_lambda: float = 1.0,
        board_radius: int | None = None,
    ) -> Self:
        origin = np.array(moves[0] if moves and not board_radius else (0, 0))
        cells = np.concatenate([np.empty((0, 2), int), *(each.cells for each in decisions)])
        policy = np.concatenate([[], *(each.policy for each in decisions)]).astype(np.float16)
        offsets = np.cumsum([0, *(len(each.cells) for each in decisions)])
        wanted = np.flatnonzero(policy)
        return cls(
            _shifted(np.array(moves).reshape(-1, 2), origin),
            winner,
            opponent,
            np.array([each.ply for each in decisions], np.int16),
            value_targets(decisions, winner, value_lambda, _fills(len(moves), board_radius)),
            np.searchsorted(wanted, offsets).astype(np.int32),
            _shifted(cells[wanted], origin),
            policy[wanted],
            board_radius,
        )

    @classmethod
    def from_record(cls, record: Record | HexGame) -> Self:
        """Each stone after the first becomes the policy target of the position before it."""
        if isinstance(record, HexGame):
            record = Record.from_game(record)
        if record.setup is not None:
            raise ValueError("a game from a set-up position cannot be trained on")
        board = record.board_radius  # Of the other rules, training knows the defaults only.
        played = HexGame.from_moves(record.moves, board_radius=board)
        check_winner(record.winner, played)
        decisions = [
            Decision(ply, np.array([cell]), np.ones(1)) for ply, cell in enumerate(record.moves)
        ]
        winner = played.winner if record.winner is None else record.winner
        return cls.from_decisions(record.moves, winner, decisions[1:], RECORD, board_radius=board)

    def __len__(self) -> int:
        return len(self.plies)

    @property
    def is_drawn(self) -> bool:
        return self.winner is None and _fills(len(self.moves), self.board_radius)

    def record(self, **notes: Any) -> Record:
        notes |= {"opponent": self.opponent, **dict(zip(NAME_KEYS, self.players, strict=False))}
        if self.given_stones:
            notes[GIVEN_KEY] = self.given_stones
        return Record(self.moves.tolist(), self.winner, notes, board_radius=self.board_radius)


def board_name(board_radius: int | None) -> str:
    return f"a board of radius {board_radius}" if board_radius else "the infinite board"


def _fills(stones: int, board_radius: int | None) -> bool:
    return board_radius is not None and stones == cells_within(board_radius)


def mover_at(ply: int) -> int:
    """Who places stone number `ply`: 0, 1, 1, 0, 0, 1, 1, and so on."""
    return (ply + 1) // 2 % 2


def value_targets(
    decisions: Sequence[Decision], winner: int | None, value_lambda: float, is_full: bool = False
) -> NDArray[np.float32]:
    """TD(λ) returns for each mover, from the outcome backwards. A proof overrides them.

    What follows a stray stone says nothing of the position before it, so that keeps the search's
    value. A game that was cut off is no draw: the last search's value stands in for its outcome,
    or with a λ of 1 its targets are NaN, back to the last proof or stray stone. Only a full
    board is a draw.
    """
    targets = np.empty(len(decisions), np.float32)
    for_player_0 = np.nan if winner is None else _sign(winner)
    if winner is None and is_full:
        for_player_0 = 0.0
    elif winner is None and value_lambda < 1:
        for last in islice((each for each in reversed(decisions) if not isnan(each.value)), 1):
            for_player_0 = _sign(mover_at(last.ply)) * last.value
    for index, decision in reversed(list(enumerate(decisions))):
        sign = _sign(mover_at(decision.ply))
        blend = sign * for_player_0
        if not isnan(decision.value):
            blend = value_lambda * blend + (1 - value_lambda) * decision.value
        targets[index] = target = decision.proven or (decision.value if decision.strayed else blend)
        for_player_0 = sign * target
    return targets


def _sign(player: int) -> int:
    return 1 - 2 * player


def _shifted(cells: NDArray[np.integer], origin: NDArray[np.integer]) -> NDArray[np.int16]:
    cells = cells - origin
    if np.abs(cells).max(initial=0) > _FARTHEST:
        raise ValueError(f"the game reaches more than {_FARTHEST:,} cells from its first stone")
    return cells.astype(np.int16)
