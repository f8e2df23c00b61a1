"""What a tree search asks of the solver: any win, the opponent's threat, and a proof's zone.

Each leaves the board as it was. The solver's table and proofs last from one call to the next.
"""

from hexenv.engine.bits import highest_bit
from hexenv.engine.cells import Cells
from hexenv.engine.jit import helper, inline
from hexenv.engine.state import STONES_PER_TURN, Board, Record, now, stone_count
from hexenv.search.best_first import (
    MERGED,
    NARROW,
    NO_BOUND,
    NO_WIN,
    TURNS,
    WIDE,
    begin_search,
    search_on,
)
from hexenv.search.turns import FIRST, SECOND, undo_to
from hexenv.search.zones import zone_of

COMPLETE_NODES = 1_024  # From this budget on, half of it is kept for a complete search.
_LEAST_BOUND, _BOUND_PER_DOUBLING = 20, 6  # of the nodes


@helper
def find_win(board: Board, solver: Record, most_turns: int, nodes: int) -> int:
    """The turns of any forcing win of the mover that `nodes` more nodes find, or 0.

    It begins with merged blocks, and with the lines that are likely enough for such a budget.
    """
    limit, is_complete = solver.nodes + nodes, nodes >= COMPLETE_NODES
    begin_search(board, solver, most_turns, likely_bound(nodes), MERGED)
    result = _search(board, solver, limit - nodes // 2 * is_complete)
    if is_complete and 0 <= result < NO_WIN:
        begin_search(board, solver, most_turns, NO_BOUND, WIDE if solver.wide else NARROW)
        result = _search(board, solver, limit)
    return solver.proofs[-result, TURNS] if result < 0 else 0


@helper
def find_threat(board: Board, solver: Record, most_turns: int, nodes: int) -> int:
    """`find_win` for the opponent, if the mover passed. A four wins in one turn."""
    stones_left = pass_turn(board)
    turns = find_win(board, solver, most_turns, nodes)
    take_back_pass(board, stones_left)
    return turns


@inline
def winning_turn(solver: Record) -> tuple[int, int]:
    """The first turn of the win just found. If it is one stone, the second cell is `NO_CELL`."""
    return solver.proofs[-solver.result, FIRST], solver.proofs[-solver.result, SECOND]


@inline
def is_exhausted(solver: Record) -> bool:
    """After no win was found: whether the search was complete, so more nodes would not help."""
    return solver.result == NO_WIN


@helper
def list_zone(board: Board, solver: Record, stones: int, cells: Cells) -> int:
    """Fill `cells` with the relevance zone of the win just found, and give their number.

    So many more `stones` of the defender, 1 or 2, leave the attacker a forcing win if all of them
    lie outside the zone. The cells of the attack come first. Gives -1 if there is no such win, if
    the cells do not fit, or if the win might then come too late for the stone limit.
    """
    if solver.result >= 0:
        return -1
    is_threat = solver.attacker != now(board).mover
    first_turn = STONES_PER_TURN if is_threat else now(board).stones_left
    later_turns = 2 * STONES_PER_TURN * (solver.proofs[-solver.result, TURNS] - 1)
    if stone_count(board) + stones + first_turn + later_turns > board[0].max_stones:
        return -1
    if not is_threat:
        return zone_of(board, solver, stones, cells)
    stones_left = pass_turn(board)
    count = zone_of(board, solver, stones, cells)
    take_back_pass(board, stones_left)
    return count


@inline
def likely_bound(nodes: int) -> int:
    """The cost past which a line is not worth a part of so many nodes."""
    return _LEAST_BOUND + _BOUND_PER_DOUBLING * highest_bit(nodes | 1)


@inline
def pass_turn(board: Board) -> int:
    """Give up the stones that are left, which still count for the stone limit. Gives how many."""
    position = now(board)
    stones_left = position.stones_left + 0
    position.mover, position.stones_left = 1 - position.mover, STONES_PER_TURN
    board[0].max_stones -= stones_left
    return stones_left


@inline
def take_back_pass(board: Board, stones_left: int) -> None:
    position = now(board)
    position.mover, position.stones_left = 1 - position.mover, stones_left
    board[0].max_stones += stones_left


@inline
def _search(board: Board, solver: Record, node_limit: int) -> int:
    result = search_on(board, solver, node_limit)
    undo_to(board, solver.stones[0])
    return result
