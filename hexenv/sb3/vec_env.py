"""The native vector environment behind the `VecEnv` interface of Stable-Baselines3."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from hexenv import checks
from hexenv.checks import quote
from hexenv.engine.view.planes import Mask
from hexenv.envs.episodes import INFO_FIELDS
from hexenv.envs.options import display
from hexenv.envs.sub_env import ATTRIBUTES, SubEnv
from hexenv.envs.vector_env import HexVectorEnv

Info = dict[str, Any]


def make_vec_env(
    n_envs: int, seed: int | None = None, env_id: str = "HexConnect6-v0", **options: Any
) -> VecEnv:
    """`n_envs` games that one compiled call steps, as a monitored `VecEnv`.

    Args:
        n_envs: How many games.
        seed: For the first reset. Game i gets `seed + i`.
        env_id: Any of hexenv's ids.
        options: Those of `gymnasium.make(env_id)`, `threads` and `max_episode_steps`. There must
            be an opponent.
    """
    n_envs, seed = checks.integer("n_envs", n_envs, 1), checks.seed(seed)
    if "autoreset_mode" in options:
        raise TypeError("a VecEnv has no autoreset_mode: it always resets in the same step")
    if "opponent" in options:
        _refuse_self_play(options["opponent"])
    options.setdefault("copy", False)  # `HexVecEnv` copies what it hands out.
    options["autoreset_mode"] = AutoresetMode.SAME_STEP
    native = gymnasium.make_vec(env_id, n_envs, **options)
    if not isinstance(native, HexVectorEnv):
        raise ValueError(f"env_id must be one of hexenv's, not {quote(env_id)}")
    env = HexVecEnv(native)
    if seed is not None:
        env.seed(seed)
    return VecMonitor(env)


class HexVecEnv(VecEnv):
    """Adapts a `HexVectorEnv` that resets in the same step."""

    def __init__(self, native: HexVectorEnv) -> None:
        self._native = native
        super().__init__(
            native.num_envs, native.single_observation_space, native.single_action_space
        )

    def reset(self) -> VecEnvObs:
        observations, columns = self._native.reset(seed=self._seeds)
        self.reset_infos = _rows(columns)
        for game, options in enumerate(self._options):
            if options:
                alone = {"reset_mask": np.arange(self.num_envs) == game}
                observations, columns = self._native.reset(
                    seed=self._seeds, options=options | alone
                )
                self.reset_infos[game] = _rows(columns)[game]
        self._reset_seeds()
        self._reset_options()
        return _own(observations)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, columns = self._native.step(self._actions)
        dones = terminated | truncated
        starts = _rows(columns)
        infos = [info | {"TimeLimit.truncated": False} for info in starts]
        if dones.any():
            finished = np.flatnonzero(dones)
            endings = _rows(columns["final_info"], finished)
            for game, ending in zip(finished.tolist(), endings, strict=True):
                self.reset_infos[game] = starts[game]
                infos[game] = ending | {
                    "terminal_observation": columns["final_obs"][game],
                    "TimeLimit.truncated": bool(truncated[game] and not terminated[game]),
                }
        return _own(observations), rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self._native.close()

    def action_masks(self) -> Mask:
        """The present action masks, `(num_envs, window**2)`."""
        return self._native.action_masks().copy()

    def set_opponent(self, opponent: Any, weights: Sequence[float] | None = None) -> None:
        """Replace the opponent, or a list of them to draw by `weights`, as each game restarts."""
        _refuse_self_play(opponent)
        self._native.set_opponent(opponent, weights)

    def get_images(self) -> list[np.ndarray]:
        return [display(self._native.get_game(game), "rgb_array") for game in self._games(None)]

    def has_attr(self, attr_name: str) -> bool:
        return attr_name in ATTRIBUTES

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if not self.has_attr(attr_name):
            raise AttributeError(
                f"the games have no attribute {attr_name!r}, only {', '.join(ATTRIBUTES)}"
            )
        return [getattr(SubEnv(self._native, game), attr_name) for game in self._games(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(
            f"cannot set {attr_name!r}: options are fixed by make_vec_env, "
            'and the opponent is changed by env_method("set_opponent", opponent)'
        )

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        games = self._games(indices)
        if method_name == "action_masks":
            return list(self.action_masks(*args, **kwargs)[games])
        if method_name == "set_opponent" and len(set(games)) == self.num_envs:
            self.set_opponent(*args, **kwargs)
            return [None] * len(games)
        return [method(*args, **kwargs) for method in self.get_attr(method_name, games)]

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False] * len(self._games(indices))

    def _games(self, indices: VecEnvIndices) -> list[int]:
        count = self.num_envs
        if indices is None:
            return list(range(count))
        listed = indices if np.iterable(indices) else [indices]
        return [checks.integer("an index", index, -count, count - 1) % count for index in listed]


def _own(observations: Any) -> VecEnvObs:
    """Stable-Baselines3 reads an observation again after the next step, so it needs a copy."""
    if isinstance(observations, dict):
        return {key: array.copy() for key, array in observations.items()}
    return observations.copy()


def _rows(columns: Info, games: np.ndarray | slice = slice(None)) -> list[Info]:
    """Gymnasium's dict of arrays as a dict for each of `games`."""
    keys = ("action_mask", *INFO_FIELDS)
    masks = columns["action_mask"][games].copy()
    values = masks, *(columns[key][games].tolist() for key in INFO_FIELDS)
    return [dict(zip(keys, row, strict=True)) for row in zip(*values, strict=True)]


def _refuse_self_play(opponent: Any) -> None:
    if opponent is None:
        raise ValueError(
            "with opponent=None, Stable-Baselines3 would credit a win to the loser's stones too. "
            "For self-play, use a pool of the model's saved versions, as in "
            'opponent=["v1.zip", "v2.zip"] or scripts/train_ppo.py --pool 4'
        )
