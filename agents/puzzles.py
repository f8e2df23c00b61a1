"""Mining puzzles: the positions in games where the mover could force a six."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import gymnasium
import numpy as np

from agents.arena.openings import shape_of
from hexenv import HexGame, Record
from hexenv.engine.state import STONES_PER_TURN
from hexenv.engine.symmetry import SYMMETRIES
from hexenv.puzzles import MOST_TURNS, checked_turns, has_usual_rules

OPENING_STONES = 5  # These decide a game's split.
TEST_ONE_IN = 5
MOST_NODES = 20_000  # for a proof and the search for a shorter one. The env's steps stay quick.


class Miner:
    """Takes from each game at most one puzzle of each length, and no position twice.

    Args:
        lengths: The turns that the puzzles take.
        most: How many of each length to take, over both splits.
    """

    def __init__(self, lengths: Sequence[int], most: int | None = None) -> None:
        self.lengths = sorted(set(map(checked_turns, lengths)))
        self.found: Counter[tuple[int, str]] = Counter()  # by turns and split
        tests = (most or 0) // TEST_ONE_IN
        self._quotas = None if most is None else {"test": tests, "train": most - tests}
        self._seen: set[bytes] = set()
        # An image that is solved early gets stray actions, which must not count as forfeits.
        make = partial(gymnasium.make_vec, "HexConnect6-Puzzle-v0", SYMMETRIES, illegal="retry")
        self._envs = {turns: make(turns=turns) for turns in self.lengths}

    @property
    def is_done(self) -> bool:
        return self._quotas is not None and not any(map(self._wanted, self._quotas))

    def puzzles_in(self, record: Record, **metadata: Any) -> Iterator[Record]:
        """The first puzzle of each length, with `turns`, `split` and `metadata` as its metadata."""
        if not has_usual_rules(record) or len(record.moves) < OPENING_STONES:
            return
        game = HexGame.from_moves(record.moves[:OPENING_STONES])
        split = "train" if zlib.crc32(canonical(game)) % TEST_ONE_IN else "test"
        wanted = self._wanted(split)
        for move in record.moves[OPENING_STONES:]:
            if not wanted:
                break
            if (turns := _length(game)) in wanted and self._accepts(game, turns):
                wanted.remove(turns)
                self.found[turns, split] += 1
                yield Record(game.moves, None, {"turns": turns, "split": split, **metadata})
            game.place(*move)

    def _wanted(self, split: str) -> set[int]:
        quota = np.inf if self._quotas is None else self._quotas[split]
        return {turns for turns in self.lengths if self.found[turns, split] < quota}

    def _accepts(self, game: HexGame, turns: int) -> bool:
        key = canonical(game)
        if key in self._seen:
            return False
        self._seen.add(key)
        return is_solved_in_view(self._envs[turns], game, turns)


def canonical(game: HexGame) -> bytes:
    """A key that no symmetry, shift or swap of colours changes."""
    mover = game.current_player
    return shape_of({cell: owner == mover for cell, owner in game.stones.items()})


def is_solved_in_view(envs: Any, game: HexGame, turns: int) -> bool:
    """Whether the solver wins in a vector env of all 12 images, where the view limits its moves."""
    try:
        envs.reset(options={"games": [game.transformed(k) for k in range(SYMMETRIES)]})
    except ValueError:  # An image lies past the coordinate limit.
        return False
    is_on = np.ones(SYMMETRIES, bool)
    cells = np.zeros((STONES_PER_TURN, SYMMETRIES, 2), np.int64)
    for turns_left in range(turns, 0, -1):
        for index in np.flatnonzero(is_on).tolist():
            if not (line := envs.get_game(index).solve(turns_left).line):
                return False
            cells[:, index] = line[:STONES_PER_TURN]
        for stones in cells:
            actions = envs.cells_to_actions(stones)
            _, rewards, terminated, _, _ = envs.step(actions.clip(0))
            if (is_on & ((actions < 0) | (rewards < 0))).any():
                return False
            is_on &= ~terminated
    return not is_on.any()


def _length(game: HexGame) -> int:
    """The turns of the shortest forcing win, if a turn begins and that is settled; else 0."""
    if game.stones_left < STONES_PER_TURN:
        return 0
    solution = game.solve(MOST_TURNS, MOST_NODES)
    return 0 if solution.out_of_budget else solution.turns or 0
