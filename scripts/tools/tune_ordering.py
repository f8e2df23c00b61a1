"""Fit the order in which the solver tries forcing turns, on games of the first champion.

    python scripts/tools/tune_ordering.py --stones 15000

A turn is labelled by whether it begins a shortest win. If `scripts/benchmarks/solver.py` is then
better with the new weights, put them in `hexenv/search/ordering.py`.
"""

import argparse
from collections.abc import Iterator

import numpy as np
from tune_evaluation import logistic_fit

from hexenv import HexGame, make_policy
from hexenv.engine.board import place
from hexenv.engine.cells import NO_CELL, Integers
from hexenv.engine.jit import helper, kernel
from hexenv.engine.state import Board, Record, stone_count
from hexenv.search import ordering
from hexenv.search.forcing import FORCING, push_blocks, push_forcing_turns
from hexenv.search.proof import quick_proof
from hexenv.search.solver import Solvers, fresh_solver
from hexenv.search.turns import SCORE, play_turn, undo_to
from hexenv.search.workspace import working_copy

TEMPERATURES = (0.3, 0.6, 0.6, 1.0, 1.0, 1.0)  # The lowest plays long games.
MAX_STONES = 300
LABEL_TURNS, LABEL_NODES = 10, 1_500
MOST_LISTED = 200
LINE_TURNS = 3  # How far a line is followed from each position.
COUNT_BITS = 4  # for how often a turn has one feature
RIDGE = 3.0


def positions(stones: int, seed: int) -> Iterator[HexGame]:
    """Each position of some games, and the same with the turn passed."""
    while stones > 0:
        temperature = TEMPERATURES[(seed := seed + 1) % len(TEMPERATURES)]
        bot = make_policy(f"orca:model=champion-1,sims=24,temperature={temperature}", seed=seed)
        game = HexGame(max_stones=MAX_STONES)
        while not game.is_over:
            yield game
            if game.stones_left == 1:
                yield HexGame.from_position(game.stones, 1 - game.current_player)
            game.place(*bot.best_move(game))
        stones -= game.total_stones


def examples(game: HexGame, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Features and labels of the turns along a winning line, or else along a likely one."""
    board, solver = working_copy(game._board), fresh_solver(LABEL_NODES * 8, wide=False)
    for depth in range(0 if game.solve(max_turns=1).win else LINE_TURNS):
        win = shortest_win(board, solver)
        count = list_turns(board, solver)
        if win == 2 or not 0 < count <= MOST_LISTED:
            return
        features, turns = features_of(board, solver, count, depth == 0), solver["turns"][0, :count]
        turns = turns[:, :SCORE].tolist()
        labels = np.array([judge(board, solver, first, second, win) for first, second in turns])
        if not (forces := labels >= 0).any():
            return
        yield features[forces], labels[forces]
        costs = features @ ordering.WEIGHTS.ravel() / ordering.SCALE - rng.gumbel(size=count)
        first, second = turns[np.lexsort((costs, -labels))[0]]
        play_with_block(board, solver, first, second, int(rng.integers(6)))


def features_of(board: Board, solver: Solvers, count: int, is_first: bool) -> np.ndarray:
    """Costs are sums of weights, so weights that are powers of a base count the features."""
    features = np.zeros((count, *ordering.WEIGHTS.shape), np.int8)
    shifts = COUNT_BITS * np.arange(features.shape[2])
    for row in range(features.shape[1]):
        weights = np.zeros_like(ordering.WEIGHTS)
        weights[row] = 1 << shifts
        rate(board, solver, is_first, weights)
        features[:, row] = solver["results"][0, :count, None] >> shifts & (1 << COUNT_BITS) - 1
    return features.reshape(count, -1)


@kernel
def shortest_win(board: Board, solvers: Solvers) -> int:
    return quick_proof(board, solvers[0], LABEL_TURNS, LABEL_NODES)


@kernel
def list_turns(board: Board, solvers: Solvers) -> int:
    solvers[0].top = 0
    push_forcing_turns(board, solvers[0], FORCING)
    return solvers[0].top


@kernel
def rate(board: Board, solvers: Solvers, is_first: bool, weights: Integers) -> None:
    ordering.rate_turns(board, solvers[0], 0, is_first, weights, solvers[0].results)


@helper
def blocks_after(board: Board, solver: Record, first: int, second: int) -> int:
    """Play a turn, and list its blocks. Gives their number; 0 if it does not force."""
    place(board, first)
    if second != NO_CELL:
        place(board, second)
    solver.top = 0
    return solver.top if push_blocks(board, solver) == FORCING else 0


@kernel
def judge(board: Board, solvers: Solvers, first: int, second: int, turns: int) -> int:
    """1 if a turn wins in so many, 0 if it only forces, and -1 if it does not."""
    solver, stones = solvers[0], stone_count(board)
    blocks = blocks_after(board, solver, first, second)
    label = int(turns > 0) if blocks else -1
    for index in range(blocks):
        if label == 1:
            solver.top = 0
            push_blocks(board, solver)
            play_turn(board, solver, index)
            label = int(quick_proof(board, solver, turns - 1, LABEL_NODES) > 0)
            undo_to(board, stone_count(board) - FORCING)
    undo_to(board, stones)
    return label


@kernel
def play_with_block(board: Board, solvers: Solvers, first: int, second: int, choice: int) -> None:
    play_turn(board, solvers[0], choice % blocks_after(board, solvers[0], first, second))


def main() -> None:
    parser = argparse.ArgumentParser(description="Tune the solver's order of turns.")
    parser.add_argument("--stones", type=int, default=15_000, help="in the games to fit to")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    rng, games = np.random.default_rng(options.seed), positions(options.stones, options.seed)
    found = (example for game in games for example in examples(game, rng))
    features, labels = map(np.concatenate, zip(*found, strict=True))
    weights = -ordering.SCALE * logistic_fit(features.astype(float), labels, RIDGE)
    rows = weights.round().astype(int).reshape(ordering.WEIGHTS.shape).tolist()
    print(f"Fitted to {len(labels):,} turns, of which {labels.sum():,} win:")
    print(f"WEIGHTS = np.array({rows})")


if __name__ == "__main__":
    main()
