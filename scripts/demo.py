"""Train an agent for two minutes, play it against the baselines, and draw one of its games."""

from PIL import Image
from train_ppo import BASELINES, Match, Options, evaluate, parse_options, plain_errors, train

from hexenv import HexGame
from hexenv.game import scene_of
from hexenv.render import to_rgb

PICTURE_SIZE = (900, 700)


def showpiece(matches: list[Match]) -> tuple[HexGame, Match]:
    """A win of middling length over the strongest opponent that was beaten; else any game."""
    for match in reversed(matches):
        if wins := sorted(match.won, key=lambda game: game.total_stones):
            return wins[len(wins) // 2], match
    return matches[0].games[0], matches[0]


def main() -> None:
    options = parse_options(Options(minutes=2.0, eval_games=200), __doc__)
    print("Setting up. The first run also compiles the engine.", flush=True)
    path = train(options)
    matches = [evaluate(path, opponent, options) for opponent in BASELINES]
    print(*matches, sep="\n")

    game, match = showpiece(matches)
    picture = path.with_name("game.png")
    Image.fromarray(to_rgb(scene_of(game), PICTURE_SIZE)).save(picture)
    side = "XO"[match.games.index(game) % 2]
    print(f"Saved {picture}: the agent plays {side} against {match.opponent}")


if __name__ == "__main__":
    with plain_errors():
        main()
