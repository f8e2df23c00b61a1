"""Measure how decisive and how varied the games of `hexenv dataset` are.

    python scripts/benchmarks/dataset_games.py SPEC [POSITIONS] [BOARD_RADIUS]

The command's games are compared with plain ones: from the empty board, to the env's 200 stones.
Positions are those in which the bot moved, and are distinct up to symmetry and shift.
"""

import sys
import time
from collections.abc import Iterator
from itertools import count

import numpy as np

import hexenv
from agents.arena.openings import shape_of
from agents.arena.players import Lineup
from agents.arena.workers import LocalRunner
from agents.dataset import games
from hexenv.envs.options import DEFAULT_MAX_STONES

POSITIONS = 10_000
SEED = 0


def plain_games(spec: str, board_radius: int | None) -> Iterator[hexenv.Record]:
    for seed in count(SEED):
        bot = hexenv.make_policy(spec, seed)
        game = hexenv.HexGame(DEFAULT_MAX_STONES, board_radius=board_radius)
        while not game.is_over:
            game.place(*bot.best_move(game))
        yield hexenv.Record.from_game(game, metadata={"random": []})


def report(name: str, records: Iterator[hexenv.Record], positions: int) -> None:
    shapes: list[int] = []
    won, lengths, missed, seconds = [], [], 0, 0.0
    while len(shapes) < positions:
        start = time.process_time()
        record = next(records)
        seconds += time.process_time() - start
        game = hexenv.HexGame(board_radius=record.board_radius)
        for number, move in enumerate(record.moves):
            if number not in record.metadata["random"]:
                shapes.append(hash(shape_of(game.stones)) if number else 0)
                missed += hexenv.observe(game).cell_to_action(move) is None
            game.place(*move)
        won.append(record.winner is not None)
        lengths.append(len(record.moves))
    print(
        f"{name}: {sum(won)} of {len(won)} games won, median {np.median(lengths):.0f} stones, "
        f"{len(set(shapes)) / len(shapes):.1%} distinct, {missed / len(shapes):.1%} out of view, "
        f"{len(shapes) / seconds:,.0f} positions for each CPU second"
    )


def main(spec: str, positions: int = POSITIONS, board_radius: int | None = None) -> None:
    report("plain", plain_games(spec, board_radius), positions)
    runner = LocalRunner(Lineup([spec], SEED))
    for chance in (0, None):
        settings = games.Settings.checked(SEED, chance, board_radius=board_radius)
        report(
            f"--random-turns {settings.random_turns:g}", games.play(runner, settings, 0), positions
        )


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
