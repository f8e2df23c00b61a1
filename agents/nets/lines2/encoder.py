"""Positions as `HexLine2.forward` takes them: their cells and segments, end to end."""

import threading

import numpy as np

from agents.hexline2.accumulator import (
    ACCUMULATOR,
    ENTRIES,
    MOST_STONES,
    NEIGHBOUR_LINKS,
    SUPPORTED_LINKS,
    Accumulators,
    follow,
    is_active,
    stones_left_out,
)
from agents.hexline2.evaluate import colony_cell
from agents.hexline2.lines import partners_in, pattern_in
from agents.mcts.evaluators import Encoding
from hexenv import GameBatch
from hexenv.engine.bits import lowest_bit
from hexenv.engine.cells import AXES, NO_CELL, Integers, unpack
from hexenv.engine.jit import helper, inline, threaded_kernel
from hexenv.engine.patterns import LINE_LENGTH
from hexenv.engine.state import (
    DEFAULT_RADIUS,
    STONE_LIMIT,
    Board,
    Boards,
    Record,
    new_boards,
    now,
    stone_count,
)
from hexenv.search.solver import Solvers, fresh_solver
from hexenv.search.tactics import find_threat
from hexenv.search.workspace import SEARCH_STONES, refill

# A cell's row has its three patterns and then its neighbours; a segment's, its pattern and cells.
CELL_COLUMNS = AXES + len(NEIGHBOUR_LINKS)
SEGMENT_COLUMNS = LINE_LENGTH

_THREAT_TURNS, _THREAT_NODES = 12, 64

_thread = threading.local()


def encode_segments(games: GameBatch) -> Encoding:
    if not hasattr(_thread, "memory"):
        _thread.memory = np.zeros(1, ACCUMULATOR), np.zeros(ENTRIES, np.int32)
    stones = int(games.total_stones.clip(max=MOST_STONES).sum())
    most = stones * len(SUPPORTED_LINKS) + len(games)  # Memory that is never touched costs nothing.
    rows, places = np.empty((most, CELL_COLUMNS), np.int32), np.empty((most, 2), np.int64)
    segments = np.empty((stones * AXES, SEGMENT_COLUMNS), np.int32)
    offsets = np.zeros((2, len(games) + 1), np.int64)
    accumulators, numbers = _thread.memory
    _write_positions(games._boards, accumulators, numbers, rows, segments, places, offsets)
    counts = np.diff(offsets[0])
    mask = np.arange(counts.max(initial=0)) < counts[:, None]
    cells = np.empty((*mask.shape, 2), np.int64)
    for game, count in enumerate(counts.tolist()):
        cells[game, :count] = places[offsets[0, game] : offsets[0, game + 1]]
    inputs = rows[: offsets[0, -1]], segments[: offsets[1, -1]], *offsets, games.stones_left
    return Encoding(inputs, cells, mask)


@threaded_kernel
def _write_positions(
    boards: Boards,
    accumulators: Accumulators,
    numbers: np.ndarray,
    rows: np.ndarray,
    segments: np.ndarray,
    places: Integers,
    offsets: Integers,
) -> None:
    """`numbers` is zeros before and after. Meanwhile it has each active entry's number."""
    accumulator = accumulators[0]
    for game in range(len(boards)):
        board, start = boards[game], offsets[0, game]
        accumulator.entries = 0  # It may be another mover's.
        follow(accumulator, board, stones_left_out(stone_count(board)))
        colony = colony_cell(board)
        places[start, 0], places[start, 1] = unpack(
            now(board).cell if colony == NO_CELL else colony
        )
        offsets[0, game + 1] = _write_cells(accumulator, numbers, rows, places, start)
        offsets[1, game + 1] = _write_segments(accumulator, numbers, segments, offsets[1, game])
        for entry in range(accumulator.entries):
            numbers[entry] = 0


@helper
def _write_cells(
    accumulator: Record, numbers: np.ndarray, rows: np.ndarray, places: Integers, start: int
) -> int:
    """The colony's cell, and then the active ones. Gives where they end."""
    count = 0
    for entry in range(1, accumulator.entries):
        if is_active(accumulator, entry):
            count += 1
            numbers[entry] = count
    for column in range(CELL_COLUMNS):
        rows[start, column] = 0
    for entry in range(1, accumulator.entries):
        if numbers[entry]:
            at = start + numbers[entry]
            places[at, 0], places[at, 1] = unpack(accumulator.cells[entry])
            for axis in range(AXES):
                rows[at, axis] = pattern_in(accumulator.lines[entry, axis])
            for index in range(len(NEIGHBOUR_LINKS)):
                rows[at, AXES + index] = numbers[accumulator.links[entry, NEIGHBOUR_LINKS[index]]]
    return start + 1 + count


@helper
def _write_segments(accumulator: Record, numbers: np.ndarray, segments: np.ndarray, at: int) -> int:
    for index in range(accumulator.stones):
        entry = accumulator.stone_entries[index]
        for axis in range(AXES):
            if partners_in(accumulator.lines[entry, axis]):
                _write_segment(accumulator, numbers, entry, axis, segments[at])
                at += 1
    return at


@inline
def _write_segment(
    accumulator: Record, numbers: np.ndarray, entry: int, axis: int, row: np.ndarray
) -> None:
    for column in range(SEGMENT_COLUMNS):
        row[column] = 0
    row[0], column = pattern_in(accumulator.lines[entry, axis]), 1
    places = partners_in(accumulator.lines[entry, axis])
    while places:
        row[column] = numbers[accumulator.links[entry, axis * LINE_LENGTH + lowest_bit(places)]]
        column, places = column + (row[column] != 0), places & places - 1


def is_threatened(games: GameBatch) -> np.ndarray:
    """For each game, whether the solver soon finds a win for the opponent if the mover passes."""
    stones = int(games.total_stones.max(initial=0)) + SEARCH_STONES
    work, found = new_boards(1, stones, STONE_LIMIT, DEFAULT_RADIUS)[0], np.empty(len(games), bool)
    _find_threats(games._boards, work, fresh_solver(len(games) * _THREAT_NODES, wide=False), found)
    return found


@threaded_kernel
def _find_threats(boards: Boards, work: Board, solvers: Solvers, found: np.ndarray) -> None:
    for game in range(len(boards)):
        refill(work, boards[game])
        found[game] = find_threat(work, solvers[0], _THREAT_TURNS, _THREAT_NODES) > 0
