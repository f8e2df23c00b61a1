"""The random and heuristic players, and fair openings.

Each function takes a game that is still on and 64 random bits, and gives a legal cell.
"""

from hexenv.engine.bits import below, fraction, lowest_bit, mix, shift_down
from hexenv.engine.board import still_open
from hexenv.engine.cells import AXES, NEAR_STEPS, NO_CELL, ORIGIN, STEPS
from hexenv.engine.jit import helper, inline
from hexenv.engine.lines import patterns_at
from hexenv.engine.patterns import ARM, COVERED, PAIR, THREAT, fullest
from hexenv.engine.reach import is_free, stones_near
from hexenv.engine.scoring import score
from hexenv.engine.state import PLAYERS, Board, now, stone_count
from hexenv.engine.threats import TOO_MANY, blocks_needed_with, winning_cell

TIE_BREAK_BITS = 24
SCORE_BITS = 32
FAIR_STONES = 2  # An opening leaves no open window with more stones than this.
TRIES_PER_HOP = 32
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
        for axis in range(AXES):
            own, enemy = patterns_at(board, cell, axis, now(board).mover)
            quiet &= fullest(own, enemy) < FAIR_STONES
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
        noise = mix(noise)
        cell += NEAR_STEPS[below(noise, len(NEAR_STEPS))]
    return cell


@helper
def _best_cell(board: Board, noise: int) -> int:
    """The best gap of an enemy threat if there is one; else of any pair, or by the last stone."""
    position = now(board)
    enemy = 1 - position.mover
    if position.open[enemy, THREAT]:
        return _best_gap(board, enemy, THREAT, noise)[1]
    rank, cell = -1, NO_CELL
    for player in range(PLAYERS):
        gap_rank, gap = _best_gap(board, player, PAIR, noise)
        if gap_rank > rank:
            rank, cell = gap_rank, gap
    for index in range(len(NEAR_STEPS)):
        near = position.cell + NEAR_STEPS[index]
        near_rank = _rank(board, near, noise) if is_free(board, near) else -1
        if near_rank > rank:
            rank, cell = near_rank, near
    return cell


@helper
def _best_gap(board: Board, player: int, tier: int, noise: int) -> tuple[int, int]:
    """The rank and cell of the best gap in the open windows of `player` in `tier`."""
    best_rank, best = -1, NO_CELL
    ply = now(board).latest[player, tier]
    while ply:
        for axis in range(AXES):
            windows, own = still_open(board, ply, tier, axis)
            empty = COVERED[windows] & ~own
            while empty:
                cell = board[ply].cell + (lowest_bit(empty) - ARM) * STEPS[axis]
                rank = _rank(board, cell, noise)
                if tier == THREAT:  # The start of a smallest complete block outranks any score.
                    spared = TOO_MANY - blocks_needed_with(board, player, cell)
                    rank += spared << (SCORE_BITS + TIE_BREAK_BITS)
                if rank > best_rank:
                    best_rank, best = rank, cell
                empty &= empty - 1
        ply = board[ply - 1].latest[player, tier]
    return best_rank, best


@inline
def _rank(board: Board, cell: int, noise: int) -> int:
    """The cell's score, with random low bits that break ties."""
    return score(board, cell) << TIE_BREAK_BITS | shift_down(mix(noise ^ cell), 64 - TIE_BREAK_BITS)
