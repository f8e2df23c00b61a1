"""Look for what a bot overlooks: shapes beside far stones, and positions unlike its own games.

    python scripts/benchmarks/blind_spots.py shapes turns openings --human-games GAMES.jsonl

`docs/benchmarks.md` has the results.
"""

import argparse
import random
from collections.abc import Callable, Iterator
from itertools import combinations, count, islice
from pathlib import Path

from agents import Arena
from agents.arena.openings import is_fair, shape_of
from hexenv import HexGame, Policy, load_games, make_policy
from hexenv.checks import Cell

FAR_STONES = (0, 4, 20)
FAR = 12  # steps, at least, between a far stone and any other
OPPONENT = "alphabeta:depth=4"
OPENING_STONES, LONG_STONES, HUMAN_STONES = 41, 301, 21
STONES_TO_PLAY = 500  # after the opening
JUDGE_NODES = 200_000

_REACH, _APART = 8, 6
_NEAR = 2
_ARM = 4  # A shape's stone is near another, or this far from it along a line.


def distance(first: Cell, second: Cell) -> int:
    dq, dr = first[0] - second[0], first[1] - second[1]
    return max(abs(dq), abs(dr), abs(dq + dr))


def around(centre: Cell, radius: int) -> list[Cell]:
    span = range(-radius, radius + 1)
    return [(centre[0] + q, centre[1] + r) for q in span for r in span if abs(q + r) <= radius]


def is_won(game: HexGame) -> bool:
    """Whether the mover has a forced win. It says so where its nodes do not settle that."""
    if game.is_over:
        return False
    solution = game.solve(max_nodes=JUDGE_NODES, shortest=False)
    if solution.out_of_budget and not solution.win:
        print(f"Unsettled, and counted as no win: a position of {game.total_stones} stones")
    return solution.win


def after_turn(bot: Policy, game: HexGame) -> HexGame:
    game, mover = game.clone(), game.current_player
    while game.current_player == mover and not game.is_over:
        game.place(*bot.best_move(game))
    return game


# Shapes


def winning_shapes() -> list[dict[Cell, int]]:
    """Those of three stones, up to symmetry."""

    def are_joined(first: Cell, second: Cell) -> bool:
        dq, dr = first[0] - second[0], first[1] - second[1]
        return distance(first, second) <= (_ARM if 0 in (dq, dr, dq + dr) else _NEAR)

    joined = [cell for cell in around((0, 0), _ARM) if cell != (0, 0) and are_joined((0, 0), cell)]
    shapes = (dict.fromkeys([(0, 0), *others], 0) for others in combinations(joined, 2))
    distinct = {shape_of(shape): shape for shape in shapes}.values()
    return [shape for shape in distinct if is_won(HexGame.from_position(shape, to_move=0))]


def with_far_stones(shape: dict[Cell, int], far: int, generator: random.Random) -> HexGame:
    stones, cells = dict(shape), around((0, 0), FAR * (1 + round(far**0.5)))
    while len(stones) < len(shape) + far:
        cell = generator.choice(cells)
        if all(distance(cell, other) >= FAR for other in stones):
            stones[cell] = len(stones) % 2
    return HexGame.from_position(stones, to_move=1)


def shapes(options: argparse.Namespace) -> None:
    generator, found = random.Random(options.seed), winning_shapes()
    for far in FAR_STONES:
        games = [with_far_stones(shape, far, generator) for shape in found]
        lost = [game for game in games if is_won(after_turn(make_policy(options.bot, 0), game))]
        held = [game for game in lost if not game.defences().lost]
        print(
            f"With {far} far stones: {len(games) - len(lost)} of {len(games)} shapes answered; "
            f"{len(held)} of the others could have been held"
        )


# People's positions


def human_games(options: argparse.Namespace) -> list[list[Cell]]:
    if not options.human_games:
        raise SystemExit("this needs --human-games")
    return [record.moves for record in load_games(options.human_games)]


def turns(options: argparse.Namespace) -> None:
    """Of the positions in which a person's whole turn allowed no forced win."""
    bot, allowed = make_policy(options.bot, 0), []
    for moves in human_games(options):
        for start in range(1, len(moves) - 1, 2):
            if not is_won(HexGame.from_moves(moves[: start + 2])):
                allowed.append(is_won(after_turn(bot, HexGame.from_moves(moves[:start]))))
    share = sum(allowed) / len(allowed)
    print(f"{sum(allowed)} of {len(allowed):,} turns allow a forced win: {share:.2%}")


# Openings


def scattered(generator: random.Random) -> HexGame:
    game = HexGame.from_moves([(0, 0)])
    while game.total_stones < OPENING_STONES:
        cell = generator.choice(around(generator.choice(game.moves), _REACH))
        if all(distance(cell, other) >= _APART for other in game.moves):
            game.place(*cell)
    return game


def clustered(generator: random.Random) -> HexGame:
    game = HexGame.from_moves([(0, 0)])
    while game.total_stones < OPENING_STONES and not game.is_over:
        if (cell := generator.choice(around(generator.choice(game.moves), 1))) not in game.stones:
            game.place(*cell)
    return game


def long(generator: random.Random) -> HexGame:
    game, bot = HexGame(), make_policy("heuristic", generator.getrandbits(32))
    while game.total_stones < LONG_STONES and not game.is_over:
        game.place(*bot.best_move(game))
    return game


def drawn(draw: Callable[[random.Random], HexGame], seed: int) -> Iterator[HexGame]:
    generator = random.Random(seed)
    return (draw(generator) for _ in count())


def openings(options: argparse.Namespace) -> None:
    """Only those that the arena calls fair: a short search finds no forced win for either side."""
    books = {kind.__name__: drawn(kind, options.seed) for kind in (scattered, clustered, long)}
    if options.human_games:
        games = (moves for moves in human_games(options) if len(moves) > HUMAN_STONES)
        books["human"] = (HexGame.from_moves(moves[:HUMAN_STONES]) for moves in games)
    bot = f"{options.bot}{',' if ':' in options.bot else ':'}sims={options.sims}"
    for name, book in books.items():
        fair = (game for game in book if not game.is_over and is_fair(game))
        starts = list(islice(fair, options.games // 2))
        limit = starts[0].total_stones + STONES_TO_PLAY
        rules = {"openings": starts, "max_stones": limit, "seed": options.seed}
        result = Arena(bot, OPPONENT, options.games, workers=options.workers, **rules).play(False)
        print(f"From {len(starts)} {name} openings:\n{result}\n")


def main() -> None:
    parts = {part.__name__: part for part in (shapes, turns, openings)}
    parser = argparse.ArgumentParser(description="Look for what a bot overlooks.")
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--bot", default="orca", help="an orca spec")
    parser.add_argument("--human-games", type=Path, help="a record file")
    parser.add_argument("--sims", type=int, default=400, help="from the openings")
    parser.add_argument("--games", type=int, default=100, help="from each kind of opening")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
