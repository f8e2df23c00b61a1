"""The random and heuristic players, and fair openings.

Each function takes a game that is still on and 64 random bits, and gives a legal cell.
"""

from hexenv.engine.bits import below, fraction, lowest_bit, mix, shift_down
from hexenv.engine.board import still_open
from hexenv.engine.cells import AXES, NEAR_STEPS, NO_CELL, ORIGIN, STEPS, Cells, room_to_limit
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import patterns_at
from hexenv.engine.patterns import ARM, COVERED, LINE_LENGTH, PAIR, open_by_tier
from hexenv.engine.reach import is_free, stones_near
from hexenv.engine.scoring import MOST_WITHOUT_PAIRS, score
from hexenv.engine.state import PLAYERS, Board, now, stone_count
from hexenv.engine.threats import new_gap_list, smallest_blocks, winning_cell

Ranked = tuple[int, int]  # a rank and its cell

TIE_BREAK_BITS = 24
TRIES_PER_HOP = 32
MOST_TRIES = 10_000  # A bounded board may have no quiet cell left.
MOST_HOPS = 4  # Each hop is at most `NEAR`, and the default radius is four times that.


@helper
def random_move(board: Board, noise: int) -> int:
    """One of the empty cells near the stones, each as likely as any other."""
    if stone_count(board) == 0:
        return ORIGIN
    while True:
        noise = mix(noise)
        cell = _near_a_stone(board, noise, 1)
        noise = mix(noise)
        # A cell near n stones is drawn n times as often, so it is kept one time in n.
        if is_free(board, cell) and below(noise, stones_near(board, cell)) == 0:
            return cell


@helper
def opening_move(board: Board, noise: int) -> int:
    """A random cell close to the stones that gives the mover no open three."""
    if stone_count(board) == 0:
        return ORIGIN
    tries = 0
    while True:
        noise = mix(noise)
        cell = _near_a_stone(board, noise, min(1 + tries // TRIES_PER_HOP, MOST_HOPS))
        quiet = is_free(board, cell)
        for axis in range(AXES if tries < MOST_TRIES else 0):
            own, enemy = patterns_at(board, cell, axis, now(board).mover)
            quiet &= open_by_tier(own, enemy) == 0  # The stone would be in no open pair.
        if quiet:
            return cell
        tries += 1


@helper
def heuristic_move(board: Board, epsilon: float, noise: int) -> int:
    """Win, or else block, or else take the best score. With chance `epsilon`, play at random."""
    cell = NO_CELL
    if stone_count(board) > 0 and fraction(noise) >= epsilon:
        cell = winning_cell(board)
        if cell == NO_CELL:
            cell = _best_cell(board, noise)
    return random_move(board, noise) if cell == NO_CELL else cell


@inline
def _near_a_stone(board: Board, noise: int, hops: int) -> int:
    cell = board[1 + below(noise, stone_count(board))].cell
    for _ in range(hops):
        noise = mix(~noise)  # a sequence apart from the caller's
        cell += NEAR_STEPS[below(noise, len(NEAR_STEPS))]
    return cell


@helper
def _best_cell(board: Board, noise: int) -> int:
    """The best cell of a smallest block; else the best in an open pair or by the last stone."""
    position, cells = now(board), new_gap_list()
    best, count = (-1, NO_CELL), smallest_blocks(board, 1 - position.mover, cells)[1]
    if count:
        return _best_of(board, best, cells, count, noise)[1]
    for player in range(PLAYERS):
        ply = position.latest[player, PAIR]
        while ply:
            if count > len(cells) - AXES * LINE_LENGTH:
                best, count = _best_of(board, best, cells, count, noise), 0
            count = _add_pair_gaps(board, ply, cells, count)
            ply = board[ply - 1].latest[player, PAIR]
    best, count = _best_of(board, best, cells, count, noise), 0
    if (
        best[0] >> TIE_BREAK_BITS > MOST_WITHOUT_PAIRS
        and room_to_limit(position.cell) > LINE_LENGTH
    ):
        return best[1]
    for index in range(len(NEAR_STEPS)):
        cells[count] = position.cell + NEAR_STEPS[index]
        count += room_to_limit(cells[count]) >= 0
    return _best_of(board, best, cells, count, noise)[1]


@inline
def _add_pair_gaps(board: Board, ply: int, cells: Cells, count: int) -> int:
    """Add to `count` cells the gaps of the open pairs that a stone made. Gives the new count."""
    for axis in range(AXES):
        windows, own = still_open(board, ply, PAIR, axis)
        empty = COVERED[windows] & ~own
        while empty:
            cells[count] = board[ply].cell + (lowest_bit(empty) - ARM) * STEPS[axis]
            empty, count = empty & empty - 1, count + 1
    return count


@helper
def _best_of(board: Board, best: Ranked, cells: Cells, count: int, noise: int) -> Ranked:
    """`best`, or an empty cell that outranks it. A rank is a score with random bits for ties."""
    scores, (top_rank, top_cell) = new_gap_list(), best
    top_score = max(top_rank >> TIE_BREAK_BITS, 0)
    for index in range(count):
        scores[index] = score(board, cells[index])
        top_score = max(top_score, scores[index])
    tied = 0
    for index in range(count):
        cells[tied] = cells[index]
        tied += scores[index] == top_score
    for index in range(tied):
        tie_break = shift_down(mix(noise ^ cells[index]), 64 - TIE_BREAK_BITS)
        rank = top_score << TIE_BREAK_BITS | tie_break
        top_rank, top_cell = max(rank, top_rank), cells[index] if rank > top_rank else top_cell
    return top_rank, top_cell
