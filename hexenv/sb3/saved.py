"""A Stable-Baselines3 `.zip` as a policy. `hexenv.make_policy("model.zip")` makes one."""

import io
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.dqn.policies import DQNPolicy

from hexenv import checks
from hexenv.checks import Cell
from hexenv.game import HexGame
from hexenv.policies.protocol import in_play
from hexenv.sb3.spaces import window_of
from hexenv.view import View, observe

Network = MaskableActorCriticPolicy | ActorCriticPolicy | DQNPolicy

# Play needs none of these, and pickled functions do not load in another version of Python.
_SCHEDULES = ("learning_rate", "lr_schedule", "clip_range", "clip_range_vf", "exploration_schedule")


class SavedPolicy:
    """Plays a saved MaskablePPO, PPO, A2C or DQN model on the CPU, and only on legal cells.

    Loading a `.zip` runs the code pickled in it: open only files that you trust.

    Args:
        path: What `model.save` wrote.
        seed: Fixes the draws that `temperature` asks for.
        temperature: 0 plays the best cell. Above 0, cells are drawn from the softmax of the
            logits, or the Q-values, divided by it: 1 is how PPO plays while it trains.
    """

    def __init__(
        self, path: str | os.PathLike[str], seed: int | None = None, temperature: float = 0.0
    ) -> None:
        self._temperature = checks.number("temperature", temperature, 0)
        self._path = Path(path)
        self.reset(seed)
        self._archive = self._path.read_bytes()
        self._load()

    def reset(self, seed: int | None = None) -> None:
        self._random = np.random.default_rng(checks.seed(seed))

    def best_move(self, game: HexGame) -> Cell:
        return self.best_moves([game])[0]

    def best_moves(self, games: Sequence[HexGame]) -> list[Cell]:
        """A stone for each game, from one pass through the network."""
        views = [observe(in_play(game), self._window) for game in games]
        if not views:
            return []
        scores = self._scores(views)
        if self._temperature:  # The largest of the noisy scores is a draw from their softmax.
            scores = scores + self._temperature * self._random.gumbel(size=scores.shape)
        return [_best_legal_cell(view, row) for view, row in zip(views, scores, strict=True)]

    def __repr__(self) -> str:
        return str(self._path) + (f":temperature={self._temperature}" if self._temperature else "")

    # A pickle holds the archive itself, so it needs neither the file nor importable classes.

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_network"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._load()

    def _load(self) -> None:
        try:
            self._network = _network_in(self._archive)
            self._window = window_of(self._network.observation_space)
            if self._network.action_space != spaces.Discrete(self._window**2):
                raise ValueError(f"its actions, {self._network.action_space}, are not the cells")
            self._scores([observe(HexGame(), self._window)])
        except Exception as error:  # Unpickling can raise anything.
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise ValueError(f"cannot play {self._path}: {cause}") from error

    @torch.no_grad()
    def _scores(self, views: Sequence[View]) -> np.ndarray:
        """Logits or Q-values, `(games, window**2)`."""
        network = self._network
        observations: Any = np.stack([view.observation for view in views])
        if isinstance(network.observation_space, spaces.Dict):
            masks = np.stack([view.action_mask for view in views])
            observations = {"observation": observations, "action_mask": masks}
        inputs, _ = network.obs_to_tensor(observations)
        if isinstance(network, DQNPolicy):
            return network.q_net(inputs).numpy()
        categorical: Any = network.get_distribution(inputs).distribution
        return categorical.logits.numpy()


def _best_legal_cell(view: View, scores: np.ndarray) -> Cell:
    legal = np.flatnonzero(view.action_mask)
    return view.action_to_cell(legal[scores[legal].argmax()])


def _network_in(archive: bytes) -> Network:
    """The saved network alone: an algorithm's own `load` would seed the global generators."""
    if not zipfile.is_zipfile(io.BytesIO(archive)):
        raise ValueError("it is not a zip file, or it is cut short")
    data, weights, _ = load_from_zip_file(
        io.BytesIO(archive), custom_objects=dict.fromkeys(_SCHEDULES), device="cpu"
    )
    if data is None or "policy_class" not in data or "policy" not in weights:
        raise ValueError("it holds no Stable-Baselines3 model")
    kind = data["policy_class"]
    if not issubclass(kind, Network) or issubclass(kind, RecurrentActorCriticPolicy):
        raise ValueError(f"its {kind.__name__} is not from MaskablePPO, PPO, A2C or DQN")
    with torch.random.fork_rng(devices=[]):  # New layers draw their first weights.
        network = kind(
            data["observation_space"], data["action_space"], lambda _: 0.0, **data["policy_kwargs"]
        )
    network.load_state_dict(weights["policy"])
    network.set_training_mode(False)
    return network
