"""Positions as `HexLine.forward` takes them: their cells and lines, end to end."""

import numpy as np

from agents.hexline.accumulator import (
    SEEN_PER_STONE,
    Accumulator,
    clear,
    codes_at,
    follow,
    new_accumulator,
)
from agents.hexline.patterns import code_of
from agents.mcts.evaluators import Encoding
from hexenv import GameBatch
from hexenv.engine.cells import AXES, Integers, unpack
from hexenv.engine.jit import threaded_kernel
from hexenv.engine.state import Boards, now


def encode_lines(games: GameBatch) -> Encoding:
    stones = games.total_stones
    most = int(stones.sum()) * SEEN_PER_STONE  # Memory that is never touched costs nothing.
    (codes, lines), seen = np.empty((2, most, AXES), np.int32), np.empty((most, 2), np.int64)
    offsets, line_offsets = np.zeros((2, len(games) + 1), np.int64)
    accumulator = new_accumulator(int(stones.max(initial=0)) + 1)
    _write_lines(games._boards, accumulator, codes, lines, seen, offsets, line_offsets)
    counts, used = np.diff(offsets), slice(offsets[-1])
    mask = np.arange(counts.max(initial=0)) < counts[:, None]
    cells = np.empty((*mask.shape, 2), np.int64)
    for game, count in enumerate(counts.tolist()):
        cells[game, :count] = seen[offsets[game] : offsets[game + 1]]
    inputs = codes[used], lines[used], offsets, line_offsets, games.stones_left
    return Encoding(inputs, cells, mask)


@threaded_kernel
def _write_lines(
    boards: Boards,
    accumulator: Accumulator,
    codes: np.ndarray,
    lines: np.ndarray,
    cells: Integers,
    offsets: Integers,
    line_offsets: Integers,
) -> None:
    for game in range(len(boards)):
        clear(accumulator)
        follow(accumulator, boards[game], 0)
        start, first_line, mover = offsets[game], line_offsets[game], now(boards[game]).mover
        offsets[game + 1] = start + accumulator[0].seen_cells
        line_offsets[game + 1] = first_line + accumulator[0].seen_lines
        for at in range(start, offsets[game + 1]):
            entry = accumulator[accumulator[at - start].seen]
            cells[at, 0], cells[at, 1] = unpack(entry.cell)
            packed = codes_at(entry, mover, accumulator[0].board_radius)
            for axis in range(AXES):
                codes[at, axis] = code_of(packed, axis)
                lines[at, axis] = first_line + entry.lines[axis]
