"""The kernels of `tactics` from Python, and their proofs as the referee reads them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from hexenv.engine.cells import NO_CELL, unpack
from hexenv.engine.jit import kernel
from hexenv.search.best_first import BLOCKS, NEXT
from hexenv.search.solver import fresh_solver
from hexenv.search.tactics import find_threat, find_win, is_exhausted, list_zone, winning_turn
from hexenv.search.workspace import working_copy


@dataclass
class Found:
    turns: int
    is_exhausted: bool
    proof: tuple | None
    zones: dict  # by the defender's stones: the cells, or None


@kernel
def _find(board, solvers, is_threat, most_turns, nodes, zones, counts):
    solver = solvers[0]
    if is_threat:
        turns = find_threat(board, solver, most_turns, nodes)
    else:
        turns = find_win(board, solver, most_turns, nodes)
    for index in range(2):
        counts[index] = list_zone(board, solver, index + 1, zones[index])
    return turns, is_exhausted(solver), winning_turn(solver) if turns else (0, 0)


def find(game, most_turns=20, nodes=100_000, *, threat=False, wide=False, solver=None, room=1000):
    board, solver = (
        working_copy(game._board),
        fresh_solver(nodes, wide) if solver is None else solver,
    )
    zones, counts, rows = (
        np.zeros((2, room), np.int64),
        np.zeros(2, np.int64),
        game.total_stones + 1,
    )
    before = board[:rows].tobytes()
    turns, exhausted, turn = _find(board, solver, threat, most_turns, nodes, zones, counts)
    assert board[:rows].tobytes() == before
    proof = last_proof(solver) if turns else None
    assert not turns or proof[0] == _cells(turn)
    listed = {n + 1: None if counts[n] < 0 else _cells(zones[n, : counts[n]]) for n in range(2)}
    return Found(turns, exhausted, proof, listed)


def last_proof(solver):
    rows = solver["proofs"][0]

    @cache
    def read(row):
        blocks = rows[row + 1 : row + 1 + rows[row, BLOCKS]]
        return _cells(rows[row, :2]), {frozenset(_cells(b[:2])): read(b[NEXT]) for b in blocks}

    return read(-solver["result"][0])


def _cells(packed):
    return [unpack(int(cell)) for cell in packed if cell != NO_CELL]
