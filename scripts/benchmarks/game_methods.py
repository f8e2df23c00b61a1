"""Time every public method of `HexGame` that hexbot's has too, on a game of 40 stones.

    pip install ".[bench]"
    python scripts/benchmarks/game_methods.py

The two take turns, and each figure is the best of its rounds.
"""

import timeit
from typing import Any

import hexgame

import hexenv

STONES = 40
ROUNDS = 9
ROUND_SECONDS = 0.02

CALLS = [
    "HexGame()",
    "HexGame.from_moves(moves)",
    "HexGame.from_dict(data)",
    "HexGame.triangle()",
    "game.place(q, r); game.undo()",
    "game.clone()",
    "game.current_player",
    "game.total_stones",
    "game.stones_per_turn",
    "game.stones_this_turn",
    "game.winner",
    "game.is_over",
    "game.moves",
    "game.zhash",
    "game.candidate_moves()",
    "game.legal_moves()",
    "game.scored_moves()",
    "game.forcing_moves()",
    "game.has_winning_move()",
    "game.count_winning_moves()",
    "game.max_line(q, r)",
    "game.would_win(q, r)",
    "game.search(4)",
    "game.to_dict()",
    "repr(game)",
    "str(game)",
]
# hexbot's `legal_moves` lists only the cells near the stones. Ours lists all that the rules allow.
HEXBOT_CALLS = {"game.candidate_moves()": "game.legal_moves()"}


def middle_game() -> hexenv.HexGame:
    game, bot = hexenv.HexGame(), hexenv.make_policy("heuristic", seed=1)
    while game.total_stones < STONES:
        game.place(*bot.best_move(game))
    return game


def timer(call: str, kind: Any, position: hexenv.HexGame) -> timeit.Timer:
    game, (q, r, _) = kind.from_moves(position.moves), position.scored_moves()[0]
    names = {"HexGame": kind, "game": game, "moves": game.moves, "data": game.to_dict()}
    return timeit.Timer(call, globals=names | {"q": q, "r": r})


def main() -> None:
    position = middle_game()
    print(f"{'Microseconds':<32}{'hexenv':>10}{'hexbot':>10}{'Speed-up':>10}")
    for call in CALLS:
        timers = [
            timer(call, hexenv.HexGame, position),
            timer(HEXBOT_CALLS.get(call, call), hexgame.HexGame, position),
        ]
        counts = [1 + int(ROUND_SECONDS / min(each.repeat(3, 1))) for each in timers]
        rounds = [
            [each.timeit(count) / count * 1e6 for each, count in zip(timers, counts, strict=True)]
            for _ in range(ROUNDS)
        ]
        ours, theirs = map(min, zip(*rounds, strict=True))
        print(f"{call:<32}{ours:>10.2f}{theirs:>10.2f}{theirs / ours:>10.2f}")


if __name__ == "__main__":
    main()
