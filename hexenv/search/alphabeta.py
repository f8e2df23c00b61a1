"""Alpha-beta from Python: deepening and the clock."""

import math
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hexenv.engine.calls import choose_cell, must_lose, status, try_place
from hexenv.engine.cells import NO_CELL, unpack
from hexenv.engine.state import STONES_PER_TURN, Board
from hexenv.search import candidates, evaluation
from hexenv.search.negamax import DECIDED, SEARCH, SETTINGS, search_slice
from hexenv.search.proof import MOST_PROOF_TURNS
from hexenv.search.solver import Prover, Stop, fresh_solver, is_due, new_salt
from hexenv.search.workspace import working_copy

MOST_DEPTH = 64
DEFAULTS: Mapping[str, Any] = {
    **SETTINGS,
    "promise": candidates.PROMISE,
    "worth": evaluation.worth_table(evaluation.WEIGHTS),
}

SLICE_NODES = 400  # between looks at the clock
SOLVER_TABLE_NODES = 1 << 14
ROOT_PROOF_NODES = 1_000  # for each stone of depth
ROOT_PROOF_SHARE = 0.15  # of the time

_memory = threading.local()


@dataclass(frozen=True)
class Result:
    line: list[tuple[int, int]]  # It begins with the mover's whole turn.
    value: float  # for the mover
    nodes: int
    depth: int  # the deepest that was searched to the end


def search(
    board: Board,
    depth: int,
    seconds: float,
    noise: int = 0,
    settings: Mapping[str, Any] = DEFAULTS,
    stop: Stop = None,
) -> Result:
    """Search a game that is still on to `depth` stones, or for `seconds` if those run out first.

    A search that is timed, or can be stopped, gives only the first turn of a forced win.
    """
    start = time.perf_counter()
    prover = Prover(
        board, False, ROOT_PROOF_NODES * depth, start + seconds * ROOT_PROOF_SHARE, stop
    )
    turns, turn = prover.shortest_win(MOST_PROOF_TURNS)
    if turns:
        hurried = turns > 1 and (math.isfinite(seconds) or stop is not None)
        line = list(map(unpack, turn)) if hurried else prover.line(turns, turn)
        return Result(line, 1.0, prover.nodes, depth)
    stones = status(board)[0]
    if stones == 0 or must_lose(board) or board["max_stones"][0] - stones < 2 * STONES_PER_TURN:
        return _without_search(board, depth, noise)

    line, score, nodes, reached = _deepen(board, depth, start + seconds, noise, settings, stop)
    value = evaluation.to_value(score)
    if score < -DECIDED:  # Only a few turns were tried, so that is no proof unless they were all.
        prover = Prover(board, False, ROOT_PROOF_NODES * depth, start + seconds, stop)
        value = -1.0 if prover.all_blocks_lose(MOST_PROOF_TURNS) else value
    return Result(line, value, nodes + prover.nodes, reached)


def _deepen(
    position: Board,
    depth: int,
    deadline: float,
    noise: int,
    settings: Mapping[str, Any],
    stop: Stop,
) -> tuple[list[tuple[int, int]], int, int, int]:
    """The best line, its score, the nodes, and the depth that was completed."""
    board, memory = working_copy(position), _fresh_search(noise, settings)
    solver = fresh_solver(SOLVER_TABLE_NODES, wide=False)
    stones_left = status(board)[2]
    score = nodes = reached = 0
    for target in range(stones_left, depth + STONES_PER_TURN, STONES_PER_TURN):
        done, nodes = search_slice(board, memory, solver, target, nodes + SLICE_NODES)
        while not done and not is_due(deadline, stop):
            done, nodes = search_slice(board, memory, solver, 0, nodes + SLICE_NODES)
        if memory["best_turn"][0, 0] >= 0:  # The last depth's best turn is always searched first.
            score = int(memory["best"][0, 0])
        reached = target if done else reached
        only_turn = memory["end"][0, 0] == 1 and math.isfinite(deadline)
        if not done or only_turn or abs(score) > DECIDED or is_due(deadline, stop):
            break
    cells = memory["line"][0, 0, : memory["line_length"][0, 0]].ravel().tolist()
    return [unpack(cell) for cell in cells if cell != NO_CELL], score, nodes, reached


def _fresh_search(noise: int, settings: Mapping[str, Any]) -> np.ndarray:
    if not hasattr(_memory, "search"):
        _memory.search = np.zeros(1, SEARCH)
    memory = _memory.search
    for name in ("nodes", "level", "top", "end", "current", "killer"):
        memory[name] = 0
    for name, value in {"noise": noise, "salt": new_salt(), **settings}.items():
        memory[name] = value
    return memory


def _without_search(position: Board, depth: int, noise: int) -> Result:
    """The heuristic's turn: for the opening, a lost game, and the last turn before the limit."""
    board, line = working_copy(position), []
    mover = status(board)[1]
    while status(board)[1] == mover and not status(board)[4]:
        line.append(unpack(choose_cell(board, 0.0, noise)))
        try_place(board, *line[-1])
    return Result(line, -1.0 if must_lose(position) else 0.0, 1, depth)
