"""The private copy of a board that a search runs on."""

from hexenv.engine.batched import fill_from
from hexenv.engine.board import empty_out, resized, still_open
from hexenv.engine.cells import AXES
from hexenv.engine.jit import helper, kernel
from hexenv.engine.patterns import TIER_BITS, TIERS, WHOLE_TIER, WIN_LENGTH
from hexenv.engine.state import PLAYERS, Board, stone_count

SEARCH_STONES = 256  # No search places more than this on top of its position.


def working_copy(board: Board) -> Board:
    """A copy with room to search in. Its present stones must never be taken back."""
    copy = resized(board[None], int(board["stones"][0]) + SEARCH_STONES)[0]
    _prepare(copy)
    return copy


@helper
def refill(copy: Board, board: Board) -> None:
    """Make a board that has the room into a working copy of another."""
    empty_out(copy)
    fill_from(copy, board)
    _forget_blocked_windows(copy)


@kernel
def _prepare(board: Board) -> None:
    _forget_blocked_windows(board)


@helper
def _forget_blocked_windows(board: Board) -> None:
    """Take blocked windows off the walks, which in a long game are mostly made of them."""
    for ply in range(1, stone_count(board) + 1):
        stone, raised = board[ply], 0
        for tier in range(TIERS):
            for axis in range(AXES):
                windows = still_open(board, ply, tier, axis)[0]
                raised |= windows << (tier * TIER_BITS + axis * WIN_LENGTH)
            for player in range(PLAYERS):
                stone.latest[player, tier] = board[ply - 1].latest[player, tier]
            if raised >> (tier * TIER_BITS) & WHOLE_TIER:
                stone.latest[stone.owner, tier] = ply
        stone.raised = raised
