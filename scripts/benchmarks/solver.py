"""The wins that the two solvers find at a tree search's leaves, and the time of `defences`.

    python scripts/benchmarks/solver.py

The leaves are the positions of seeded games of the first champion, at several temperatures, but for
those with a six to make. Times are CPU times.
"""

import argparse
import time
from collections.abc import Callable
from itertools import combinations

import numpy as np

from hexenv import HexGame, make_policy
from hexenv.engine.board import place
from hexenv.engine.cells import NO_CELL, Cells, distance, pack
from hexenv.engine.jit import kernel
from hexenv.engine.state import Board, stone_count
from hexenv.engine.threats import winning_cell
from hexenv.search.best_first import forget
from hexenv.search.proof import quick_proof
from hexenv.search.solver import Solvers, fresh_solver
from hexenv.search.tactics import find_win
from hexenv.search.turns import undo_to
from hexenv.search.workspace import working_copy

TEMPERATURES = (0.3, 0.6, 1.0)
FIRST_SEED = 1_000_000  # past those that `tune_ordering.py` fits to
MAX_STONES = 400
PATH_STONES = 8  # leaves below each root
BUDGETS = (16, 48, 256, 2_048)
MOST_TURNS = 20
TABLE_NODES = 1 << 14
NEAR = 3

Paths = list[tuple[Board, Cells]]


def paths_of_games(stones: int) -> Paths:
    paths, seed = [], FIRST_SEED
    while stones > 0:
        temperature = TEMPERATURES[(seed := seed + 1) % len(TEMPERATURES)]
        bot = make_policy(f"orca:model=champion-1,sims=24,temperature={temperature}", seed=seed)
        game, roots = HexGame(max_stones=MAX_STONES), []
        while not game.is_over:
            if game.total_stones % PATH_STONES == 0:
                roots.append(working_copy(game._board))
            game.place(*bot.best_move(game))
        cells = pack(*np.array(game.moves[:-1]).T)
        paths += [(root, cells[n * PATH_STONES :][:PATH_STONES]) for n, root in enumerate(roots)]
        stones -= game.total_stones
    return paths


@kernel
def search_path(
    board: Board, solvers: Solvers, path: Cells, nodes: int, deepens: bool
) -> tuple[int, int]:
    """The leaves along a path, and the wins that are found there."""
    solver, stones, leaves, wins = solvers[0], stone_count(board), 0, 0
    forget(solver)
    for cell in path:
        place(board, cell)
        if winning_cell(board) == NO_CELL:
            leaves += 1
            if deepens:
                wins += quick_proof(board, solver, MOST_TURNS, nodes) > 0
            else:
                wins += find_win(board, solver, MOST_TURNS, nodes) > 0
    undo_to(board, stones)
    return leaves, wins


def seconds(work: Callable[[], object]) -> float:
    """The least of three runs, so the first may compile."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def wins_and_time(paths: Paths, nodes: int, deepens: bool) -> str:
    solver = fresh_solver(TABLE_NODES, wide=False)

    def run(nodes: int) -> list[tuple[int, int]]:
        return [search_path(board, solver, path, nodes, deepens) for board, path in paths]

    leaves, wins = np.sum(run(nodes), axis=0)
    each = (seconds(lambda: run(nodes)) - seconds(lambda: run(0))) / leaves
    return f"{wins:,} wins in {leaves:,} leaves, {each * 1e6:.1f} µs each"


def bench_defences() -> None:
    game = HexGame.triangle()
    near = [c for c in game.legal_moves() if any(steps(c, stone) <= NEAR for stone in game.stones)]
    replies = list(combinations(near, 2))

    def brute_force() -> int:
        later = (game.stones | dict.fromkeys(reply, 1) for reply in replies)
        return sum(not HexGame.from_position(stones, 0).solve().win for stones in later)

    print(
        f"A triangle: {len(game.defences().holding)} turns hold, in {seconds(game.defences):.3f} s"
    )
    print(
        f"  `solve` after {len(replies)} replies: {brute_force()}, in {seconds(brute_force):.3f} s"
    )


def steps(start: tuple[int, int], end: tuple[int, int]) -> int:
    return distance(pack(*start), pack(*end))


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the solvers and `defences`.")
    parser.add_argument("--stones", type=int, default=15_000, help="in the games")
    paths = paths_of_games(parser.parse_args().stones)
    for nodes in BUDGETS:
        print(f"{nodes:,} nodes, best first: {wins_and_time(paths, nodes, deepens=False)}")
        print(f"{nodes:,} nodes, deepening:  {wins_and_time(paths, nodes, deepens=True)}")
    bench_defences()


if __name__ == "__main__":
    main()
