"""The options that the environments share, and the spaces and pictures that follow from them."""

import sys
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from hexenv import checks, render
from hexenv.checks import quote
from hexenv.engine.cells import COORDINATE_LIMIT, NO_CELL, Cells
from hexenv.engine.state import DEFAULT_RADIUS, STONE_LIMIT
from hexenv.engine.view.planes import BYTE_ONE, PLANES
from hexenv.game import HexGame, scene_of
from hexenv.view import checked_dtype, checked_window

DEFAULT_MAX_STONES = 200
NO_START: Cells = np.empty(0, np.int64)
# A turn of 60 degrees can double a coordinate, and a game can wander from where it starts.
_SYMMETRY_LIMIT = COORDINATE_LIMIT // 2 - STONE_LIMIT * DEFAULT_RADIUS

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 4


@dataclass
class Options:
    """Checked options; `docs/environments.md` says what each does."""

    window: int
    max_stones: int | None
    illegal: str
    opening_stones: int
    random_symmetry: bool
    seat: int | str = "random"
    mask_in_observation: bool = False
    dtype: Any = "float32"
    copy: bool = True
    max_episode_steps: int | None = None

    def __post_init__(self) -> None:
        self.window = checked_window(self.window)
        if self.max_stones is not None:
            self.max_stones = checks.integer("max_stones", self.max_stones, 1, STONE_LIMIT)
        checks.one_of("illegal", self.illegal, ("forfeit", "retry", "raise"))
        self.opening_stones = checks.integer(
            "opening_stones", self.opening_stones, 0, self.stone_limit - 1
        )
        self.random_symmetry = checks.flag("random_symmetry", self.random_symmetry)
        if isinstance(self.seat, np.integer):
            self.seat = int(self.seat)
        checks.one_of("seat", self.seat, (0, 1, "random"))
        self.mask_in_observation = checks.flag("mask_in_observation", self.mask_in_observation)
        self.dtype, self.copy = checked_dtype(self.dtype), checks.flag("copy", self.copy)
        if (steps := self.max_episode_steps) in (None, -1):  # Gymnasium takes both as no limit.
            self.max_episode_steps = None
        else:
            self.max_episode_steps = checks.integer("max_episode_steps", steps, 1, sys.maxsize)

    @property
    def stone_limit(self) -> int:
        return self.max_stones or STONE_LIMIT

    def action_space(self) -> spaces.Discrete:
        return spaces.Discrete(self.window**2)

    def planes_space(self) -> spaces.Box:
        high = BYTE_ONE if self.dtype == "uint8" else 1
        return spaces.Box(0, high, (PLANES, self.window, self.window), np.dtype(self.dtype).type)

    def observation_space(self) -> spaces.Space[Any]:
        planes = self.planes_space()
        if not self.mask_in_observation:
            return planes
        mask = spaces.Box(0, 1, (self.window**2,), np.int8)
        return spaces.Dict({"observation": planes, "action_mask": mask})

    def start_from(self, reset_options: Any, also_known: tuple[str, ...] = ()) -> Cells:
        """The cells that the `options` of a reset ask to begin with, and `NO_CELL`; or nothing."""
        if reset_options is None:
            return NO_START
        if not isinstance(reset_options, Mapping):
            raise TypeError(f"reset options must be a dict, not {quote(reset_options)}")
        unknown = [key for key in reset_options if key not in ("moves", *also_known)]
        if unknown:
            warnings.warn(f"ignoring unknown reset options: {quote(unknown)}", stacklevel=3)
        if reset_options.get("moves") is None:
            return NO_START
        game = HexGame.from_moves(reset_options["moves"], max_stones=self.max_stones)
        if game.is_over:
            raise ValueError(f"an episode cannot start from a finished game: {game!r}")
        self.check_within_symmetry(game.moves)
        return np.append(game._cells(), NO_CELL)

    def check_within_symmetry(self, coordinates: Any) -> None:
        """Refuse a start so far out that a symmetry could take the game past the limit."""
        if self.random_symmetry and np.abs(coordinates).max(initial=0) > _SYMMETRY_LIMIT:
            raise ValueError(f"with random_symmetry, a game starts within ±{_SYMMETRY_LIMIT:,}")


def checked_mode(render_mode: Any) -> str | None:
    return checks.one_of("render_mode", render_mode, (None, *RENDER_MODES))


def display(game: HexGame, render_mode: str | None) -> Any:
    """The board as text or as a picture; in `human` mode it is printed instead."""
    if render_mode is None:
        raise ValueError(f"to render, make the environment with a render_mode: {RENDER_MODES}")
    if render_mode == "rgb_array":
        return render.to_rgb(scene_of(game))
    if render_mode == "ansi":
        return str(game)
    print(game, end="\n\n")
    return None
