"""The PettingZoo environment, in which two agents take turns."""

from functools import cached_property
from typing import Any

import numpy as np
import numpy.typing as npt
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo import AECEnv
from pettingzoo.utils import wrappers

from hexenv import checks
from hexenv.engine.view.planes import Mask, Planes
from hexenv.envs.batch import Batch
from hexenv.envs.options import RENDER_FPS, RENDER_MODES, Options
from hexenv.envs.single import SingleGame

AGENTS = ("player_0", "player_1")


class HexAECEnv(SingleGame, AECEnv):
    """Agents `player_0` and `player_1`, who act in the order 0, 1, 1, 0, 0, and so on.

    Make it with `hexenv.aec_env()`. `docs/environments.md` has the options.
    """

    metadata = {  # noqa: RUF012
        "name": "hex_connect6_v0",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        window: int | None = None,
        max_stones: int | str | None = "auto",
        illegal: str = "forfeit",
        opening_stones: int = 0,
        random_symmetry: bool = False,
        mask_in_observation: bool = True,
        render_mode: str | None = None,
        dtype: npt.DTypeLike = "float32",
        board_radius: int | None = None,
    ) -> None:
        super().__init__()
        rules = window, max_stones, illegal, opening_stones, random_symmetry
        options = Options(*rules, 0, mask_in_observation, dtype, board_radius=board_radius)
        self._open(Batch(1, options), render_mode)
        self.infos: dict[str, Any] = {}
        self._has_mask = options.mask_in_observation
        self.possible_agents = list(AGENTS)
        self.agents: list[str] = []
        self.action_spaces = {agent: options.action_space() for agent in AGENTS}
        self.observation_spaces = {agent: options.observation_space() for agent in AGENTS}
        self._mover: str | None = None  # None once nobody may move
        self._unclaimed: tuple[Planes, Mask] | None = None  # the mover's view, not yet given out
        self._rewarded = False

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    @cached_property
    def state_space(self) -> spaces.Box:
        return self._batch.options.planes_space()

    def state(self) -> Planes:
        """The view from the side of `player_0`, whoever is to move."""
        return self._look(AGENTS[0])[0]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game, from `options["game"]` or `options["moves"]` if one is given."""
        self._unclaimed = self._restart(seed, options)
        self.agents = list(AGENTS)
        self.rewards = dict.fromkeys(AGENTS, 0.0)
        self._cumulative_rewards = dict.fromkeys(AGENTS, 0.0)
        self.terminations = dict.fromkeys(AGENTS, False)
        self.truncations = dict.fromkeys(AGENTS, False)
        self._skip_agent_selection = None
        self._rewarded = False
        self.agent_selection = self._mover = AGENTS[self._batch.episodes["current_player"][0]]
        self.infos = {agent: {} for agent in AGENTS} if self._has_mask else self._mask_infos()

    def step(self, action: int | None) -> None:
        """Place the selected agent's stone. After the game, each agent steps once with `None`."""
        agent = self._mover
        if agent is None:
            if not self.agents:
                raise ResetNeeded("no game is on: call reset()")
            self._was_dead_step(action)
            return
        self._unclaimed = self._act(action)
        reward, terminated, truncated, _, _, _, player, _ = self._report
        if reward or self._rewarded:
            self._reward(agent, reward, terminated)
        self.agent_selection = self._mover = AGENTS[player]
        if terminated or truncated:
            self.terminations = dict.fromkeys(AGENTS, terminated)
            self.truncations = dict.fromkeys(AGENTS, truncated)
            self._mover = None
        self.infos = {"player_0": {}, "player_1": {}} if self._has_mask else self._mask_infos()

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """The selected agent's observation, reward since it acted, two flags, and info."""
        if not self.agents:
            raise ResetNeeded("no game is on: call reset()")
        agent, unclaimed = self.agent_selection, self._unclaimed
        if observe and unclaimed and agent is self._mover and self._has_mask:  # the hot path
            self._unclaimed = None
            observation: Any = {"observation": unclaimed[0], "action_mask": unclaimed[1]}
        else:
            observation = self.observe(agent) if observe else None
        return (
            observation,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def observe(self, agent: str) -> Any:
        """The view from the side of `agent`. Its mask is zero unless that agent may move."""
        if agent == self._mover and self._unclaimed is not None:
            (planes, mask), self._unclaimed = self._unclaimed, None
        else:
            planes, mask = self._look(checks.one_of("agent", agent, AGENTS))
        return {"observation": planes, "action_mask": mask} if self._has_mask else planes

    def close(self) -> None:
        self._batch.close()

    def _mask_infos(self) -> dict[str, Any]:
        return {agent: {"action_mask": self._look(agent)[1]} for agent in AGENTS}

    def _reward(self, agent: str, reward: float, terminated: bool) -> None:
        """Give `agent` its reward. A game's result is the opposite for the other agent."""
        self._cumulative_rewards[agent] = 0.0
        self.rewards = dict.fromkeys(AGENTS, -reward if terminated else 0.0)
        self.rewards[agent] = reward
        self._accumulate_rewards()
        self._rewarded = reward != 0

    def _look(self, agent: str) -> tuple[Planes, Mask]:
        waits = agent != AGENTS[self._batch.episodes["current_player"][0]]
        planes, mask = self._batch.look(aside=waits)
        return planes, mask if agent == self._mover else np.zeros_like(mask)


def env(**options: Any) -> AECEnv:
    """`aec_env(**options)` in PettingZoo's usual wrappers, which check actions and the call order.

    `TerminateIllegalWrapper` is not among them: the option `illegal` does its work.
    """
    return wrappers.OrderEnforcingWrapper(wrappers.AssertOutOfBoundsWrapper(HexAECEnv(**options)))
