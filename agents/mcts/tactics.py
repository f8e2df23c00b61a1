"""What the rules and the solver prove at a node, and which of its moves are defences.

A proof has a *relevance zone*: stones of the loser outside it change nothing. So one refuted turn
refutes all that differ only outside its zone, and only the zone of a threat can hold a defence.
"""

from agents.mcts.moves import keep_only
from agents.mcts.tree import LOST, OPEN, ROOT, WON, Nodes, children_of, settle, sign
from hexenv.engine.bits import highest_bit
from hexenv.engine.cells import NO_CELL, Cells
from hexenv.engine.jit import helper, inline
from hexenv.engine.reach import LEGAL, OUT_OF_REACH, legality
from hexenv.engine.state import NOBODY, STONES_PER_TURN, Board, Record, now, stone_count
from hexenv.engine.threats import blocks_needed_with, list_gaps, new_gap_list, smallest_blocks
from hexenv.search.tactics import find_threat, find_win, is_exhausted, list_zone, winning_turn

_ANY_BUDGET = 64  # bits


@inline
def room_left(board: Board) -> int:
    return board[0].max_stones - stone_count(board)


@inline
def proof_by_rules(board: Board) -> int:
    """For the mover: a six, one within the turn, or more threats than the turn can block."""
    position, cells = now(board), new_gap_list()
    if position.winner != NOBODY:
        return WON if position.winner == position.mover else LOST
    if list_gaps(board, position.mover, min(position.stones_left, room_left(board)), cells):
        return WON
    if smallest_blocks(board, 1 - position.mover, cells)[0] > position.stones_left:
        return LOST if room_left(board) >= position.stones_left + STONES_PER_TURN else OPEN
    return OPEN


@helper
def solve_node(
    board: Board,
    tree: Record,
    nodes: Nodes,
    work: Record,
    solver: Record,
    index: int,
    parent: int,
    budget: int,
) -> None:
    """Look for the mover's forced win at the node on the board, which the rules leave open."""
    node = nodes[index]
    if _is_won(board, tree, node, solver, budget):
        settle(node, WON * sign(node, now(board).mover))
        if node.proof == LOST:
            _refute_siblings(board, nodes, work, solver, parent)


@inline
def _is_won(board: Board, tree: Record, node: Record, solver: Record, budget: int) -> int:
    """The turns of a win; 0 if none is found, or none was with about as many nodes."""
    if budget == 0 or node.solved > highest_bit(budget):
        return 0
    turns = find_win(board, solver, tree.root_turns, budget)
    if not turns:
        node.solved = _ANY_BUDGET if is_exhausted(solver) else highest_bit(budget) + 1
    return turns


@helper
def _refute_siblings(board: Board, nodes: Nodes, work: Record, solver: Record, parent: int) -> None:
    (first, end), still_open = children_of(nodes[parent]), 0
    for index in range(first, end):
        still_open += nodes[index].proof == OPEN
    count = list_zone(board, solver, 1, work.zone) if still_open else -1
    for index in range(first, end if count >= 0 else first):
        if nodes[index].proof == OPEN and not _holds(work.zone, count, nodes[index].cell):
            settle(nodes[index], LOST)


@inline
def _holds(cells: Cells, count: int, cell: int) -> bool:
    found = False
    for index in range(count):
        found |= cells[index] == cell
    return found


@helper
def winning_stones(board: Board, tree: Record, nodes: Nodes, solver: Record) -> tuple[int, int]:
    """At the root: the first stones of the shortest win that is found, or else `NO_CELL`."""
    position, gaps = now(board), new_gap_list()
    for stones in range(1, min(position.stones_left, room_left(board)) + 1):
        if list_gaps(board, position.mover, stones, gaps):
            return gaps[0], NO_CELL
    first = second = NO_CELL
    last_node = solver.nodes + tree.root_nodes
    turns = _is_won(board, tree, nodes[ROOT], solver, tree.root_nodes)
    while turns:
        (first, second), budget = winning_turn(solver), last_node - solver.nodes
        turns = find_win(board, solver, turns - 1, budget) if turns > 2 and budget > 0 else 0
    return first, second


@helper
def narrow_to_blocks(board: Board, work: Record, count: int) -> tuple[int, bool]:
    """Under threat of a six, keep only the cells that can begin a block, and say so.

    Nothing is lost: a turn that does not lose holds such a cell, and may as well begin with it.
    """
    threats, blocks, found = new_gap_list(), new_gap_list(), 0
    length = list_gaps(board, 1 - now(board).mover, STONES_PER_TURN, threats)
    if length == 0:
        return count, False
    for index in range(length):
        blocks[found] = threats[index]
        found += blocks_needed_with(threats, length, threats[index]) <= now(board).stones_left
    if found == 0:
        return keep_only(work, count, threats, length), True
    return keep_only(work, count, blocks, found), True


@helper
def narrow_to_defences(
    board: Board, tree: Record, work: Record, solver: Record, count: int, budget: int
) -> tuple[int, bool, bool]:
    """The same under threat of a forced win, with the legal cells of its zone.

    Also gives whether nothing is lost: a first stone elsewhere may bring more of it into reach.
    """
    if budget == 0 or not find_threat(board, solver, tree.root_turns, budget):
        return count, False, False
    legal, are_all = 0, True
    for index in range(list_zone(board, solver, now(board).stones_left, work.zone)):
        work.zone[legal], fault = work.zone[index], legality(board, work.zone[index])
        legal += fault == LEGAL
        are_all &= fault != OUT_OF_REACH or now(board).stones_left == 1
    if legal == 0:
        return count, False, False
    return keep_only(work, count, work.zone, legal), True, are_all
