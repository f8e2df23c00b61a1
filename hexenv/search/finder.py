"""The search for any win from Python: scopes, budgets, and a proof's line and zone."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from hexenv.engine.cells import NO_CELL, Cells, unpack
from hexenv.engine.jit import kernel, threaded_kernel
from hexenv.engine.state import Board
from hexenv.search.best_first import (
    BLOCKS,
    MERGED,
    NARROW,
    NEXT,
    NO_BOUND,
    NO_WIN,
    TURNS,
    UNSETTLED,
    WIDE,
    begin_search,
    search_on,
)
from hexenv.search.solver import SLICE_NODES, Solution, Solvers, Turn, end_line, fresh_solver, play
from hexenv.search.tactics import likely_bound, pass_turn, take_back_pass
from hexenv.search.turns import FIRST, MOST_CELLS, SECOND, undo_to
from hexenv.search.workspace import working_copy
from hexenv.search.zones import zone_of

EVERY_SCOPE = (MERGED, NARROW, WIDE)


class Finder:
    """Looks for wins on its own copy of a board, all within one budget.

    Attributes:
        board: The copy. Stones may be added to it between searches.
        nodes: Those used so far.
        out_of_budget: Whether nodes, time or memory ran out.
    """

    def __init__(self, board: Board, max_nodes: int, deadline: float) -> None:
        self.board = working_copy(board)
        self._solver = fresh_solver(max_nodes, wide=True)
        self._max_nodes, self._deadline = max_nodes, deadline
        self._zone = np.empty(MOST_CELLS, np.int64)
        self.nodes = 0
        self.out_of_budget = False

    def find(self, max_turns: int, nodes: int, scopes: Sequence[int] = EVERY_SCOPE) -> int:
        """The result of `best_first` for the mover, in the first scope that settles it."""
        limit = min(self.nodes + nodes, self._max_nodes)
        for scope in scopes:
            result = self._search(max_turns, scope, limit)
            if result < 0 or result == NO_WIN or (result == UNSETTLED and scope != MERGED):
                break
        return result

    def turns(self, proof: int) -> int:
        return int(self._solver["proofs"][0, -proof, TURNS])

    def zone(self, stones: int) -> list[int] | None:
        """That of the win just found; `None` if it is too large."""
        count = _list_zone(self.board, self._solver, stones, self._zone)
        return None if count < 0 else self._zone[:count].tolist()

    def line(self, proof: int) -> list[tuple[int, int]]:
        """Play out a proof without merged blocks, against the longest defence."""
        proofs, row, cells = self._solver["proofs"][0], -proof, []
        while proofs[row, TURNS] > 1:
            cells += play(self.board, _turn_in(proofs[row]))
            blocks = proofs[row + 1 : row + 1 + proofs[row, BLOCKS]]
            if not len(blocks):
                break
            block = blocks[proofs[blocks[:, NEXT], TURNS].argmax()]
            cells += play(self.board, _turn_in(block))
            row = block[NEXT]
        return list(map(unpack, cells + end_line(self.board, must_block=bool(cells))))

    @contextmanager
    def passing(self) -> Iterator[None]:
        """Let the opponent move, while this lasts."""
        stones_left = _pass(self.board, 0)
        yield
        _pass(self.board, stones_left)

    def _search(self, turns: int, scope: int, limit: int) -> int:
        nodes, result = limit - self.nodes, UNSETTLED
        if scope == MERGED:
            limit -= nodes // 2
        while result == UNSETTLED and self.nodes < limit and not self.out_of_budget:
            end = min(self.nodes + SLICE_NODES, limit)
            result, used = _search_slice(self.board, self._solver, turns, scope, nodes, end)
            self.nodes, turns = min(used, self._max_nodes), 0
            if result == UNSETTLED:  # A slice ends early only if the proofs fill their memory.
                self.out_of_budget = used < end or time.perf_counter() >= self._deadline
        if result == UNSETTLED and turns == 0:
            _abandon(self.board, self._solver)
        return result

    def check_budget(self) -> bool:
        """Whether there are nodes and time for another search."""
        self.out_of_budget |= self.nodes >= self._max_nodes or time.perf_counter() >= self._deadline
        return not self.out_of_budget


def solve_any(board: Board, max_turns: int, max_nodes: int, deadline: float) -> Solution:
    """The first win that is found. Blocks are not merged, so that its line shows its length."""
    finder = Finder(board, max_nodes, deadline)
    result = finder.find(max_turns, max_nodes, (NARROW, WIDE))
    if result < 0:
        return Solution(True, finder.turns(result), finder.line(result), finder.nodes)
    return Solution(nodes=finder.nodes, out_of_budget=result != NO_WIN)


def _turn_in(row: np.ndarray) -> Turn:
    return tuple(int(cell) for cell in (row[FIRST], row[SECOND]) if cell != NO_CELL)


@threaded_kernel
def _search_slice(
    board: Board, solvers: Solvers, turns: int, scope: int, nodes: int, node_limit: int
) -> tuple[int, int]:
    """`search_on`: anew if `turns` is not 0, for a budget of `nodes`. Also gives the nodes used."""
    solver = solvers[0]
    if turns:
        begin_search(
            board, solver, turns, likely_bound(nodes) if scope == MERGED else NO_BOUND, scope
        )
    return search_on(board, solver, node_limit), solver.nodes


@kernel
def _abandon(board: Board, solvers: Solvers) -> None:
    undo_to(board, solvers[0].stones[0])


@threaded_kernel
def _list_zone(board: Board, solvers: Solvers, stones: int, cells: Cells) -> int:
    return zone_of(board, solvers[0], stones, cells)


@kernel
def _pass(board: Board, stones_left: int) -> int:
    """Pass, or take back the pass that gave up `stones_left`."""
    if stones_left == 0:
        return pass_turn(board)
    take_back_pass(board, stones_left)
    return 0
