"""`HexGame`: the checked, friendly face of the compiled engine."""

import math
import struct
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any, Self

import numpy as np

from hexenv import checks, render
from hexenv.checks import Cell, quote
from hexenv.engine import calls
from hexenv.engine.board import bounded, with_room
from hexenv.engine.calls import GAME_OVER, MOVER, NO_ROOM, direct
from hexenv.engine.cells import (
    BIAS,
    COORDINATE_LIMIT,
    NEAR,
    ORIGIN,
    Cells,
    cells_within,
    steps_within,
    unpack,
)
from hexenv.engine.listing import room_for_near
from hexenv.engine.patterns import ARM, THREAT, WIN_LENGTH
from hexenv.engine.reach import OCCUPIED, OFF_BOARD, OUT_OF_REACH, PAST_LIMIT
from hexenv.engine.state import (
    DEFAULT_RADIUS,
    FEW_SLOTS,
    NOBODY,
    STONE_LIMIT,
    STONES_PER_TURN,
    Board,
    copy_of,
    new_boards,
)
from hexenv.engine.symmetry import SYMMETRIES, transform
from hexenv.engine.view.placement import LARGEST_WIDTH, SMALLEST_WIDTH
from hexenv.search.alphabeta import MOST_DEPTH, Result, search
from hexenv.search.finder import solve_any
from hexenv.search.holding import Defences, find_defences
from hexenv.search.proof import MOST_PROOF_TURNS
from hexenv.search.solver import Solution, solve
from hexenv.setups import setup_arrays, setup_from_dict

# From the least that has room for a six, to the most that a view can hold.
BOARD_RADII = SMALLEST_WIDTH // 2, LARGEST_WIDTH // 2
FORMAT_VERSION = 2
_INFINITE_VERSION = 1  # It holds all but a bounded board, and older releases read it.
_FIRST_CAPACITY = 63
_LARGEST_RADIUS = 4 * COORDINATE_LIMIT  # from one corner of the coordinate limit to the other
_MOST_CELLS_TO_LIST = 20_000_000
_USUAL_GAPS = 64
_RULES = ("max_stones", "radius", "board_radius")

_STONES, _MOVER, _STONES_LEFT, _WINNER, _IS_OVER = range(5)  # the fields of `status`
_NO_CELLS = np.empty(0, np.int64)
_read_scored_moves = struct.Struct("3q").iter_unpack


class IllegalMoveError(ValueError):
    """A move or an undo that the rules forbid. The game is unchanged."""


class HexGame:
    """A game of hex Connect-6, in axial coordinates `(q, r)`.

    Player 0 opens with one stone, every later turn is two, and six in a line wins.

    Args:
        max_stones: The game is a draw once the board holds this many. At most 10,000, which
            is also the limit when it is `None`.
        radius: A stone must lie within this distance of another. At least 5.
        board_radius: Only cells within this distance of (0, 0) exist, and a full board is a draw.
            From 3 to 23, or `None` for the infinite grid.
    """

    _board: Board
    _moves: list[Cell]  # as the board has them, but quicker to hand out
    _max_stones: int | None
    _is_set_up: bool = False

    def __init__(
        self,
        max_stones: int | None = None,
        radius: int = DEFAULT_RADIUS,
        board_radius: int | None = None,
    ) -> None:
        if max_stones is not None:
            max_stones = checks.integer("max_stones", max_stones, 1, STONE_LIMIT)
        radius = checks.integer("radius", radius, ARM, _LARGEST_RADIUS)
        self._max_stones, self._moves = max_stones, []
        rules = max_stones or STONE_LIMIT, radius, checked_board_radius(board_radius)
        self._board = copy_of(_empty_board(*rules))

    # Other ways to start

    @classmethod
    def from_moves(cls, moves: Iterable[Iterable[int]], **options: Any) -> Self:
        """The game after `moves`, a series of `(q, r)`. `options` are those of `HexGame`."""
        game = cls(**options)
        game._replay(moves)
        return game

    @classmethod
    def from_position(
        cls, stones: Mapping[Cell, int], to_move: int, stones_left: int = 2, **options: Any
    ) -> Self:
        """A set-up position from `{(q, r): player}`. Reach is not checked, and a six is refused.

        Its stones are not in `moves`, and `undo` stops at it.
        """
        game = cls(**options)
        to_move = checks.integer("to_move", to_move, 0, 1)
        stones_left = checks.integer("stones_left", stones_left, 1, STONES_PER_TURN)
        cells, owners = setup_arrays(stones, game._max_stones or STONE_LIMIT, game.board_radius)
        game._reserve(len(cells))
        six = calls.set_up(game._board, cells, owners, to_move, stones_left)
        if six >= 0:
            where = unpack(int(cells[six]))
            raise ValueError(f"player {owners[six]} already has six in a line through {where}")
        game._is_set_up = True
        return game

    @classmethod
    def triangle(cls) -> Self:
        """Player 0 on (0, 0), (1, 0) and (0, 1), and Player 1 to place two."""
        return cls.from_position({(0, 0): 0, (1, 0): 0, (0, 1): 0}, to_move=1)

    # Moves

    def place(self, q: int, r: int) -> None:
        """Put the mover's stone on `(q, r)`, or raise `IllegalMoveError`."""
        if type(q) is not int or type(r) is not int:
            q, r = checks.integer("q", q), checks.integer("r", r)
        if abs(q) > COORDINATE_LIMIT or abs(r) > COORDINATE_LIMIT:
            raise self._refusal((q, r), PAST_LIMIT)
        verdict = direct.try_place(self._board, q, r)
        if not verdict:
            self._moves.append((q, r))
        elif verdict == NO_ROOM:
            self._reserve(1)
            self.place(q, r)
        else:
            raise self._refusal((q, r), verdict)

    def undo(self) -> None:
        """Take back the last stone, or raise `IllegalMoveError`."""
        if not direct.try_undo(self._board):
            raise IllegalMoveError("cannot undo: no move has been played")
        self._moves.pop()

    # State

    @property
    def board_radius(self) -> int | None:
        """How far the board reaches from (0, 0); `None` if it is infinite."""
        return int(self._board["board_radius"][0]) or None

    @property
    def current_player(self) -> int:
        """Who places the next stone: 0 or 1."""
        return direct.status(self._board)[_MOVER]

    @property
    def total_stones(self) -> int:
        """The stones on the board, those of a set-up included."""
        return direct.status(self._board)[_STONES]

    @property
    def stones_per_turn(self) -> int:
        """The stones in the present turn: 1 in the opening turn, else 2."""
        stones, _, stones_left, _, _ = direct.status(self._board)
        return STONES_PER_TURN if stones else stones_left

    @property
    def stones_this_turn(self) -> int:
        """The stones placed so far in the present turn: 0 or 1."""
        stones, _, stones_left, _, _ = direct.status(self._board)
        return STONES_PER_TURN - stones_left if stones else 0

    @property
    def stones_left(self) -> int:
        """The stones still to place in the present turn: 1 or 2."""
        return direct.status(self._board)[_STONES_LEFT]

    @property
    def winner(self) -> int | None:
        """The player with six in a line, if there is one."""
        winner = direct.status(self._board)[_WINNER]
        return None if winner == NOBODY else winner

    @property
    def is_over(self) -> bool:
        """Whether someone has won, the stone limit is reached, or the board is full."""
        return direct.status(self._board)[_IS_OVER]

    @property
    def moves(self) -> list[Cell]:
        """The moves so far, in order, as a new list."""
        return self._moves.copy()

    @property
    def stones(self) -> dict[Cell, int]:
        """Every stone on the board and its owner, as a new dict."""
        owners = self._board["owner"][1 : self.total_stones + 1].tolist()
        return dict(zip(_coordinates(self._cells()), owners, strict=True))

    @property
    def zhash(self) -> int:
        """A 64-bit hash of the stones, the mover and the point in the turn."""
        return direct.hash_of(self._board) % (1 << 64)

    # Cells to play

    def legal_moves(self) -> list[Cell]:
        """Every cell that `place` accepts. On the empty infinite board, (0, 0) stands for all."""
        if self.total_stones == 0 and self.board_radius:
            return _coordinates(ORIGIN + np.sort(np.append(steps_within(self.board_radius), 0)))
        return _coordinates(self._empty_cells_within(self._radius))

    def candidate_moves(self) -> list[Cell]:
        """The empty cells within two steps of a stone."""
        return _coordinates(self._empty_cells_within(NEAR))

    def scored_moves(self, limit: int = 20) -> list[tuple[int, int, int]]:
        """Up to `limit` candidates as `(q, r, score)`, best first for the mover."""
        limit = checks.integer("limit", limit, 0)
        room = room_for_near(self.total_stones, NEAR)
        cells, ranks, rows = (np.empty(length * room, np.int64) for length in (1, 1, 3))
        count = direct.best_cells(self._board, min(limit, room), cells, ranks, rows)
        return list(_read_scored_moves(rows[: 3 * count].data))

    # Tactics. `player=None` means the mover.

    def threats(self, player: int | None = None) -> list[tuple[Cell, ...]]:
        """The open windows with four or more stones of `player`, each as its six cells."""
        player = self.current_player if player is None else _player_code(player)
        found = np.empty((self._board["open"][self.total_stones, player, THREAT], 2), np.int64)
        calls.threat_windows(self._board, player, found)
        return sorted(
            tuple(unpack(first + k * step) for k in range(WIN_LENGTH))
            for first, step in found.tolist()
        )

    def forcing_moves(self) -> list[Cell]:
        """The cells where the mover's stone makes or extends a threat, or blocks one."""
        return self._gaps(direct.forcing_cells, None)

    def has_winning_move(self, player: int | None = None) -> bool:
        """Whether one more stone of `player` can make six."""
        return direct.winning_cells(self._board, _player_code(player), _NO_CELLS) > 0

    def count_winning_moves(self, player: int | None = None) -> int:
        """On how many cells one more stone of `player` makes six."""
        return len(self._gaps(direct.winning_cells, player))

    def max_line(self, q: int, r: int, player: int | None = None) -> int:
        """The longest run through `(q, r)` if `player` held that cell; 0 off the board."""
        limit = COORDINATE_LIMIT
        if not (type(q) is int is type(r) and -limit <= q <= limit and -limit <= r <= limit):
            q, r = checks.integer("q", q, -limit, limit), checks.integer("r", r, -limit, limit)
        return direct.longest_run(self._board, q, r, _player_code(player))[0]

    def would_win(self, q: int, r: int, player: int | None = None) -> bool:
        """Whether `player` would have six in a line through `(q, r)` by holding that cell."""
        return self.max_line(q, r, player) >= WIN_LENGTH

    # Searches

    def search(self, depth: int = 8, time_limit: float | None = None) -> dict[str, Any]:
        """Alpha-beta to `depth` stones, in whole turns, or until `time_limit` seconds have passed.

        Returns:
            `best_move`; `pv`, the expected cells from it on; `value` **for Player 0**, which is
            ±1 only when proven; `nodes`; and the `depth` completed. A finished game has no move.
        """
        depth, seconds = checks.integer("depth", depth, 1, MOST_DEPTH), _seconds(time_limit)
        if self.is_over:
            result = Result([], {0: 1.0, 1: -1.0, None: 0.0}[self.winner], 0, 0)
        else:
            result = search(self._board, depth, seconds)
        sign = -1 if self.current_player == 1 and not self.is_over else 1
        return {
            "best_move": result.line[0] if result.line else None,
            "value": sign * result.value + 0.0,
            "nodes": result.nodes,
            "pv": result.line,
            "depth": result.depth,
        }

    def solve(
        self,
        max_turns: int = 20,
        max_nodes: int = 1_000_000,
        time_limit: float | None = None,
        shortest: bool = True,
    ) -> Solution:
        """The mover's shortest win by turns that each force the opponent's whole reply.

        Args:
            max_turns: The longest win to look for, the completing turn included. At most 40.
            max_nodes: How many positions to search at most.
            time_limit: How many seconds to search at most.
            shortest: With `False`, the first win that is found, which is far quicker if it is long.
        """
        budget = _solver_budget(max_turns, max_nodes, time_limit)
        solver = solve if checks.flag("shortest", shortest) else solve_any
        return Solution() if self.is_over else solver(self._board, *budget)

    def defences(
        self, max_turns: int = 20, max_nodes: int = 1_000_000, time_limit: float | None = None
    ) -> Defences:
        """Whether the opponent threatens a forcing win, and which of the mover's turns stop all.

        The arguments are those of `solve`: `max_turns` is for the opponent's wins, and the
        budgets are for all turns together.
        """
        budget = _solver_budget(max_turns, max_nodes, time_limit)
        if self.is_over:
            return Defences()
        return find_defences(self._board, *budget, self.clone()._legal_after)

    # Copies

    def clone(self) -> Self:
        """An independent copy."""
        game = object.__new__(type(self))
        game.__dict__.update(self.__dict__, _board=copy_of(self._board), _moves=self._moves.copy())
        return game

    __copy__ = clone

    def transformed(self, k: int) -> Self:
        """The same game under symmetry `k` of the 12 about the origin, with the move order kept.

        0 to 5 are turns of 60 degrees. 6 to 11 swap q and r, and then turn.
        """
        k = checks.integer("k", k, 0, SYMMETRIES - 1)
        data = self.to_dict()
        for stones in (data["moves"], data.get("setup", {}).get("stones", [])):
            for stone in stones:
                stone[:2] = map(int, transform(stone[0], stone[1], k))
        try:
            return self.from_dict(data)
        except ValueError as error:
            raise ValueError(f"symmetry {k} takes this game too far out: {error}") from None

    def to_dict(self) -> dict[str, Any]:
        """The game as plain data, fit for JSON."""
        data: dict[str, Any] = {
            "version": _INFINITE_VERSION,
            "moves": list(map(list, self._moves)),
            "max_stones": self._max_stones,
            "radius": self._radius,
        }
        if board_radius := self.board_radius:
            data |= {"version": FORMAT_VERSION, "board_radius": board_radius}
        if self._is_set_up:
            start = self._board[self._setup_stones]
            stones = islice(self.stones.items(), self._setup_stones)
            data["setup"] = {
                "stones": sorted([q, r, owner] for (q, r), owner in stones),
                "to_move": int(start["mover"]),
                "stones_left": int(start["stones_left"]),
            }
        return data

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """The game that `to_dict` describes. Only `"moves"` is required."""
        checks.has_keys("a game", data, "moves")
        version = checks.integer("version", data.get("version", FORMAT_VERSION), 1)
        if version > FORMAT_VERSION:
            raise ValueError(f"this game has format version {version}: upgrade hexenv to read it")
        options = {name: data[name] for name in _RULES if name in data}
        if data.get("setup") is None:
            return cls.from_moves(data["moves"], **options)
        game = cls.from_position(*setup_from_dict(data["setup"]), **options)
        game._replay(data["moves"])
        return game

    def __getstate__(self) -> dict[str, Any]:
        extras = {k: v for k, v in vars(self).items() if k not in HexGame.__annotations__}
        return {"game": self.to_dict(), "extras": extras}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(HexGame.from_dict(state["game"])), **state["extras"])

    # Pictures

    def __repr__(self) -> str:
        return f"<HexGame: {self._summary()}>"

    def __str__(self) -> str:
        return render.to_text(scene_of(self))

    def _repr_svg_(self) -> str:
        return render.to_svg(scene_of(self))

    # Internals

    @classmethod
    def _around(cls, board: Board, max_stones: int | None, is_set_up: bool = False) -> Self:
        """A game that takes over `board`."""
        game = object.__new__(cls)
        game._board, game._max_stones, game._is_set_up = board, max_stones, is_set_up
        game._moves = _coordinates(game._cells()[game._setup_stones :])
        return game

    @property
    def _setup_stones(self) -> int:
        return int(self._board["setup_stones"][0])

    @property
    def _radius(self) -> int:
        return int(self._board["radius"][0])

    def _legal_after(self, cell: Cell) -> list[Cell]:
        game = self.clone()
        game.place(*cell)
        return game.legal_moves()

    def _cells(self) -> Cells:
        return self._board["cell"][1 : self.total_stones + 1]

    def _reserve(self, more: int) -> None:
        self._board = with_room(self._board[None], more)[0]

    def _follow(self, leader: Board, symmetry: int) -> None:
        """Take the moves of `leader` under a symmetry, in place of this game's own."""
        while (kept := direct.try_follow(self._board, leader, symmetry)) < 0:
            self._moves = []
            self._reserve(int(leader["stones"][0]) - self.total_stones)
        first = self._setup_stones if self._is_set_up else 0
        kept = min(kept - first, len(self._moves))
        self._moves[kept:] = map(unpack, self._cells()[first + kept :].tolist())

    def _replay(self, moves: Any) -> None:
        if not isinstance(moves, Iterable) or isinstance(moves, str | bytes | Mapping):
            raise TypeError(f"moves must be a series of (q, r), not {quote(moves)}")
        for number, move in enumerate(moves, 1):
            is_pair = type(move) in (tuple, list) and len(move) == 2
            if not (is_pair and type(move[0]) is int is type(move[1])):
                move = checks.cell(f"move {number}", move)
            try:
                self.place(*move)
            except IllegalMoveError as error:
                raise IllegalMoveError(f"move {number}: {error}") from None

    def _refusal(self, cell: Cell, verdict: int) -> IllegalMoveError:
        cause = {
            OCCUPIED: "the cell is occupied",
            OUT_OF_REACH: f"the cell is out of reach, more than {self._radius} from every stone",
            OFF_BOARD: f"the cell is off the board, more than {self.board_radius} from (0, 0)",
            PAST_LIMIT: f"coordinates must lie within ±{COORDINATE_LIMIT:,}",
            GAME_OVER: f"the game is over ({self._summary()})",
        }[verdict]
        return IllegalMoveError(f"cannot place at {quote(cell)}: {cause}")

    def _empty_cells_within(self, radius: int) -> Cells:
        stones, _, _, _, is_over = direct.status(self._board)
        if is_over or stones == 0:
            radius = NEAR  # Any will do.
        if radius > DEFAULT_RADIUS and self.board_radius:
            radius = min(radius, 2 * self.board_radius)
        if stones * 3 * radius**2 > _MOST_CELLS_TO_LIST:
            raise ValueError(f"radius {radius:,} allows too many moves to list")
        cells = np.empty(room_for_near(stones, radius), np.int64)
        return cells[: direct.near_cells(self._board, radius, cells)]

    def _gaps(self, list_cells: Callable[..., int], player: int | None) -> list[Cell]:
        """What a kernel that calls `add_gaps` finds, in order."""
        cells = np.empty(_USUAL_GAPS, np.int64)
        while (count := list_cells(self._board, _player_code(player), cells)) > len(cells):
            cells = np.empty(count, np.int64)
        return list(map(unpack, sorted(set(cells[:count].tolist())))) if count else []

    def _summary(self) -> str:
        count, mover, stones_left, winner, is_over = direct.status(self._board)
        stones = f"{count} stone{'' if count == 1 else 's'}"
        if winner != NOBODY:
            return f"{'XO'[winner]} won, {stones}"
        if self.board_radius and count == cells_within(self.board_radius):
            return f"drawn on a full board of {stones}"
        if is_over:
            return f"drawn at the limit of {stones}"
        return f"{'XO'[mover]} to place {stones_left}, {stones}"


def evaluate_moves(game: HexGame, top_n: int = 10) -> list[tuple[Cell, int]]:
    """The mover's `top_n` most promising cells as `((q, r), score)`, best first."""
    top_n = checks.integer("top_n", top_n, 0)
    return [((q, r), score) for q, r, score in checked_game(game).scored_moves(top_n)]


def find_winning_moves(game: HexGame, player: int | None = None) -> list[Cell]:
    """The cells where one stone of `player`, by default the mover, makes six."""
    return checked_game(game)._gaps(direct.winning_cells, player)


def checked_game(game: Any) -> HexGame:
    if not isinstance(game, HexGame):
        raise TypeError(f"game must be a HexGame, not {quote(game)}")
    return game


def checked_board_radius(board_radius: Any) -> int | None:
    if board_radius is None:
        return None
    return checks.integer("board_radius", board_radius, *BOARD_RADII)


def scene_of(game: HexGame) -> render.Scene:
    """What a picture of `game` shows: its stones, the latest turn and any winning line."""
    stones, moves, winner = game.stones, game.moves, game.winner
    last = [move for move in moves[-STONES_PER_TURN:] if stones[move] == stones[moves[-1]]]
    winning = [] if winner is None else _longest_run(game, moves[-1], winner)
    return render.Scene(stones, last, winning, game._summary(), board_radius=game.board_radius)


@lru_cache(maxsize=16)
def _empty_board(max_stones: int, radius: int, board_radius: int | None) -> Board:
    return bounded(new_boards(1, _FIRST_CAPACITY, max_stones, radius, FEW_SLOTS), board_radius)[0]


def _seconds(time_limit: float | None) -> float:
    return math.inf if time_limit is None else checks.positive("time_limit", time_limit)


def _solver_budget(
    max_turns: int, max_nodes: int, time_limit: float | None
) -> tuple[int, int, float]:
    """The turns, the nodes and the deadline."""
    return (
        checks.integer("max_turns", max_turns, 1, MOST_PROOF_TURNS),
        checks.integer("max_nodes", max_nodes, 1, sys.maxsize),
        time.perf_counter() + _seconds(time_limit),
    )


def _player_code(player: int | None) -> int:
    if player is None:
        return MOVER
    return (
        player
        if type(player) is int and 0 <= player <= 1
        else checks.integer("player", player, 0, 1)
    )


def _longest_run(game: HexGame, cell: Cell, player: int) -> list[Cell]:
    length, first, step = direct.longest_run(game._board, *cell, player)
    return [unpack(first + index * step) for index in range(length)]


def _coordinates(cells: Cells) -> list[Cell]:
    halves = (np.ascontiguousarray(cells).view(np.int32) - BIAS).tolist()  # r, and then q
    return list(zip(halves[1::2], halves[::2], strict=True))
