"""Training batches, encoded on demand from the moves of games.

A position is the moves before it, as an `(n, 2)` array from a legal game with the default rules.
Its target is some cells, `(k, 2)`, and their weights, `(k,)`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agents.hexline.field import SEEN_PER_STONE, Field, clear, code_of, follow, is_move, new_field
from hexenv.engine.board import clear as clear_board
from hexenv.engine.board import place
from hexenv.engine.cells import AXES, COORDINATE_LIMIT, Cells, pack
from hexenv.engine.jit import helper, threaded_kernel
from hexenv.engine.patterns import THREAT
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.state import (
    DEFAULT_RADIUS,
    PLAYERS,
    STONE_LIMIT,
    Board,
    capacity_of,
    is_over,
    new_boards,
    now,
    open_windows,
)
from hexenv.engine.symmetry import SYMMETRIES, transform
from hexenv.engine.threats import list_gaps, new_gap_list
from hexenv.engine.view.cache import ViewCache, new_view_caches
from hexenv.engine.view.placement import DEFAULT_WIDTH, action_of, place_view
from hexenv.engine.view.planes import PLANES, show_view

THREAT_COUNTS = 4  # the mover's fours and fives, and the opponent's
_AREA = DEFAULT_WIDTH**2
_ALL_LEGAL = -1


@dataclass(frozen=True, eq=False)
class WindowBatch:
    observations: np.ndarray  # (B, 7, 19, 19)
    masks: np.ndarray  # (B, 361), bool
    policy: np.ndarray  # (B, 361); a row adds up to 1, or to 0 if its target is out of view
    threats: np.ndarray  # (B, 4)


@dataclass(frozen=True, eq=False)
class LineBatch:
    codes: np.ndarray  # (N, 3), for the cells of all positions, end to end
    lines: np.ndarray  # (N, 3): the lines that they lie on, numbered end to end too
    offsets: np.ndarray  # (B + 1,): where each position's cells begin
    line_offsets: np.ndarray  # (B + 1,): and its lines
    stones_left: np.ndarray  # (B,)
    masks: np.ndarray  # (N,), bool: the cells that the policy is over
    policy: np.ndarray  # (N,); a position's add up to 1, or to 0 if its target is out of sight
    threats: np.ndarray  # (B, 4)
    cells: np.ndarray  # (N,), packed

    @property
    def inputs(self) -> tuple[np.ndarray, ...]:
        """The arguments of `HexLine`."""
        return self.codes, self.lines, self.offsets, self.line_offsets, self.stones_left


def encode_windows(
    moves: Sequence[np.ndarray],
    cells: Sequence[np.ndarray],
    policies: Sequence[np.ndarray],
    symmetries: np.ndarray,
) -> WindowBatch:
    """What a window network sees of each position, after its game is put through a symmetry."""
    size, symmetries = len(moves), np.asarray(symmetries)
    if symmetries.shape != (size,) or not np.isin(symmetries, range(SYMMETRIES)).all():
        raise ValueError(f"symmetries must be {size} numbers from 0 to {SYMMETRIES - 1}")
    planes = np.empty((size, PLANES, _AREA), np.float32)
    masks, policy = np.zeros((size, _AREA), np.int8), np.zeros((size, _AREA), np.float32)
    threats = np.empty((size, THREAT_COUNTS), np.float32)
    inputs, view_cache = (
        _inputs(moves, cells, policies, symmetries),
        new_view_caches(1, DEFAULT_WIDTH)[0],
    )
    _check(_write_windows(*inputs, view_cache, planes, masks, policy, threats))
    policy /= np.maximum(policy.sum(axis=1, keepdims=True), np.finfo(np.float32).tiny)
    observations = planes.reshape(size, PLANES, DEFAULT_WIDTH, DEFAULT_WIDTH)
    return WindowBatch(observations, masks.view(bool), policy, threats)


def encode_lines(
    moves: Sequence[np.ndarray], cells: Sequence[np.ndarray], policies: Sequence[np.ndarray]
) -> LineBatch:
    """What `hex-line` sees of each position."""
    size, inputs = len(moves), _inputs(moves, cells, policies, None)
    most = sum(map(len, moves)) * SEEN_PER_STONE  # Memory that is never touched costs nothing.
    (codes, lines), seen = np.empty((2, most, AXES), np.int32), np.empty(most, np.int64)
    masks, policy = np.empty(most, bool), np.empty(most, np.float32)
    offsets, left = np.zeros((2, size + 1), np.int64), np.empty(size, np.int64)
    threats, field = (
        np.empty((size, THREAT_COUNTS), np.float32),
        new_field(capacity_of(inputs[0]) + 1),
    )
    _check(_write_lines(*inputs, field, codes, lines, seen, masks, policy, offsets, left, threats))
    used = slice(offsets[0, -1])
    network_inputs = codes[used], lines[used], offsets[0], offsets[1], left
    return LineBatch(*network_inputs, masks[used], policy[used], threats, seen[used])


def _inputs(
    moves: Sequence[np.ndarray],
    cells: Sequence[np.ndarray],
    policies: Sequence[np.ndarray],
    symmetries: np.ndarray | None,
) -> tuple[Board, Cells, Cells, Cells, Cells, np.ndarray]:
    """A board with room, the moves and where each position's begin, and the same for targets."""
    if len(moves) != len(cells) or list(map(len, cells)) != list(map(len, policies)):
        raise ValueError("each position needs its target cells, and a weight for each of them")
    board = new_boards(1, max(map(len, moves), default=0), STONE_LIMIT, DEFAULT_RADIUS)[0]
    weights = np.concatenate([np.empty(0), *policies], dtype=np.float32)
    return board, *_end_to_end(moves, symmetries), *_end_to_end(cells, symmetries), weights


def _end_to_end(parts: Sequence[np.ndarray], symmetries: np.ndarray | None) -> tuple[Cells, Cells]:
    lengths = list(map(len, parts))
    q, r = np.concatenate([np.empty((0, 2), np.int64), *filter(len, parts)], dtype=np.int64).T
    if symmetries is not None:
        each = np.repeat(symmetries, lengths)
        q, r = np.choose(each, [transform(q, r, k) for k in range(SYMMETRIES)])
    if max(abs(q).max(initial=0), abs(r).max(initial=0)) > COORDINATE_LIMIT:
        raise ValueError(f"coordinates must lie within ±{COORDINATE_LIMIT:,}")
    return pack(q, r), np.cumsum([0, *lengths], dtype=np.int64)


def _check(faulty: int) -> None:
    if faulty != _ALL_LEGAL:
        raise ValueError(f"position {faulty} of the batch is not one of a legal game still on")


@helper
def _replay(board: Board, cells: Cells, placed: bool) -> bool:
    """Whether `cells` are a legal game that is still on. `placed` places each stone's view too."""
    clear_board(board)
    for index in range(len(cells) + 1):
        if placed:
            place_view(board, DEFAULT_WIDTH)
        if is_over(board) or (index < len(cells) and legality(board, cells[index]) != LEGAL):
            return False
        if index < len(cells):
            place(board, cells[index])
    return True


@helper
def _count_threats(board: Board, counts: np.ndarray) -> None:
    for side in range(PLAYERS):
        player = now(board).mover ^ side
        fives = list_gaps(board, player, 1, new_gap_list()) // 2
        counts[2 * side], counts[2 * side + 1] = (
            open_windows(now(board), player, THREAT) - fives,
            fives,
        )


@threaded_kernel
def _write_windows(
    board: Board,
    played: Cells,
    played_at: Cells,
    targets: Cells,
    targets_at: Cells,
    weights: np.ndarray,
    view_cache: ViewCache,
    planes: np.ndarray,
    masks: np.ndarray,
    policy: np.ndarray,
    threats: np.ndarray,
) -> int:
    for row in range(len(planes)):
        if not _replay(board, played[played_at[row] : played_at[row + 1]], True):
            return row
        corner = show_view(board, view_cache, planes[row], masks[row])
        _count_threats(board, threats[row])
        for index in range(targets_at[row], targets_at[row + 1]):
            action = action_of(corner, DEFAULT_WIDTH, targets[index])
            if action >= 0:
                policy[row, action] += weights[index] * masks[row, action]
    return _ALL_LEGAL


@threaded_kernel
def _write_lines(
    board: Board,
    played: Cells,
    played_at: Cells,
    targets: Cells,
    targets_at: Cells,
    weights: np.ndarray,
    field: Field,
    codes: np.ndarray,
    lines: np.ndarray,
    cells: Cells,
    masks: np.ndarray,
    policy: np.ndarray,
    offsets: Cells,
    stones_left: Cells,
    threats: np.ndarray,
) -> int:
    for row in range(len(stones_left)):
        if not _replay(board, played[played_at[row] : played_at[row + 1]], False):
            return row
        stones_left[row] = now(board).stones_left
        _count_threats(board, threats[row])
        clear(field)
        follow(field, board)
        start, first_line = offsets[0, row], offsets[1, row]
        end = start + field[0].seen_cells
        offsets[0, row + 1], offsets[1, row + 1] = end, first_line + field[0].seen_lines
        for at in range(start, end):
            spot = field[field[at - start].seen]
            cells[at], masks[at] = spot.cell, is_move(spot)
            for axis in range(AXES):
                codes[at, axis] = code_of(spot.codes[now(board).mover], axis)
                lines[at, axis] = first_line + spot.lines[axis]
        target = slice(targets_at[row], targets_at[row + 1])
        _share_out(targets[target], weights[target], cells[start:end], policy[start:end])
    return _ALL_LEGAL


@helper
def _share_out(targets: Cells, weights: np.ndarray, cells: Cells, policy: np.ndarray) -> None:
    """Give each cell its weight, as a share of those of all the targets that are among them."""
    whole = 0.0
    for at in range(len(cells)):
        policy[at] = 0
    for index in range(len(targets)):
        for at in range(len(cells)):
            if cells[at] == targets[index]:
                policy[at] += weights[index]
                whole += weights[index]
                break
    for at in range(len(cells) if whole else 0):
        policy[at] /= whole
