"""Plays a bot against the `best/` engine of SealBot (github.com/Ramora0/SealBot).

    python scripts/benchmarks/sealbot.py PATH_TO_BUILT_SEALBOT --time 0.05 --games 200

SealBot has no licence, so it is not part of this project: give the path of your own built copy.
"""

import argparse
import importlib
import math
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from agents.arena import ArenaResult, BrokenBotError, WorkerError
from agents.arena.settings import Settings
from agents.arena.tournament import Tournament
from hexenv import HexGame
from hexenv.checks import Cell

# SealBot keeps its board in unchecked arrays that end 70 cells from the origin. Its search places
# stones beyond the outermost one, and reads whole lines beyond those.
SAFE_DISTANCE = 45
# SealBot knows no rule of reach, and sometimes starts a far colony. This keeps that legal.
RADIUS = 2 * SAFE_DISTANCE


class TooWideError(Exception):
    """The stones do not fit on SealBot's board."""


class SealBot:
    """The built engine in `folder`, as a policy."""

    def __init__(self, folder: Path, seconds: float) -> None:
        self.folder, self.seconds = folder, seconds

    def reset(self, seed: int | None = None) -> None:
        """Take a fresh engine: its tables must not outlive a game."""
        engine, rules = import_sealbot(self.folder)
        self._engine = engine.MinimaxBot(self.seconds)
        self._players = (rules.Player.A, rules.Player.B)
        self._origin = (0, 0)

    def best_turn(self, game: HexGame) -> list[Cell]:
        stones = game.stones
        self._origin = origin_q, origin_r = origin_for(list(stones), self._origin)
        position = SimpleNamespace(
            board={(q - origin_q, r - origin_r): self._players[p] for (q, r), p in stones.items()},
            current_player=self._players[game.current_player],
            moves_left_in_turn=game.stones_left,
            move_count=game.total_stones,
        )
        turn = self._engine.get_move(position)[: game.stones_left]
        return [(q + origin_q, r + origin_r) for q, r in turn]

    def __repr__(self) -> str:
        return "SealBot"


def import_sealbot(folder: Path) -> tuple[Any, Any]:
    """SealBot's compiled engine, and its rules, which the engine imports by name."""
    sys.path[:0] = [path for path in (str(folder / "best"), str(folder)) if path not in sys.path]
    return importlib.import_module("minimax_cpp"), importlib.import_module("game")


def origin_for(cells: list[Cell], origin: Cell) -> Cell:
    """The cell to put in the middle of SealBot's board: `origin` for as long as that is safe."""
    centre = (sum(q for q, _ in cells) // len(cells), sum(r for _, r in cells) // len(cells))
    spread = max(distance(cell, centre) for cell in cells)  # Its colonies start this far out.
    if spread > SAFE_DISTANCE:
        raise TooWideError(f"a stone lies {spread} cells from the centre")
    return origin if distance(origin, centre) + spread <= SAFE_DISTANCE else centre


def distance(a: Cell, b: Cell) -> int:
    q, r = a[0] - b[0], a[1] - b[1]
    return max(abs(q), abs(r), abs(q + r))


def report(result: ArenaResult) -> str:
    """The result without the games that SealBot could not finish, and what became of those."""
    failed = {game.index + 1: game.cause for game in result._forfeited_by(1)}
    played = [game for game in result._played if game.index + 1 not in failed]
    fair = ArenaResult(result._players, result._settings, played, None, result.interrupted)
    lines = [str(fair), f"Left out because SealBot could not finish them: {len(failed)} games"]
    if failed:
        lines += [f"  game {number}: {cause}" for number, cause in failed.items()]
        worst = fair.score * fair.total_games / result.total_games
        lines.append(f"Score with those counted as losses: {worst:.1%}")
    return "\n".join(lines)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sealbot", type=Path, help="a SealBot folder whose best/ engine is built")
    parser.add_argument("--bot", help="our side's spec (default: alphabeta with the same time)")
    parser.add_argument("--time", type=float, default=0.05, help="SealBot's seconds for a turn")
    parser.add_argument("--games", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1)
    return parser.parse_args()


def play(options: argparse.Namespace) -> ArenaResult:
    folder = options.sealbot.expanduser().resolve()
    try:
        import_sealbot(folder)
    except ImportError as error:
        raise ValueError(f"{folder} is not a SealBot with a built best/ engine: {error}") from None
    if not 0 < options.time < math.inf or options.workers < 1:
        raise ValueError("--time and --workers must be more than 0")
    bots = [options.bot or f"alphabeta:time={options.time}", SealBot(folder, options.time)]
    settings = Settings.checked(options.games, options.seed).with_openings()
    openings = [opening | {"radius": RADIUS} for opening in settings.openings]
    tournament = Tournament(bots, vars(settings) | {"openings": openings}, workers=options.workers)
    return tournament.play(show_progress=True)


def main() -> None:
    try:
        print(report(play(parse_arguments())))
    except WorkerError as error:
        print(report(error.result))
        sys.exit(f"error: {error}")
    except (BrokenBotError, ValueError, OSError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
