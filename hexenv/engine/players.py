"""The random and heuristic players, and fair openings.

Each function takes a game that is still on and 64 random bits, and gives a legal cell.
"""

from hexenv.engine.bits import below, fraction, lowest_bit, mix, shift_down
from hexenv.engine.board import still_open
from hexenv.engine.cells import AXES, NEAR_STEPS, NO_CELL, ORIGIN, STEPS
from hexenv.engine.jit import cold, helper, inline
from hexenv.engine.lines import patterns_at
from hexenv.engine.patterns import ARM, COVERED, PAIR, open_by_tier
from hexenv.engine.reach import is_free, stones_near
from hexenv.engine.scoring import score
from hexenv.engine.state import PLAYERS, Board, now, stone_count
from hexenv.engine.threats import new_gap_list, smallest_blocks, winning_cell

Ranked = tuple[int, int]  # a rank and its cell

TIE_BREAK_BITS = 24
TRIES_PER_HOP = 32
MOST_HOPS = 4  # Each hop is at most `NEAR`, and the default radius is four times that.


@cold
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


@cold
def opening_move(board: Board, noise: int) -> int:
    """A random cell close to the stones that gives the mover no open three."""
    if stone_count(board) == 0:
        return ORIGIN
    tries = 0
    while True:
        noise = mix(noise)
        cell = _near_a_stone(board, noise, min(1 + tries // TRIES_PER_HOP, MOST_HOPS))
        quiet = is_free(board, cell)
        for axis in range(AXES):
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
    position, blocks = now(board), new_gap_list()
    best = (-1, NO_CELL)
    for index in range(smallest_blocks(board, 1 - position.mover, blocks)[1]):
        best = _better(board, best, blocks[index], noise)
    if best[1] != NO_CELL:
        return best[1]
    for player in range(PLAYERS):
        best = _best_in_pairs(board, player, best, noise)
    for index in range(len(NEAR_STEPS)):
        if is_free(board, position.cell + NEAR_STEPS[index]):
            best = _better(board, best, position.cell + NEAR_STEPS[index], noise)
    return best[1]


@inline
def _best_in_pairs(board: Board, player: int, best: Ranked, noise: int) -> Ranked:
    ply = now(board).latest[player, PAIR]
    while ply:
        for axis in range(AXES):
            windows, own = still_open(board, ply, PAIR, axis)
            empty = COVERED[windows] & ~own
            while empty:
                cell = board[ply].cell + (lowest_bit(empty) - ARM) * STEPS[axis]
                best = _better(board, best, cell, noise)
                empty &= empty - 1
        ply = board[ply - 1].latest[player, PAIR]
    return best


@helper
def _better(board: Board, best: Ranked, cell: int, noise: int) -> Ranked:
    """`best`, or `cell` if that outranks it. A rank is a score with random bits to break ties."""
    rank = score(board, cell) << TIE_BREAK_BITS | shift_down(mix(noise ^ cell), 64 - TIE_BREAK_BITS)
    return (rank, cell) if rank > best[0] else best
