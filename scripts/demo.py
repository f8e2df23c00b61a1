"""Train `hex-line-2` from nothing, play it against the baselines, and draw one of its games."""

import argparse
import time
from pathlib import Path

from PIL import Image

from agents import Arena, Bot, Orca
from hexenv.game import scene_of
from hexenv.render import to_rgb

BASELINES = ("random", "heuristic", "alphabeta:depth=4")
PICTURE_SIZE = (900, 700)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=2, help="of training")
    parser.add_argument("--games", type=int, default=40, help="against each baseline")
    parser.add_argument("--sims", type=int, default=400, help="for each stone of those games")
    options = parser.parse_args()

    # This compiles the searches, so that none of the training's time goes on it.
    Arena("alphabeta:depth=2", Bot(sims=2), 2, max_stones=10).play(verbose=False)

    run_dir = Path(time.strftime("runs/demo-%Y%m%d-%H%M%S"))
    if Orca.train(net_config="hex-line-2", minutes=options.minutes, run_dir=run_dir).interrupted:
        return
    agent, wins = Orca.load(run_dir, sims=options.sims), []
    for baseline in BASELINES:
        print()
        result = Arena(agent, baseline, options.games, seed=0).play()
        if result.interrupted:
            return
        # The agent is Player 0 in the even games.
        wins += [game for n, game in enumerate(result.games) if game.winner == n % 2][:1]

    picture, game = run_dir / "game.png", (wins or result.games)[-1].game()
    Image.fromarray(to_rgb(scene_of(game), PICTURE_SIZE)).save(picture)
    print(f"\nSaved {picture}. Play the agent with: .venv/bin/hexenv play --opponent {run_dir}")


if __name__ == "__main__":
    main()
