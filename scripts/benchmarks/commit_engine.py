"""A spec of another checkout as an engine, for `against_commit.py`.

    python scripts/benchmarks/commit_engine.py CHECKOUT MAX_STONES SPEC

It uses only names that release 1 has, and knows only the lines of the protocol that a match from
drawn openings sends. `hexenv engine` is the whole thing.
"""

import sys
from itertools import count


def main() -> None:
    checkout, max_stones, spec = sys.argv[1:]
    sys.path.insert(0, checkout)
    from hexenv import HexGame, make_policy

    policy, game, seeds = make_policy(spec, 0), HexGame(), count()
    policy.best_move(HexGame.triangle())  # so that no turn's time goes on loading
    for line in sys.stdin:
        match line.split():
            case ["six"]:
                print(f"id name {spec}\nsixok", flush=True)
            case ["isready"]:
                print("readyok", flush=True)
            case ["newgame"]:
                getattr(policy, "reset", lambda _: None)(next(seeds))
            case ["position", "radius", radius, "moves", *numbers]:
                moves = list(zip(map(int, numbers[::2]), map(int, numbers[1::2]), strict=True))
                if game.moves != moves[: game.total_stones] or not game.moves:
                    game = HexGame(radius=int(radius), max_stones=int(max_stones))
                for cell in moves[game.total_stones :]:
                    game.place(*cell)
            case ["go"]:
                mover, turn = game.current_player, list[int]()
                while game.current_player == mover and not game.is_over:
                    turn += policy.best_move(game)
                    game.place(*turn[-2:])
                print("bestmove", *turn, flush=True)
            case ["quit"]:
                return
            case _:
                print("error this engine does not know that line", flush=True)


if __name__ == "__main__":
    main()
