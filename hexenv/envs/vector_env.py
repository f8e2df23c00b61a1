"""The native vector environment: one compiled call steps every game."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property, partial
from typing import Any

import numpy as np
import numpy.typing as npt
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from hexenv import checks, view
from hexenv.checks import quote
from hexenv.engine.view.planes import Mask, Planes
from hexenv.envs import sub_env
from hexenv.envs.batch import NEEDS_ANSWER, Batch
from hexenv.envs.episodes import FINISHED, IDLE, INFO_FIELDS, LOOK, RESTART, UNSTARTED, WAITING
from hexenv.envs.options import (
    RENDER_FPS,
    RENDER_MODES,
    Options,
    checked_mode,
    display,
)
from hexenv.envs.sub_env import SubEnv
from hexenv.game import HexGame
from hexenv.policies import protocol

_SAME_STEP, _DISABLED = AutoresetMode.SAME_STEP, AutoresetMode.DISABLED  # slow to look up
_FLAGS = 2 + 1 + len(INFO_FIELDS)  # terminated, truncated, and which games have each info
_MOST_ENVS = 1 << 20


class HexVectorEnv(VectorEnv[Any, Any, Any]):
    """Many `HexConnect6-v0` games, which play just as they would in a `SyncVectorEnv`.

    The one difference: all games share an opponent that runs in Python, and so its random numbers.
    Make it with `gymnasium.make_vec("HexConnect6-v0", num_envs=n)`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        opponent: Any = "heuristic",
        seat: int | str = "random",
        window: int | None = None,
        max_stones: int | str | None = "auto",
        illegal: str = "forfeit",
        opening_stones: int = 0,
        random_symmetry: bool = False,
        mask_in_observation: bool = False,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
        dtype: npt.DTypeLike = "float32",
        copy: bool = True,
        max_episode_steps: int | None = None,
        board_radius: int | None = None,
    ) -> None:
        rules = window, max_stones, illegal, opening_stones, random_symmetry
        output = mask_in_observation, dtype, copy
        options = Options(*rules, seat, *output, max_episode_steps, board_radius)
        new_batch = partial(Batch, options=options, threads=checks.integer("threads", threads, 1))
        self._open(new_batch, num_envs, render_mode, autoreset_mode)
        self._batch.set_opponent(opponent)

    def _open(
        self,
        new_batch: Callable[[int], Batch],
        num_envs: int,
        render_mode: str | None,
        autoreset_mode: AutoresetMode | str,
    ) -> None:
        self.num_envs = checks.integer("num_envs", num_envs, 1, _MOST_ENVS)
        self.render_mode = checked_mode(render_mode)
        self.autoreset_mode = _checked_autoreset(autoreset_mode)
        self.metadata = {
            "render_modes": RENDER_MODES,
            "render_fps": RENDER_FPS,
            "autoreset_mode": self.autoreset_mode,
        }
        self._batch = new_batch(self.num_envs)
        self.single_action_space = self._batch.options.action_space()
        self.single_observation_space = self._batch.options.observation_space()
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @cached_property
    def observation_space(self) -> spaces.Space[Any]:  # type: ignore[override]
        return _repeated(self.single_observation_space, self.num_envs)

    def __getstate__(self) -> dict[str, Any]:
        """Without the observation space, whose bounds would be stored for each game."""
        return {name: value for name, value in vars(self).items() if name != "observation_space"}

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Any = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start every episode, or those in `options["reset_mask"]`. Game i gets `seed + i`.

        `options["game"]` or `options["moves"]` starts all from one position, and `options["games"]`
        each from its own.
        """
        batch = self._batch
        seeds = self._checked_seeds(seed)
        positions = batch.positions_from(options, self.num_envs)
        chosen = self._checked_reset_mask(options)
        for game in np.flatnonzero(chosen).tolist():
            if (game_seed := seeds[game]) is not None:
                batch.seed(game, game_seed)
        if seeds[0] is not None and chosen.all():
            super().reset(seed=seeds[0])
            for id_ in batch.opponents.pool["id"].tolist():
                protocol.reset(batch.opponents.policies[id_], batch.policy_seed(0))
        batch.commands[:] = np.where(chosen, RESTART, LOOK)
        if positions:
            batch.start(np.flatnonzero(chosen), positions)
        _, observations, *_, infos = self._run()
        return observations, infos if chosen.all() else _only(chosen, infos)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Place one of the learner's stones in every game."""
        batch, mode = self._batch, self.autoreset_mode
        actions = checks.integers("actions", actions, (self.num_envs,))
        batch.take_actions(actions, restart=mode is not _DISABLED)
        arrays, observations, rewards, terminated, truncated, infos = self._run()
        if mode is _SAME_STEP and batch.outcome & 1 << FINISHED:
            observations, infos = self._restart_finished(arrays, infos, terminated | truncated)
        return observations, rewards, terminated, truncated, infos

    def action_masks(self) -> Mask:
        """The present action masks, `(num_envs, window**2)`."""
        return self._batch.masks()

    def set_opponent(self, opponent: Any, weights: Sequence[float] | None = None) -> None:
        """Replace the opponent, or a list of them to draw by `weights`, as each game restarts."""
        self._batch.set_opponent(opponent, weights)

    def get_game(self, index: int) -> HexGame:
        """A copy of the game in env `index`."""
        return self._batch.game(checks.integer("index", index, 0, self.num_envs - 1))

    def actions_to_cells(self, actions: Any) -> np.ndarray:
        """The cell, `(num_envs, 2)`, that each game's action plays on now."""
        return view.actions_to_cells(*self._batch.views(), actions)

    def cells_to_actions(self, cells: Any) -> np.ndarray:
        """The action that plays on each game's cell now; -1 where that is outside the view."""
        return view.cells_to_actions(*self._batch.views(), cells)

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each game, what a single env's method gives, or the value of its attribute."""
        if name == "action_masks":
            return tuple(self.action_masks(*args, **kwargs).copy())
        if name == "set_opponent":
            self.set_opponent(*args, **kwargs)
            return (None,) * self.num_envs
        if name in sub_env.ATTRIBUTES:
            values = [getattr(SubEnv(self, index), name) for index in range(self.num_envs)]
        elif name in self._attributes:
            values = self._attributes[name]
        else:
            known = ", ".join([*sub_env.ATTRIBUTES, *self._attributes])
            raise AttributeError(f"the games have no attribute {quote(name)}, only {known}")
        return tuple(value(*args, **kwargs) if callable(value) else value for value in values)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """`call`, with no arguments."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Give each game an attribute of your own: one value for all, or a list of them."""
        if name in sub_env.ATTRIBUTES or name in inspect.signature(type(self)).parameters:
            raise AttributeError(
                f"cannot set {name!r}: options are fixed when the env is made, "
                'and the opponent is changed by call("set_opponent", opponent)'
            )
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"a list of values must have {self.num_envs}, not {len(values)}")
        self._attributes[name] = list(values)

    @cached_property
    def _attributes(self) -> dict[str, list[Any]]:
        return {}

    def render(self) -> tuple[Any, ...]:
        games = map(self._batch.game, range(self.num_envs))
        return tuple(display(game, self.render_mode) for game in games)

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_batch"):  # Gymnasium 1.2 also closes an env whose options were refused.
            self._batch.close()

    def _run(self, into: tuple[Planes, Mask] | None = None) -> tuple[Any, ...]:
        """Carry out the commands. Gives the batch's arrays, and then what `step` gives."""
        batch, games = self._batch, self.num_envs
        rewards, flags = np.empty(games), np.empty((_FLAGS, games), bool)
        values = np.empty((len(INFO_FIELDS), games), np.int64)
        flags.fill(True)
        arrays = batch.run(into, (rewards, flags, values))
        if batch.outcome & NEEDS_ANSWER:
            batch.answer(*arrays, (rewards, flags, values))
        planes, masks = batch.by_game(*arrays)
        infos = {
            "action_mask": masks,
            "seat": values[0],
            "opponent_index": values[1],
            "current_player": values[2],
            "illegal_action": values[3],
            "_action_mask": flags[2],
            "_seat": flags[3],
            "_opponent_index": flags[4],
            "_current_player": flags[5],
            "_illegal_action": flags[6],
        }
        observations: Any = planes
        if batch.options.mask_in_observation:
            observations = _joined(planes, masks.copy() if batch.options.copy else masks)
        return arrays, observations, rewards, flags[0], flags[1], infos

    def _restart_finished(
        self, arrays: tuple[Planes, Mask], infos: dict[str, Any], done: np.ndarray
    ) -> tuple[Any, dict[str, Any]]:
        """Restart the games that are `done`. The new infos also say how those ended."""
        batch = self._batch
        planes, masks = batch.by_game(*arrays)
        final_obs = np.full(self.num_envs, None, object)
        for game in np.flatnonzero(done).tolist():
            final_obs[game] = planes[game].copy()
            if batch.options.mask_in_observation:
                final_obs[game] = _joined(final_obs[game], masks[game].copy())
        final = {"final_obs": final_obs, "final_info": _only(done, infos)}
        batch.commands[:] = np.where(done, RESTART, IDLE)
        _, observations, *_, infos = self._run(into=arrays)
        return observations, final | {"_final_obs": done, "_final_info": done.copy()} | infos

    def _checked_seeds(self, seed: Any) -> list[int | None]:
        if seed is None:
            return [None] * self.num_envs
        if np.ndim(seed) == 0:
            first = checks.integer("seed", seed, 0)
            return list(range(first, first + self.num_envs))
        if len(seed) != self.num_envs:
            raise ValueError(f"a list of seeds must have {self.num_envs}, not {len(seed)}")
        return [checks.seed(each) for each in seed]

    def _checked_reset_mask(self, options: Mapping[str, Any] | None) -> np.ndarray:
        if options is None or "reset_mask" not in options:
            return np.ones(self.num_envs, bool)
        chosen = np.asarray(options["reset_mask"])
        if chosen.dtype != bool or chosen.shape != (self.num_envs,) or not chosen.any():
            raise ValueError(
                f"reset_mask must be {self.num_envs} booleans, one or more of them True, "
                f"not {quote(options['reset_mask'])}"
            )
        stuck = np.isin(self._batch.episodes["phase"], (UNSTARTED, WAITING)) & ~chosen
        if stuck.any():
            raise ResetNeeded(f"reset_mask leaves out env {stuck.argmax()}, which needs a reset")
        return chosen


def _joined(planes: Planes, masks: Mask) -> dict[str, np.ndarray]:
    return {"observation": planes, "action_mask": masks}


def _only(chosen: np.ndarray, infos: dict[str, Any]) -> dict[str, Any]:
    """A copy of `infos` that is zero for the games not chosen."""
    return {key: np.ascontiguousarray((values.T * chosen).T) for key, values in infos.items()}


def _repeated(space: Any, count: int) -> spaces.Space[Any]:
    """What `batch_space` gives, without its copies of the bounds: they take 25 kB for each game."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict({key: _repeated(part, count) for key, part in space.items()})
    box = deepcopy(space)
    box._shape = (count, *space.shape)
    for name in ("low", "high", "bounded_below", "bounded_above"):
        setattr(box, name, np.broadcast_to(getattr(space, name), box.shape))
    return box


def _checked_autoreset(mode: Any) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    return AutoresetMode(checks.one_of("autoreset_mode", mode, [m.value for m in AutoresetMode]))
