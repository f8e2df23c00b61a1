"""A bot's games against itself, with random turns among its own.

The defence has the upper hand in this game: whatever the opening, a sound bot draws most games
against itself. A random turn gives away the tempo that an attack needs. It is made only in a quiet
position, so it never misses a block or a forced win.

A record's metadata has `random`, the numbers of the random moves from 0, and `policy`, the
search's `[q, r, probability]`s for each move. Where there was no search, that list is empty.
"""

import random
import secrets
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import numpy as np

from agents.arena import BrokenBotError
from agents.arena.referee import FORFEITS, GameTask, PlayedGame, play_game
from agents.arena.settings import DEFAULT_MAX_STONES
from agents.arena.workers import Runner
from agents.bot import Bot
from agents.mcts.player import TreePlayer
from hexenv import HexGame, Policy, Record, checks, observe
from hexenv.checks import Cell
from hexenv.engine.state import STONE_LIMIT
from hexenv.game import checked_board_radius
from hexenv.policies.baselines import Random
from hexenv.policies.protocol import reset, shortcut

RANDOM_TURNS, BOUNDED_RANDOM_TURNS = 0.25, 0.5  # With fewer, a bounded board fills up undecided.
_MOST_RANDOM_TURNS = 0.9
# The random stones that a game opens with. A few games have none, to show the bot's first turns.
_OPENING_STONES = (0, 1, 3, 3, 5, 5, 5, 5)
_SOLVER_TURNS, _SOLVER_NODES = 8, 2_000
_DRAWS = 20  # for a random cell in view
_DIGITS = 6  # of a probability


@dataclass(frozen=True)
class Settings:
    """Everything but the bot that decides the games. `random_turns` is a chance for each turn."""

    seed: int
    random_turns: float
    max_stones: int
    board_radius: int | None

    @classmethod
    def checked(
        cls,
        seed: int | None = None,
        random_turns: float | None = None,
        max_stones: int = DEFAULT_MAX_STONES,
        board_radius: int | None = None,
    ) -> Self:
        if random_turns is None:
            random_turns = RANDOM_TURNS if board_radius is None else BOUNDED_RANDOM_TURNS
        return cls(
            secrets.randbits(32) if seed is None else seed,
            checks.number("random_turns", random_turns, 0, _MOST_RANDOM_TURNS),
            checks.integer("max_stones", max_stones, 1, STONE_LIMIT),
            checked_board_radius(board_radius),
        )


def has_search(bot: Any) -> bool:
    """Whether it plays by a tree search, and not by a subclass's own `best_move`."""
    is_tree = isinstance(bot, Bot) and isinstance(bot._policy, TreePlayer)
    return is_tree and shortcut(bot, "move_and_policy", "best_move") is not None


def play(runner: Runner, settings: Settings, first: int) -> Iterator[Record]:
    """The games from number `first` on, in order and without end, whichever worker plays them."""
    early: dict[int, PlayedGame] = {}
    finished = runner(_task(settings, index) for index in count(first))
    for index in count(first):
        while index not in early:
            game = next(finished)
            early[game.index] = game
        yield _unless_forfeited(early.pop(index))


def _unless_forfeited(game: PlayedGame) -> Record:
    if game.record.metadata["reason"] not in FORFEITS:
        return game.record
    error = BrokenBotError(f"the bot failed in game {game.index + 1}: {game.cause}")
    error.add_note(game.traceback)
    raise error


@dataclass(frozen=True)
class _Task(GameTask):
    random_turns: float

    def play(self, policies: list[Policy]) -> PlayedGame:
        player = _Player(policies[0], self.random_turns)
        game = play_game(self, [player])
        game.record.metadata |= {"random": player.random_moves, "policy": player.policies}
        return game


def _task(settings: Settings, index: int) -> _Task:
    seeds = np.random.SeedSequence(settings.seed, spawn_key=[index])
    global_seed, seed = seeds.generate_state(2).tolist()
    opening = HexGame(settings.max_stones, board_radius=settings.board_radius).to_dict()
    return _Task(index, (0, 0), (seed, seed), global_seed, opening, None, settings.random_turns)


class _Player:
    """Plays both sides of one game, and notes how each stone was chosen."""

    def __init__(self, bot: Any, random_turns: float) -> None:
        self.random_moves: list[int] = []
        self.policies: list[list[tuple[int, int, float]]] = []
        self._bot, self._has_search, self._random_turns = bot, has_search(bot), random_turns
        self._is_random_turn = False

    def reset(self, seed: int) -> None:
        reset(self._bot, seed)
        self._dice = random.Random(f"turns {seed}")  # apart from a bot that seeds its own alike
        self._random = Random(self._dice.getrandbits(64))
        self._opening_stones = self._dice.choice(_OPENING_STONES)

    def best_move(self, game: HexGame) -> Cell:
        if game.stones_this_turn == 0:
            is_opening = game.total_stones < self._opening_stones
            is_due = is_opening or self._dice.random() < self._random_turns
            self._is_random_turn = is_due and _is_quiet(game)
        cell, policy = self._choose(game)
        self.policies.append([(q, r, round(share, _DIGITS)) for (q, r), share in policy.items()])
        return cell

    def _choose(self, game: HexGame) -> tuple[Cell, dict[Cell, float]]:
        if self._is_random_turn:
            self.random_moves.append(game.total_stones)
            return self._random_cell(game), {}
        if self._has_search:
            return self._bot.move_and_policy(game)
        return self._bot.best_move(game), {}

    def _random_cell(self, game: HexGame) -> Cell:
        """In the usual view if it can, since a stone outside takes the view away from the play."""
        view = observe(game, dtype="uint8")
        for _ in range(_DRAWS):
            if view.cell_to_action(cell := self._random.best_move(game)) is not None:
                break
        return cell


def _is_quiet(game: HexGame) -> bool:
    is_threatened = bool(game.threats(1 - game.current_player))
    return not (is_threatened or game.solve(_SOLVER_TURNS, _SOLVER_NODES).win)
