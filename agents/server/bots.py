"""The opponents on offer. A request chooses one by name, and a name is only ever looked up."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, Literal

from agents.bot import Bot
from agents.checkpoints import load_checkpoint
from agents.levels import CHAMPION, LEVELS, Level
from agents.mcts.evaluators import Evaluator, make_evaluator
from agents.server.errors import Refusal
from hexenv import HexGame, Policy
from hexenv.checks import Cell, quote

HUMAN = "human"
Kind = Literal["level", "agent", "baseline", "model"]

# By suffix, what turns a file into a `net` for `Bot`. Nothing here may unpickle or import.
_LOADERS: dict[str, Callable[[Path], Any]] = {".safetensors": load_checkpoint}
_MODELS_KEPT = 8
_WARM_UP_SECONDS = 0.01
_loading = threading.Lock()
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Opponent:
    name: str
    kind: Kind
    label: str
    description: str
    make: Callable[[], Policy]

    def turn(self, game: HexGame) -> list[Cell]:
        return play_turn(self.make(), game)

    def check(self) -> None:
        """Refuse a bot that cannot be loaded. The cause names paths, so only the log has it."""
        try:
            self.make()
        except Exception as error:
            _log.error("%s cannot be loaded: %s", self.name, error)
            detail = f"{self.name} cannot be loaded: the server's log says why"
            raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, detail) from None


class Bots:
    """The built-in opponents, and the models that are in a folder when it is asked."""

    def __init__(self, models: Path | None, turn_seconds: float) -> None:
        self._models, self._seconds = models, turn_seconds
        self._built_in = [*map(_level, LEVELS), *_others(turn_seconds)]

    def listing(self) -> list[Opponent]:
        return self._built_in + [self._model(file) for file in self._model_files()]

    def find(self, name: str) -> Opponent:
        for opponent in self.listing():
            if opponent.name == name:
                return opponent
        detail = f"no bot is named {quote(name)}: a seat is {HUMAN!r} or a name from /api/bots"
        raise Refusal(HTTPStatus.UNPROCESSABLE_ENTITY, detail)

    def _model_files(self) -> list[Path]:
        with suppress(OSError):  # The folder may have gone.
            files = sorted(self._models.iterdir()) if self._models else []
            return [file for file in files if _is_model(file)]
        return []

    def _model(self, file: Path) -> Opponent:
        description = f"A model in the tree search, for {self._seconds:g} s a turn."
        make = partial(_searching, file, time=self._seconds)
        return Opponent(f"model:{file.name}", "model", file.stem, description, make)


def champion(**options: Any) -> Bot:
    """The shipped agent. `options` are those of `Bot`."""
    return _searching(CHAMPION, **options)


def play_turn(policy: Policy, game: HexGame) -> list[Cell]:
    """The rest of the mover's turn. The game is left as it was."""
    game, mover, cells = game.clone(), game.current_player, []
    while game.current_player == mover and not game.is_over:
        cells.append(policy.best_move(game))
        game.place(*cells[-1])
    return cells


def warm_up() -> None:
    """Compile or load what the bots run, so that no turn's time goes on it."""
    game = HexGame.from_moves([(0, 0)])
    seconds = _WARM_UP_SECONDS
    for bot in (champion(time=seconds), Bot.alphabeta(time=seconds), Bot.heuristic(), Bot.random()):
        play_turn(bot, game)


def _level(level: Level) -> Opponent:
    make = partial(
        champion, sims=level.sims, temperature=level.temperature, solver_nodes=level.solver_nodes
    )
    return Opponent(f"level-{level.number}", "level", level.name, level.description, make)


def _others(seconds: float) -> list[Opponent]:
    timed = f"for {seconds:g} s a turn."
    orca, alphabeta = partial(champion, time=seconds), partial(Bot.alphabeta, time=seconds)
    greedy = "Wins, blocks or takes the best-scored cell."
    return [
        Opponent("orca", "agent", "Orca", f"The shipped agent, {timed}", orca),
        Opponent("random", "baseline", "Random", "Any cell near a stone.", Bot.random),
        Opponent("heuristic", "baseline", "Heuristic", greedy, Bot.heuristic),
        Opponent("alphabeta", "baseline", "Alpha-beta", f"A classical search, {timed}", alphabeta),
    ]


def _is_model(file: Path) -> bool:
    is_plain = file.name.isprintable() and not file.name.startswith(".")
    return is_plain and file.suffix in _LOADERS and file.is_file()


def _searching(file: Path, **options: Any) -> Bot:
    """A new bot, since a search serves one thread. The network is shared until its file changes."""
    status = file.stat()
    with _loading:
        evaluator = _evaluator(file, (status.st_mtime_ns, status.st_size))
    return Bot(evaluator, **options)


@lru_cache(maxsize=_MODELS_KEPT)
def _evaluator(file: Path, _stamp: tuple[int, int]) -> Evaluator:
    return make_evaluator(_LOADERS[file.suffix](file))
