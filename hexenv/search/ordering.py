"""How unlikely a forcing turn is to begin the shortest win: its *cost*, `SCALE` times -ln(odds).

The cost is a sum of weights, one for each feature of the position and of the turn.
`scripts/tools/tune_ordering.py` fits them by logistic regression.
"""

import numpy as np

from hexenv.engine.bits import count_bits, highest_bit
from hexenv.engine.cells import AXES, HALF_BITS, NO_CELL, Integers, alignment, distance
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import patterns_at
from hexenv.engine.patterns import ARM, BYTE_BITS, MIDDLE, TRIPLE, open_by_stones
from hexenv.engine.state import STONES_PER_TURN, Board, Record, now, open_windows, stone_count
from hexenv.search.turns import FIRST, SECOND, clear_cells

SCALE = 16
# A row for each feature, and a column for each of its values:
#   0 to 4  each line through the turn's stones, by the stones in its fullest open windows, and
#           then by the number of those
#   5, 6    the open triples that the attacker is left with, and those of the defender
#   7       the binary logarithm of the number of forcing turns
#   8       the stones of the attack's first turn, or 0 in a later one; 3 more under threat
#   9       the steps from the attack's last turn, less one
#   10      half the open pairs that the turn makes
WEIGHTS = np.array(
    [
        [15, 0, 0, 0, 0, 0, 0, 0],
        [0, 10, 11, 10, 9, 8, 7, 0],
        [0, 8, 8, -10, -16, -21, -12, 0],
        [0, -14, -12, -33, -31, -13, 0, 0],
        [0, 7, -5, -14, -10, 11, 0, 0],
        [13, 9, 9, 8, 4, -4, -11, -7],
        [2, 4, 7, -1, -2, -4, -4, 18],
        [4, 4, -2, 1, -2, 6, 5, 5],
        [13, 20, 10, 4, -5, -21, 0, 0],
        [-14, -14, -8, 3, 5, 16, 8, 21],
        [5, 4, 2, -3, 2, -1, 12, -1],
    ]
)
_FULLEST = 4
_TRIPLES_LEFT, _ENEMY_TRIPLES, _CHOICE, _STAGE, _STEPS, _PAIRS_MADE = range(5, len(WEIGHTS))
_LAST_COLUMN = WEIGHTS.shape[1] - 1

# A line's *worth* has its windows and its cost as fields of one number, so that they add at once.
_FIELD_BITS = 6
_FIELD = (1 << _FIELD_BITS) - 1
_PAIRS, _TRIPLES, _THREATS, _COST = range(0, 4 * _FIELD_BITS, _FIELD_BITS)

# Many turns share a cell. Its note has its worth on each axis, and then these.
_TOTAL, _DISTANCE, _CELL, _STAMP = range(AXES, AXES + 4)
_NOTES, _NOTES_ACROSS = 256, 16
ORDERING_FIELDS = [("notes", np.int64, (_NOTES, _STAMP + 1))]


@helper
def rate_turns(
    board: Board, work: Record, start: int, is_first: bool, weights: Integers, costs: Integers
) -> None:
    """Fill in the `costs` of the turns that `push_forcing_turns` just listed from `start` on."""
    clear_cells(work)  # for a new stamp
    position, last_attack = now(board), 0 if is_first else _last_own_stone(board)
    triples = open_windows(position, position.mover, TRIPLE)
    stage = position.stones_left * is_first + (STONES_PER_TURN + 1) * (work.danger_length > 0)
    shared = weights[_STAGE, stage] + _weight(weights, _CHOICE, highest_bit(work.top - start))
    shared += _weight(weights, _ENEMY_TRIPLES, open_windows(position, 1 - position.mover, TRIPLE))
    for index in range(start, work.top):
        turn = work.turns[index]
        worth, steps = _turn_worth(board, work, turn[FIRST], turn[SECOND], last_attack, weights)
        left = triples + (worth >> _TRIPLES & _FIELD) - (worth >> _THREATS & _FIELD)
        costs[index] = (
            shared
            + (worth >> _COST)
            + _weight(weights, _TRIPLES_LEFT, max(left, 0))
            + _weight(weights, _PAIRS_MADE, (worth >> _PAIRS & _FIELD) // 2)
            + (0 if is_first else _weight(weights, _STEPS, steps - 1))
        )


@inline
def _weight(weights: Integers, feature: int, value: int) -> int:
    return weights[feature, min(value, _LAST_COLUMN)]


@inline
def _last_own_stone(board: Board) -> int:
    ply = stone_count(board)
    while board[ply].owner != now(board).mover:
        ply -= 1
    return ply


@inline
def _turn_worth(
    board: Board, work: Record, first: int, second: int, last_attack: int, weights: Integers
) -> tuple[int, int]:
    """The worth of all lines through a turn's cells, and its distance from the attack's last."""
    axis, steps = alignment(first, second)
    note = work.notes[_note_on(board, work, first, last_attack, weights)]
    worth, near = note[_TOTAL], note[_DISTANCE]
    if steps:
        both = MIDDLE | 1 << (ARM + steps)
        worth += _line_worth(board, first, axis, both, weights) - note[axis]
    if second == NO_CELL:
        return worth, near
    note = work.notes[_note_on(board, work, second, last_attack, weights)]
    return worth + note[_TOTAL] - (note[axis] if steps else 0), min(near, note[_DISTANCE])


@inline
def _note_on(board: Board, work: Record, cell: int, last_attack: int, weights: Integers) -> int:
    """Where the note on `cell` is, once it is written."""
    index = (cell + (cell >> HALF_BITS) * _NOTES_ACROSS) & _NOTES - 1
    note = work.notes[index]
    if note[_CELL] != cell or note[_STAMP] != work.stamp:
        note[_TOTAL], note[_CELL], note[_STAMP] = 0, cell, work.stamp
        for axis in range(AXES):
            note[axis] = _line_worth(board, cell, axis, MIDDLE, weights)
            note[_TOTAL] += note[axis]
        if last_attack:
            one, other = board[last_attack].cell, board[last_attack - 1].cell
            note[_DISTANCE] = min(distance(one, cell), distance(other, cell))
    return index


@inline
def _line_worth(board: Board, cell: int, axis: int, added: int, weights: Integers) -> int:
    """Of the line through `cell`, with the stones of the pattern `added`."""
    own, enemy = patterns_at(board, cell, axis, now(board).mover)
    by_stones = open_by_stones(own | added, enemy)
    stones = min(highest_bit(by_stones | 1) // BYTE_BITS, _FULLEST)
    windows = count_bits(by_stones >> (stones * BYTE_BITS))
    counted = windows << (stones * _FIELD_BITS) >> 2 * _FIELD_BITS  # Single stones drop out.
    return (weights[stones, windows] << _COST) + counted
