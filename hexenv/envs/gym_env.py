"""The Gymnasium environment, `HexConnect6-v0`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy.typing as npt

from hexenv.engine.view.planes import Mask, Planes
from hexenv.envs.batch import Batch
from hexenv.envs.options import RENDER_FPS, RENDER_MODES, Options
from hexenv.envs.single import SingleGame


class HexEnv(SingleGame, gymnasium.Env[Any, Any]):
    """One learner against an opponent. A step is one of the learner's stones.

    Make it with `gymnasium.make("HexConnect6-v0")`. `docs/environments.md` has the options.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
        opponent: Any = "heuristic",
        seat: int | str = "random",
        window: int | None = None,
        max_stones: int | str | None = "auto",
        illegal: str = "forfeit",
        opening_stones: int = 0,
        random_symmetry: bool = False,
        mask_in_observation: bool = False,
        render_mode: str | None = None,
        dtype: npt.DTypeLike = "float32",
        board_radius: int | None = None,
    ) -> None:
        rules = window, max_stones, illegal, opening_stones, random_symmetry
        options = Options(*rules, seat, mask_in_observation, dtype, board_radius=board_radius)
        self._open(Batch(1, options), render_mode)
        self._batch.set_opponent(opponent)
        self.action_space = options.action_space()
        self.observation_space = options.observation_space()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start an episode, from `options["game"]` or `options["moves"]` if one is given."""
        planes, mask = self._restart(seed, options)
        if seed is not None:
            super().reset(seed=int(seed))
        observation, _, _, _, info = self._present(planes, mask)
        return observation, info

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Place the learner's stone, and let the opponent take its turn if that is next."""
        planes, mask = self._act(action)
        return self._present(planes, mask)

    def action_masks(self) -> Mask:
        """The present action mask, under the name that `MaskablePPO` asks for."""
        return self._batch.masks()[0]

    def set_opponent(self, opponent: Any, weights: Sequence[float] | None = None) -> None:
        """Replace the opponent, or a list of them to draw by `weights`, from the next reset on."""
        self._batch.set_opponent(opponent, weights)

    def close(self) -> None:
        """Close the opponents that have a `close`."""
        self._batch.close()

    def _present(self, planes: Planes, mask: Mask) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        reward, terminated, truncated, illegal, seat, opponent_index, current_player, _ = (
            self._report
        )
        info = {
            "action_mask": mask,
            "seat": seat,
            "opponent_index": opponent_index,
            "current_player": current_player,
            "illegal_action": illegal,
        }
        observation: Any = planes
        if self._batch.options.mask_in_observation:
            observation = {"observation": planes, "action_mask": mask.copy()}
        return observation, reward, terminated, truncated, info
