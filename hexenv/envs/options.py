"""The options that the environments share, and the spaces and pictures that follow from them."""

import sys
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from hexenv import checks, render
from hexenv.checks import quote
from hexenv.engine.cells import COORDINATE_LIMIT, cells_within, unpack
from hexenv.engine.state import DEFAULT_RADIUS, STONE_LIMIT
from hexenv.engine.view.planes import BYTE_ONE, PLANES
from hexenv.game import HexGame, checked_board_radius, scene_of
from hexenv.view import checked_dtype, window_for

DEFAULT_MAX_STONES = 200
_START_KEYS = ("moves", "game", "games")
_FULLEST_OPENING = 0.25  # of a bounded board. A fuller one runs out of quiet cells.
# A turn of 60 degrees can double a coordinate, and a game can wander from where it starts.
_SYMMETRY_LIMIT = COORDINATE_LIMIT // 2 - STONE_LIMIT * DEFAULT_RADIUS

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 4


@dataclass
class Options:
    """Checked options; `docs/environments.md` says what each does."""

    window: Any
    max_stones: Any
    illegal: str
    opening_stones: int
    random_symmetry: bool
    seat: int | str = "random"
    mask_in_observation: bool = False
    dtype: Any = "float32"
    copy: bool = True
    max_episode_steps: int | None = None
    board_radius: int | None = None

    def __post_init__(self) -> None:
        self.board_radius = checked_board_radius(self.board_radius)
        self.window = window_for(self.window, self.board_radius)
        if isinstance(self.max_stones, str) and self.max_stones == "auto":
            self.max_stones = None if self.board_radius else DEFAULT_MAX_STONES
        if self.max_stones is not None:
            self.max_stones = checks.integer("max_stones", self.max_stones, 1, STONE_LIMIT)
        checks.one_of("illegal", self.illegal, ("forfeit", "retry", "raise"))
        most = self.stone_limit - 1
        if self.board_radius:
            most = min(most, int(cells_within(self.board_radius) * _FULLEST_OPENING))
        self.opening_stones = checks.integer("opening_stones", self.opening_stones, 0, most)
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

    @property
    def rules(self) -> dict[str, Any]:
        """The options of `HexGame`."""
        limits = {"max_stones": self.max_stones, "board_radius": self.board_radius}
        return {"radius": DEFAULT_RADIUS, **limits}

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

    def start_from(self, reset_options: Any, envs: int | None = None) -> list[HexGame]:
        """The positions that a reset's `options` ask for: none, one for all, or one for each env.

        `envs` is `None` but for a vector env.
        """
        if reset_options is None:
            return []
        if not isinstance(reset_options, Mapping):
            raise TypeError(f"reset options must be a dict, not {quote(reset_options)}")
        given = [key for key in _START_KEYS if reset_options.get(key) is not None]
        known = (*_START_KEYS, "reset_mask") if envs else _START_KEYS
        if unknown := [key for key in reset_options if key not in known]:
            warnings.warn(f"ignoring unknown reset options: {quote(unknown)}", stacklevel=4)
        if len(given) > 1:
            raise ValueError(f"a reset takes one start, not both {given[0]!r} and {given[1]!r}")
        match given:
            case ["moves"]:
                return [self._playable({"moves": reset_options["moves"]})]
            case ["game"]:
                return [self.adopted(reset_options["game"], "the game")]
            case ["games"]:
                return self._one_for_each(reset_options["games"], envs or 1)
        return []

    def adopted(self, game: Any, name: str) -> HexGame:
        """A copy of `game` under the env's rules."""
        if not isinstance(game, HexGame):
            raise TypeError(f"{name} must be a HexGame, not {quote(game)}")
        if game.board_radius not in (None, self.board_radius):
            own = f"is of radius {self.board_radius}" if self.board_radius else "is infinite"
            raise ValueError(
                f"{name} has board_radius={game.board_radius}, but the env's board {own}"
            )
        try:
            return self._playable(game.to_dict())
        except ValueError as error:
            raise type(error)(f"cannot start from {name}: {error}") from None

    def _one_for_each(self, games: Any, envs: int) -> list[HexGame]:
        listed = list(games) if isinstance(games, Iterable) else None
        if listed is None or len(listed) != envs:
            found = quote(games) if listed is None else len(listed)
            raise ValueError(f"games must be a list of {envs}, one for each env, not {found}")
        return [self.adopted(game, f"game {index}") for index, game in enumerate(listed)]

    def _playable(self, data: dict[str, Any]) -> HexGame:
        game = HexGame.from_dict(data | self.rules)
        if game.is_over:
            raise ValueError(f"an episode cannot start from a finished game: {game!r}")
        self.check_within_symmetry(unpack(game._cells()))
        return game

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
