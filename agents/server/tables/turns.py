"""A bot's turn. All of this runs in the worker processes."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from time import perf_counter
from typing import Any

from agents.bot import Bot
from agents.levels import LEVELS, Level
from agents.loading import CHAMPION, load_net, make_evaluator
from agents.mcts.evaluators import Evaluator
from hexenv import HexGame, Policy
from hexenv.checks import Cell

MakePolicy = Callable[[], Policy]

_MODELS_KEPT = 8
_VALUE_SHARE = 0.1  # of the time for a turn and its value
_LEAST_SECONDS = 0.0001
_WARM_UP_SECONDS = 0.01


def searching(file: Path, **options: Any) -> Bot:
    """A new bot with `Bot`'s options. Its network is loaded again only if the file changes."""
    return Bot(_evaluator_of(file), **options)


def champion(**options: Any) -> Bot:
    return searching(CHAMPION, **options)


def at_level(level: Level, seed: int | None = None) -> Bot:
    return Bot._weakened(_evaluator_of(CHAMPION), level.strength, seed)


def check(make: MakePolicy) -> None:
    """Raise whatever keeps the policy from loading."""
    make()


def play_turn(make: MakePolicy, game: HexGame) -> list[Cell]:
    """The rest of the mover's turn. The game is left as it was."""
    policy, game, mover, cells = make(), game.clone(), game.current_player, []
    while game.current_player == mover and not game.is_over:
        cells.append(policy.best_move(game))
        game.place(*cells[-1])
    return cells


def valued_turn(game: HexGame, deadline: float) -> tuple[list[Cell], float]:
    """The champion's turn and the mover's value, by the time `perf_counter` is at `deadline`."""
    value = champion(time=_time_until(deadline, _VALUE_SHARE)).evaluate(game)
    return play_turn(lambda: champion(time=_time_until(deadline)), game), value


def warm_up() -> None:
    """Compile or load what bots and tables run, so that no turn's time goes on it."""
    game = HexGame.from_moves([(0, 0)])
    game.threats()
    valued_turn(HexGame.triangle(), perf_counter() + _WARM_UP_SECONDS)
    for make in (
        lambda: Bot.alphabeta(time=_WARM_UP_SECONDS),
        lambda: at_level(LEVELS[0]),
        Bot.heuristic,
        Bot.random,
    ):
        play_turn(make, game)


def _time_until(deadline: float, share: float = 1.0) -> float:
    return max((deadline - perf_counter()) * share, _LEAST_SECONDS)


def _evaluator_of(file: Path) -> Evaluator:
    status = file.stat()
    return _evaluator(file, (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=_MODELS_KEPT)
def _evaluator(file: Path, _stamp: tuple[int, int]) -> Evaluator:
    return make_evaluator(load_net(file))
