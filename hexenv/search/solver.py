"""The solver from Python: deepening, budgets and the winning line."""

import itertools
import math
import threading
import time
from dataclasses import dataclass, field

import numpy as np

from hexenv.engine.bits import GOLDEN
from hexenv.engine.calls import choose_cell, status, try_place, try_undo, winning_move
from hexenv.engine.cells import NO_CELL, unpack
from hexenv.engine.state import Board
from hexenv.search.best_first import BEST_FIRST_FIELDS
from hexenv.search.forcing import FORCING_FIELDS
from hexenv.search.ordering import ORDERING_FIELDS
from hexenv.search.proof import PROOF_FIELDS, TOO_DEEP, UNDECIDED, WON, list_blocks, prove_slice
from hexenv.search.turns import SCORE, TURN_FIELDS
from hexenv.search.workspace import working_copy
from hexenv.search.zones import ZONE_FIELDS

SOLVER = np.dtype(
    [
        *FORCING_FIELDS,
        *TURN_FIELDS,
        *PROOF_FIELDS,
        *ORDERING_FIELDS,
        *BEST_FIRST_FIELDS,
        *ZONE_FIELDS,
    ],
    align=True,
)
SLICE_NODES = 1_000  # between looks at the clock
Turn = tuple[int, ...]  # packed cells
Stop = threading.Event | None  # By it, another thread ends a search as if its time had run out.

_memory = threading.local()
_salts = itertools.count(1)


@dataclass(frozen=True)
class Solution:
    """What `HexGame.solve` found.

    Attributes:
        win: Whether the mover has a proven win. False alone proves nothing.
        turns: The mover's turns that the win takes, the completing one included; else `None`.
        line: Both sides' cells in playing order against the longest defence, ending in the six.
        nodes: The positions searched.
        out_of_budget: Whether nodes or time ran out, so that a win, or a shorter one, may remain.
    """

    win: bool = False
    turns: int | None = None
    line: list[tuple[int, int]] = field(default_factory=list)
    nodes: int = 0
    out_of_budget: bool = False


Solvers = np.ndarray  # of one `SOLVER`: Python cannot pass a record by itself


def is_due(deadline: float, stop: Stop) -> bool:
    return time.perf_counter() >= deadline or (stop is not None and stop.is_set())


def new_salt() -> int:
    """A number to mix into a table's keys. No result depends on which it is."""
    return next(_salts) * GOLDEN % (1 << 63)


def fresh_solver(nodes: float, wide: bool) -> Solvers:
    """This thread's `SOLVER`, with an empty table that suits a search of about `nodes`."""
    if not hasattr(_memory, "solver"):
        _memory.solver = np.zeros(1, SOLVER)
    solver = _memory.solver
    rows = int(min(nodes, solver["table"].shape[1] - 1))
    solver["table_mask"] = (1 << rows.bit_length()) - 1
    solver["salt"], solver["wide"] = new_salt(), wide
    solver["nodes"] = solver["overflowed"] = solver["proof_rows"] = 0
    return solver


class Prover:
    """Searches one position, either with only the best spare stones or `wide`, with them all."""

    def __init__(
        self, board: Board, wide: bool, max_nodes: float, deadline: float, stop: Stop = None
    ) -> None:
        self._board = working_copy(board)
        self._solver = fresh_solver(max_nodes, wide)
        self._max_nodes, self._deadline, self._stop = max_nodes, deadline, stop
        self.nodes = 0
        self.out_of_budget = False

    def shortest_win(self, max_turns: int) -> tuple[int, Turn]:
        """The turns of the shortest win, and the first of them; 0 if none is found."""
        if winning_move(self._board) != NO_CELL and self._prove(1)[0] == WON:
            return 1, ()
        for turns in range(2, max_turns + 1):
            verdict, turn = self._prove(turns)
            if verdict == WON:
                return turns, turn
            if verdict != TOO_DEEP:
                break
        self.out_of_budget |= bool(self._solver["overflowed"][0])
        return 0, ()

    def line(self, turns: int, turn: Turn) -> list[tuple[int, int]]:
        """Play out a win that `shortest_win` found. The proof exists, so no budget applies."""
        self._max_nodes = self._deadline = math.inf
        cells: list[int] = []
        while turns > 1:
            cells += play(self._board, turn)
            turns, turn, block = self._longest_defence(turns - 1)
            cells += play(self._board, block)
        return [unpack(cell) for cell in cells + end_line(self._board, must_block=bool(cells))]

    def all_blocks_lose(self, max_turns: int) -> bool:
        """Whether the mover needs both stones to block, and loses by force after any such block."""
        blocks = self._blocks()
        return bool(blocks) and all(self._win_after(block, max_turns)[0] for block in blocks)

    def _prove(self, turns: int) -> tuple[int, Turn]:
        while not self.out_of_budget:
            limit = int(min(self.nodes + SLICE_NODES, self._max_nodes))
            verdict, *turn = prove_slice(self._board, self._solver, turns, limit)
            self.nodes, turns = int(min(self._solver["nodes"][0], self._max_nodes)), 0
            if verdict != UNDECIDED:
                return verdict, tuple(cell for cell in turn if cell != NO_CELL)
            self.out_of_budget = limit >= self._max_nodes or is_due(self._deadline, self._stop)
        return UNDECIDED, ()

    def _blocks(self) -> list[Turn]:
        count = list_blocks(self._board, self._solver)
        return [tuple(block) for block in self._solver["turns"][0, :count, :SCORE].tolist()]

    def _win_after(self, block: Turn, max_turns: int) -> tuple[int, Turn]:
        play(self._board, block)
        win = self.shortest_win(max_turns)
        for _ in block:
            try_undo(self._board)
        return win

    def _longest_defence(self, max_turns: int) -> tuple[int, Turn, Turn]:
        """The block that holds out longest, after the win that then follows."""
        defences = [(*self._win_after(block, max_turns), block) for block in self._blocks()]
        return max(defences, key=lambda defence: defence[0], default=(1, (), ()))


def play(board: Board, turn: Turn) -> list[int]:
    for cell in turn:
        refusal = try_place(board, *unpack(cell))
        assert not refusal, "the solver chose an illegal cell"
    return list(turn)


def end_line(board: Board, must_block: bool) -> list[int]:
    """Play the mover's six; or with `must_block`, the mover's turn in vain and then the other's."""
    defender, cells = status(board)[1], []
    while must_block and status(board)[1] == defender:
        cells += play(board, (choose_cell(board, 0.0, 0),))
    while (cell := winning_move(board)) != NO_CELL:
        cells += play(board, (cell,))
    return cells


def solve(board: Board, max_turns: int, max_nodes: int, deadline: float) -> Solution:
    """Look for any win with few spare stones, which is quick; then, with all, for a shorter one."""
    best, nodes = Solution(), 0
    for wide in (False, True):
        prover = Prover(board, wide, max_nodes - nodes, deadline)
        turns, turn = prover.shortest_win(best.turns - 1 if best.turns else max_turns)
        nodes += prover.nodes
        if turns:
            best = Solution(True, turns, prover.line(turns, turn))
        if prover.out_of_budget or 0 < turns <= 3:  # Wins in two need no spare stone.
            break
    return Solution(best.win, best.turns, best.line, nodes, prover.out_of_budget)
