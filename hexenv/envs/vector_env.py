"""The native vector environment: one compiled call steps every game."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from hexenv import checks
from hexenv.checks import quote
from hexenv.engine.aim import DEFAULT_SIZE
from hexenv.engine.planes import Mask, Planes
from hexenv.envs.batch import Batch
from hexenv.envs.display import RENDER_FPS, RENDER_MODES, checked_mode, display
from hexenv.envs.episodes import INFO_FIELDS, LOOK, RESTART, UNSTARTED, WAITING
from hexenv.envs.options import DEFAULT_MAX_STONES, Options
from hexenv.envs.stepping import bound_report
from hexenv.game import HexGame
from hexenv.policies import protocol

_INFO_KEYS = ("action_mask", *INFO_FIELDS)
_HAS_INFO_KEYS = tuple(f"_{key}" for key in _INFO_KEYS)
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
        window: int = DEFAULT_SIZE,
        max_stones: int | None = DEFAULT_MAX_STONES,
        illegal: str = "forfeit",
        opening_stones: int = 0,
        random_symmetry: bool = False,
        mask_in_observation: bool = False,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int = 1,
    ) -> None:
        options = Options(
            window, max_stones, illegal, opening_stones, random_symmetry, seat, mask_in_observation
        )
        self.num_envs = checks.integer("num_envs", num_envs, 1, _MOST_ENVS)
        self.render_mode = checked_mode(render_mode)
        self.autoreset_mode = _checked_autoreset(autoreset_mode)
        self.metadata = {
            "render_modes": RENDER_MODES,
            "render_fps": RENDER_FPS,
            "autoreset_mode": self.autoreset_mode,
        }
        self._batch = Batch(self.num_envs, options, checks.integer("threads", threads, 1))
        self._batch.set_opponent(opponent)
        self.single_action_space = options.action_space()
        self.single_observation_space = options.observation_space()
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Any = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start every episode, or those in `options["reset_mask"]`. Game i gets `seed + i`."""
        batch = self._batch
        seeds = self._checked_seeds(seed)
        start = batch.options.start_from(options, also_known=("reset_mask",))
        chosen = self._checked_reset_mask(options)
        for game in np.flatnonzero(chosen).tolist():
            if (game_seed := seeds[game]) is not None:
                batch.seed(game, game_seed)
        if seeds[0] is not None and chosen.all():
            super().reset(seed=seeds[0])
            for id_ in batch.opponents.pool["id"].tolist():
                protocol.reset(batch.opponents.policies[id_], batch.policy_seed(0))
        batch.commands[:] = np.where(chosen, RESTART, LOOK)
        planes, masks = batch.run(start)
        batch.answer(planes, masks)
        return self._observations(planes, masks), _only(chosen, self._results(masks)[-1])

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        """Place one of the learner's stones in every game."""
        batch = self._batch
        restart = self.autoreset_mode is not AutoresetMode.DISABLED
        batch.take_actions(self._checked_actions(actions), restart)
        planes, masks = batch.run()
        batch.answer(planes, masks)
        rewards, terminated, truncated, infos = self._results(masks)
        if self.autoreset_mode is AutoresetMode.SAME_STEP and (terminated | truncated).any():
            infos = self._restart_finished(planes, masks, infos, terminated | truncated)
        return self._observations(planes, masks), rewards, terminated, truncated, infos

    def action_masks(self) -> Mask:
        """The present action masks, `(num_envs, window**2)`."""
        return self._batch.look()[1]

    def set_opponent(self, opponent: Any, weights: Sequence[float] | None = None) -> None:
        """Replace the opponent, or a list of them to draw by `weights`, as each game restarts."""
        self._batch.set_opponent(opponent, weights)

    def get_game(self, index: int) -> HexGame:
        """A copy of the game in env `index`."""
        return self._batch.game(checks.integer("index", index, 0, self.num_envs - 1))

    def render(self) -> tuple[Any, ...]:
        games = map(self._batch.game, range(self.num_envs))
        return tuple(display(game, self.render_mode) for game in games)

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_batch"):  # Gymnasium 1.2 also closes an env whose options were refused.
            self._batch.close()

    def _checked_actions(self, actions: Any) -> np.ndarray:
        actions = np.asarray(actions)
        if actions.dtype.kind not in "iu":
            raise TypeError(f"actions must be integers, not {actions.dtype}")
        if actions.shape != (self.num_envs,):
            raise ValueError(f"actions must have shape ({self.num_envs},), not {actions.shape}")
        return np.ascontiguousarray(actions, np.int64)

    def _restart_finished(
        self, planes: Planes, masks: Mask, infos: dict[str, Any], done: np.ndarray
    ) -> dict[str, Any]:
        """Restart the games that are `done`. The new infos also say how those ended."""
        final_obs = np.full(self.num_envs, None, object)
        for game in np.flatnonzero(done).tolist():
            final_obs[game] = self._observations(planes[game].copy(), masks[game])
        final = {"final_obs": final_obs, "final_info": _only(done, infos)}
        self._batch.commands[done] = RESTART
        self._batch.run(into=(planes, masks))
        self._batch.answer(planes, masks)
        return final | {"_final_obs": done, "_final_info": done.copy()} | self._results(masks)[-1]

    def _observations(self, planes: Planes, masks: Mask) -> Any:
        if self._batch.options.mask_in_observation:
            return {"observation": planes, "action_mask": masks.copy()}
        return planes

    def _results(self, masks: Mask) -> tuple[np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Rewards, terminations, truncations and infos."""
        rewards = np.empty(self.num_envs)
        flags = np.empty((2 + len(_INFO_KEYS), self.num_envs), bool)
        values = np.empty((len(INFO_FIELDS), self.num_envs), np.int64)
        bound_report()(self._batch.episodes, rewards, flags, values)
        terminated, truncated, *has_info = flags
        infos = dict(zip(_INFO_KEYS + _HAS_INFO_KEYS, (masks, *values, *has_info), strict=True))
        return rewards, terminated, truncated, infos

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


def _only(chosen: np.ndarray, infos: dict[str, Any]) -> dict[str, Any]:
    """A copy of `infos` that is zero for the games not chosen."""
    return {key: np.ascontiguousarray((values.T * chosen).T) for key, values in infos.items()}


def _checked_autoreset(mode: Any) -> AutoresetMode:
    if isinstance(mode, AutoresetMode):
        return mode
    return AutoresetMode(checks.one_of("autoreset_mode", mode, [m.value for m in AutoresetMode]))
