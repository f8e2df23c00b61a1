"""`HexConnect6-Puzzle-v0`, single and vector: make six in time, against the best defence."""

from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import numpy.typing as npt
from gymnasium.vector import AutoresetMode

from hexenv.checks import Cell
from hexenv.engine.cells import pack
from hexenv.engine.view.planes import Mask, Planes
from hexenv.envs.batch import NO_RESULTS, Batch, Results, settings_of
from hexenv.envs.gym_env import HexEnv
from hexenv.envs.options import Options
from hexenv.envs.puzzle_episodes import DEFENDER, ROUND_STONES, play_puzzles
from hexenv.envs.vector_env import HexVectorEnv
from hexenv.game import HexGame
from hexenv.puzzles import File, check_puzzle, checked_turns, puzzle_moves
from hexenv.search.solver import fresh_solver

_TABLE_NODES = 1 << 16  # about the most that one step's proofs take


class HexPuzzleEnv(HexEnv):
    """The learner can force a six in `turns` turns. That earns +1, and anything else -1.

    Make it with `gymnasium.make("HexConnect6-Puzzle-v0")`. `docs/puzzles.md` has the options.
    """

    def __init__(
        self,
        turns: int = 2,
        split: str = "train",
        file: File = None,
        window: int | None = None,
        illegal: str = "forfeit",
        random_symmetry: bool = False,
        mask_in_observation: bool = False,
        render_mode: str | None = None,
        dtype: npt.DTypeLike = "float32",
    ) -> None:
        rules = window, None, illegal, 0, random_symmetry
        options = Options(*rules, mask_in_observation=mask_in_observation, dtype=dtype)
        self._open(PuzzleBatch(1, options, turns, split, file), render_mode)
        self.action_space = options.action_space()
        self.observation_space = options.observation_space()


class HexPuzzleVectorEnv(HexVectorEnv):
    """Many puzzles at once. Make it with `gymnasium.make_vec("HexConnect6-Puzzle-v0", n)`."""

    def __init__(
        self,
        num_envs: int = 1,
        turns: int = 2,
        split: str = "train",
        file: File = None,
        window: int | None = None,
        illegal: str = "forfeit",
        random_symmetry: bool = False,
        mask_in_observation: bool = False,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        dtype: npt.DTypeLike = "float32",
        copy: bool = True,
        max_episode_steps: int | None = None,
    ) -> None:
        rules = window, None, illegal, 0, random_symmetry, "random"
        options = Options(*rules, mask_in_observation, dtype, copy, max_episode_steps)
        new_batch = partial(PuzzleBatch, options=options, turns=turns, split=split, file=file)
        self._open(new_batch, num_envs, render_mode, autoreset_mode)


class PuzzleBatch(Batch):
    """A `Batch` in which `play_puzzles` plays each step, and `advance` only shows the result."""

    def __init__(self, size: int, options: Options, turns: int, split: str, file: File) -> None:
        self._turns, self._split = checked_turns(turns), split
        puzzles = puzzle_moves(turns, split, file)
        self._own_puzzles = None if file is None else puzzles
        super().__init__(size, options)
        self._take_puzzles(puzzles)

    def _take_puzzles(self, puzzles: list[list[Cell]]) -> None:
        coordinates = np.array(list(chain.from_iterable(puzzles)), np.int64)
        self.options.check_within_symmetry(coordinates)
        self._cells, self._starts = pack(*coordinates.T), np.cumsum([0, *map(len, puzzles)])
        self._settings = settings_of(self.options)
        self._reserve(max(map(len, puzzles)), 0)

    def _reserve(self, stones: int, outer: int) -> None:
        """Also for the solver, which searches on these boards. Any stone may be an outer one."""
        stones += (self._turns + 1) * ROUND_STONES
        super()._reserve(stones, stones)

    def run(
        self, into: tuple[Planes, Mask] | None = None, results: Results = NO_RESULTS
    ) -> tuple[Planes, Mask]:
        puzzles = self._cells, self._starts, self._turns, fresh_solver(_TABLE_NODES, wide=True)
        with self._lock:
            state = self._boards, self.episodes, self._view_caches, self._settings
            play_puzzles(*state, DEFENDER, self.commands, *puzzles)
        return super().run(into, results)

    def act(self, command: int) -> tuple[Planes, Mask]:
        self.commands[0] = command
        return self.run()

    def positions_from(self, reset_options: Any, envs: int | None = None) -> list[HexGame]:
        positions = super().positions_from(reset_options, envs)
        for index, position in enumerate(positions):
            check_puzzle(position, self._turns, f"game {index}" if positions[1:] else "the game")
        return positions

    def set_opponent(self, opponent: Any, weights: Any = None) -> None:
        raise ValueError("a puzzle has no opponent to set: it is played against the best defence")

    def reset_opponent(self) -> None:
        """The defence remembers nothing."""

    def __getstate__(self) -> dict[str, Any]:
        puzzles = {"turns": self._turns, "split": self._split, "own_puzzles": self._own_puzzles}
        return super().__getstate__() | puzzles

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._turns, self._split = state["turns"], state["split"]
        self._own_puzzles = state["own_puzzles"]
        super().__setstate__(state)
        self._take_puzzles(self._own_puzzles or puzzle_moves(self._turns, self._split, None))
