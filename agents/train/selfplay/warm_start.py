"""A new run's first games, from `init_games`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from agents.bot import Bot
from agents.loading import MODEL_SUFFIXES, SB3_SUFFIX
from agents.mcts import SearchSettings
from agents.mcts.player import TreePlayer
from agents.train.config import TrainConfig
from agents.train.episode import Decision, Episode, board_name
from agents.train.observers import Observer
from agents.train.replay import ReplayBuffer, read_entries
from agents.train.selfplay.games import Task
from agents.train.selfplay.starts import draw_length, draw_start
from agents.train.selfplay.workers import PendingGames, SelfPlay
from hexenv import Policy, Record, checks, load_games, make_policy
from hexenv.policies.protocol import close_all, reset

_GAMES_PER_TASK = 8
_TASKS_PER_WORKER = 2  # in a round, after which the buffer's size is looked at
_REPORTS = 10
_BUFFER_FILE = ".npz"

# How a trained model searches when it plays for another's benefit.
_TEACHING: dict[str, Any] = {
    "gumbel": True,
    "temp_threshold": 0,
    "c_blend_adjacent": 0.0,
    "c_blend_distant": 0.0,
    "use_ab_hybrid": True,
    "ab_hybrid_depth": SearchSettings.root_solver_turns,
}

Stop = Callable[[], bool]


class FirstGames:
    """Reads the files and tries the specs at once, so that a wrong one is refused early."""

    def __init__(self, config: TrainConfig) -> None:
        self._specs = specs = specs_among(config.init_games)
        files = [_path(source) for source in config.init_games or () if source not in specs]
        self._recorded = [episode for file in files for episode in _read(file, config.board_radius)]
        with _players(specs):
            pass

    def fill(
        self,
        buffer: ReplayBuffer,
        config: TrainConfig,
        self_play: SelfPlay,
        say: Callable[[str], None],
        should_stop: Stop,
    ) -> None:
        """Bring a new run's buffer up to `init_positions`, going on from wherever it stands.

        `say` is called at each tenth of the way, and at the end.
        """
        if self._recorded and not len(buffer):
            buffer.extend(self._recorded)
            say(f"Read {len(self._recorded):,} games: {len(buffer):,} positions in the buffer")
        self._recorded = []
        with _players(self._specs) as players:
            _top_up(buffer, players, config, self_play, say, should_stop)


def _top_up(
    buffer: ReplayBuffer,
    players: list[Policy],
    config: TrainConfig,
    self_play: SelfPlay,
    say: Callable[[str], None],
    should_stop: Stop,
) -> None:
    missing = min(config.init_positions, config.buffer_size) - len(buffer)
    added = reported = 0
    for player in cycle(players):
        if added >= missing or should_stop():
            break
        seeds = np.random.SeedSequence(config.seed, spawn_key=[len(buffer)])
        count = self_play.workers * _TASKS_PER_WORKER
        games = _play(player, config, seeds.generate_state(count), self_play, should_stop)
        if not (gain := buffer.extend(games)) and not should_stop():
            raise ValueError(f"the games of {player!r} are too short to learn from")
        added += gain
        if added * _REPORTS // missing > reported or should_stop():
            reported = added * _REPORTS // missing
            say(f"Playing the first games: {len(buffer):,} positions in the buffer")


def specs_among(sources: Sequence[str] | None) -> list[str]:
    """Those of `init_games` that are no files of games."""
    return [source for source in sources or () if not _holds_games(_path(source))]


def _path(source: str) -> Path:
    return checks.path("init_games", source)


def _holds_games(path: Path) -> bool:
    try:
        return path.is_file() and path.suffix.lower() not in (*MODEL_SUFFIXES, SB3_SUFFIX)
    except OSError:  # A spec can be too long for a file's name.
        return False


def _games_in(path: Path) -> Iterable[Episode | Record]:
    if path.suffix.lower() == _BUFFER_FILE:
        return (entry.episode for entry in read_entries(path))
    return load_games(path)


def _read(path: Path, board_radius: int | None) -> list[Episode]:
    episodes = []
    for number, game in enumerate(_games_in(path), 1):
        try:
            if game.board_radius != board_radius:
                raise ValueError(
                    f"it is on {board_name(game.board_radius)}, "
                    f"and the run is on {board_name(board_radius)}"
                )
            episodes.append(game if isinstance(game, Episode) else Episode.from_record(game))
        except ValueError as error:
            raise ValueError(f"init_games: game {number} of {path}: {error}") from None
    return episodes


@contextmanager
def _players(specs: Sequence[str]) -> Iterator[list[Policy]]:
    """They are closed at the end, and so are those before one that is refused."""
    players: list[Policy] = []
    try:
        for spec in specs:
            players.append(_player(spec))
            if (tree := _tree_of(players[-1])) and tree.time:
                raise ValueError(f"init_games: {spec} must search by sims, not by time")
        yield players
    finally:
        close_all(players)


def _player(spec: str) -> Policy:
    try:
        return make_policy(spec)
    except (FileNotFoundError, ValueError) as error:
        raise ValueError(
            f"init_games: {spec} is no file of games, and no player: {error}"
        ) from None


def _tree_of(player: Policy) -> TreePlayer | None:
    """The search that chooses the player's moves, unless a subclass chooses them."""
    if isinstance(player, Bot) and type(player).best_move is Bot.best_move:
        return player._policy if isinstance(player._policy, TreePlayer) else None
    return None


def _play(
    player: Policy, config: TrainConfig, seeds: np.ndarray, self_play: SelfPlay, should_stop: Stop
) -> list[Episode]:
    """A tree search teaches its policy and values. Any other player teaches its moves."""
    if (tree := _tree_of(player)) is None:
        return list(filter(None, map(partial(_imitated, player, config, should_stop), seeds)))
    teaching = replace(config, mcts_sims=tree.sims, solver_nodes=tree.solver_nodes, **_TEACHING)
    tasks = [Task(teaching, _GAMES_PER_TASK, seed) for seed in seeds.tolist()]
    return PendingGames(self_play, tree.evaluator, tasks, Observer()).finish(should_stop)


def _imitated(player: Policy, config: TrainConfig, should_stop: Stop, seed: int) -> Episode | None:
    generator, decisions = np.random.default_rng(seed), []
    game = draw_start(config, generator).game
    last_stone = draw_length(config, generator, game.total_stones)
    reset(player, int(seed))
    while not game.is_over and game.total_stones < last_stone:
        if should_stop():
            return None
        cell = checks.cell(f"the move of {player!r}", player.best_move(game.clone()))
        decisions.append(Decision(game.total_stones, np.array([cell]), np.ones(1)))
        game.place(*cell)
    return Episode.from_decisions(
        game.moves, game.winner, decisions, board_radius=game.board_radius
    )
