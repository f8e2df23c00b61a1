"""What only the root gets: a win without a search, and the heuristic, distant cells and noise."""

from agents.hexline2.evaluate import colony_cell
from agents.mcts.tactics import winning_stones
from agents.mcts.tree import (
    MOST_CHILDREN,
    OPEN,
    ROOT,
    WON,
    Nodes,
    children_of,
    clear_node,
    set_children,
    sign,
)
from hexenv.engine.bits import below, mix
from hexenv.engine.cells import NO_CELL, Q_STEP, distance
from hexenv.engine.jit import helper, inline
from hexenv.engine.reach import LEGAL, legality
from hexenv.engine.scoring import score
from hexenv.engine.state import DEFAULT_RADIUS, Board, Record, now, stone_count

ROOT_WIDTH = 2  # The root begins as if it had been widened so often,
ROOT_MARGIN = 100.0  # and takes children of any logit.
DISTANT_CELLS = 4
DISTANT_TRIES = 64
MOST_CHECKS = 1_000  # simulations past the budget, in search of a turn that is not refuted


@helper
def settle_root(board: Board, tree: Record, nodes: Nodes, solver: Record) -> None:
    """Find a win that needs no search. A proof that the kept subtree cannot show is dropped."""
    root, mover = nodes[ROOT], now(board).mover
    if root.proof * sign(root, mover) != WON or not _has_winning_child(nodes):
        root.proof = OPEN
    tree.checks_left = MOST_CHECKS if tree.root_nodes else 0
    first, second = winning_stones(board, tree, nodes, solver)
    if first == NO_CELL:
        return
    # The tree becomes that one turn, so that the search for its second stone finds it.
    tree.used[0] = 0
    for cell in (root.cell, first, second):
        if cell != NO_CELL or tree.used[0] == ROOT:
            node = nodes[tree.used[0]]
            clear_node(node, cell, mover, 1.0)
            node.proof, node.visits, node.value = WON, 1, 1.0
            tree.used[0] += 1
    for index in range(tree.used[0] - 1):
        set_children(nodes[index], index + 1, 1, False)


@inline
def _has_winning_child(nodes: Nodes) -> bool:
    (first, end), found = children_of(nodes[ROOT]), False
    for index in range(first, end):
        found |= nodes[index].proof == WON
    return found


@helper
def explore_from_root(board: Board, tree: Record, work: Record, count: int, is_forced: bool) -> int:
    """Change the root's moves, whose logits are probabilities by now. Gives their new count."""
    if tree.adjacent_share or tree.far_share:
        _blend_in_heuristic(board, tree, work, count)
    if (tree.adds_distant or tree.is_prepared) and not is_forced and stone_count(board):
        count = _add_distant_cells(board, tree, work, count)
    _add_noise(tree, work, count)
    for k in range(count):
        tree.trials[k] = 0
    tree.rounds = 0
    return count


@helper
def _nearest_stone(board: Board, cell: int) -> int:
    nearest = distance(now(board).cell, cell)
    for ply in range(1, stone_count(board)):
        nearest = min(nearest, distance(board[ply].cell, cell))
    return nearest


@inline
def _blend_in_heuristic(board: Board, tree: Record, work: Record, count: int) -> None:
    """The heuristic's own policy goes by the square of a cell's score."""
    total = 0.0
    for index in range(count):
        total += (1.0 + score(board, work.cells[index])) ** 2
    for index in range(count):
        cell = work.cells[index]
        share = tree.adjacent_share if _nearest_stone(board, cell) == 1 else tree.far_share
        wish = (1.0 + score(board, cell)) ** 2 / total
        work.logits[index] += share * (wish - work.logits[index])


@inline
def _add_distant_cells(board: Board, tree: Record, work: Record, count: int) -> int:
    """Add the colony's cell and a few random ones. Gives the new count.

    To explore, they are at a set distance and have an average prior. When the root is widened they
    are any legal cells, with the least prior.
    """
    nearest, farthest, prior = tree.nearest, tree.farthest, 1 / count
    if not tree.adds_distant:
        nearest, farthest, prior = 1, min(board[0].radius, DEFAULT_RADIUS), work.logits[count - 1]
    most, noise = min(count + DISTANT_CELLS, MOST_CHILDREN), tree.seed + tree.simulations[0]
    cell, span = colony_cell(board), 2 * farthest + 1
    for _ in range(DISTANT_TRIES):
        fits = cell != NO_CELL and nearest <= _nearest_stone(board, cell) <= farthest
        if fits and count < most and legality(board, cell) == LEGAL:
            count = _add_move(work, count, cell, prior)
        if count == most:
            break
        noise = mix(noise)
        step = below(mix(~noise), span * span)
        cell = board[1 + below(noise, stone_count(board))].cell
        cell += (step // span - farthest) * Q_STEP + step % span - farthest
    return count


@inline
def _add_move(work: Record, count: int, cell: int, prior: float) -> int:
    for index in range(count):
        if work.cells[index] == cell:
            work.logits[index] = max(work.logits[index], prior)
            return count
    work.cells[count], work.logits[count] = cell, prior
    return count + 1


@inline
def _add_noise(tree: Record, work: Record, count: int) -> None:
    """Mix in the Dirichlet noise, and make the priors add up to 1."""
    priors = draws = 1e-30
    for index in range(count):
        priors += work.logits[index]
        draws += abs(tree.noise[index])
    for index in range(count):
        prior = work.logits[index] / priors
        work.logits[index] = prior + tree.noise_share * (tree.noise[index] / draws - prior)
