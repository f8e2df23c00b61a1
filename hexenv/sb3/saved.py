"""A Stable-Baselines3 `.zip` as a policy. `hexenv.make_policy("model.zip")` makes one."""

import os
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.dqn.policies import DQNPolicy

from hexenv import checks
from hexenv.checks import Cell
from hexenv.game import HexGame
from hexenv.policies.protocol import in_play
from hexenv.sb3.archive import Architecture, Archive
from hexenv.sb3.features import planes_of, view_width_of
from hexenv.sb3.normalization import (
    PLANES_KEY,
    RAW,
    Normalization,
    find_normalization,
    read_normalization,
)
from hexenv.view import View, observe

StrPath = str | os.PathLike[str]


class SavedPolicy:
    """Plays a saved MaskablePPO, PPO, A2C or DQN model on the CPU, and only on legal cells.

    No code in the file is run. A class of the user's own must have been defined or imported.

    Args:
        path: What `model.save` wrote.
        seed: Fixes the draws that `temperature` asks for.
        temperature: 0 plays the best cell. Above 0, cells are drawn from the softmax of the
            logits, or the Q-values, divided by it: 1 is how PPO plays while it trains.
        vecnormalize: What `VecNormalize.save` wrote, or `False` for raw observations. By default
            a model that needs statistics finds its own, or is refused.
    """

    def __init__(
        self,
        path: StrPath,
        seed: int | None = None,
        temperature: float = 0.0,
        vecnormalize: StrPath | bool | None = None,
    ) -> None:
        self._temperature = checks.number("temperature", temperature, 0)
        self._path = checks.path("path", path)
        self.reset(seed)
        self._archive = self._path.read_bytes()
        with self._naming_the_file():
            self._load_network()
            self._normalization = self._normalization_by(vecnormalize)
            self._scores([self._view_of(HexGame())])

    @property
    def window(self) -> int:
        """The width of the view that it was trained on."""
        return self._width

    def reset(self, seed: int | None = None) -> None:
        self._random = np.random.default_rng(checks.seed(seed))

    def best_move(self, game: HexGame) -> Cell:
        return self.best_moves([game])[0]

    def best_moves(self, games: Sequence[HexGame]) -> list[Cell]:
        """A stone for each game, from one pass through the network."""
        views = [self._view_of(in_play(game)) for game in games]
        if not views:
            return []
        scores = self._scores(views)
        if self._temperature:  # The largest of the noisy scores is a draw from their softmax.
            scores = scores + self._temperature * self._random.gumbel(size=scores.shape)
        return [_best_legal_cell(view, row) for view, row in zip(views, scores, strict=True)]

    def __repr__(self) -> str:
        return str(self._path) + (f":temperature={self._temperature}" if self._temperature else "")

    # A pickle holds the archive and its classes, so it needs neither the file nor any import.

    def __getstate__(self) -> dict[str, Any]:
        state = {name: value for name, value in vars(self).items() if name != "_network"}
        return state | {"_architecture": cloudpickle.dumps(self._architecture)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        with self._naming_the_file():
            if "_architecture" in state:
                self._load_network(pickle.loads(state["_architecture"]))
            else:  # Release 1 pickled the archive alone.
                self._load_network()
                self._normalization = self._normalization_by(None)

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # A damaged or foreign file can raise anything.
            cause = str(error).partition("\n")[0] or type(error).__name__
            raise ValueError(f"cannot play {self._path}: {cause}") from error

    def _load_network(self, architecture: Architecture | None = None) -> None:
        archive = Archive(self._archive)
        self._architecture = architecture or archive.architecture()
        self._network = archive.network(self._architecture)
        self._width = view_width_of(self._network.observation_space)
        if self._network.action_space != spaces.Discrete(self._width**2):
            raise ValueError(f"its actions, {self._network.action_space}, are not the cells")

    def _normalization_by(self, vecnormalize: Any) -> Normalization:
        if vecnormalize is None:
            return find_normalization(Archive(self._archive), self._path)
        if vecnormalize is False:
            return RAW
        return read_normalization(checks.path("vecnormalize", vecnormalize))

    def _view_of(self, game: HexGame) -> View:
        """`VecNormalize` gives a model float32, whatever the env's own type was."""
        sees_bytes = planes_of(self._network.observation_space).dtype == np.uint8
        dtype = "uint8" if sees_bytes or self._normalization.of_bytes else "float32"
        return observe(game, self._width, dtype)

    @torch.no_grad()
    def _scores(self, views: Sequence[View]) -> np.ndarray:
        """Logits or Q-values, `(games, window**2)`."""
        network = self._network
        planes = np.stack([view.observation for view in views])
        masks = np.stack([view.action_mask for view in views])
        observations: Any = self._normalization({PLANES_KEY: planes, "action_mask": masks})
        if not isinstance(network.observation_space, spaces.Dict):
            observations = observations[PLANES_KEY]
        inputs, _ = network.obs_to_tensor(observations)
        if isinstance(network, DQNPolicy):
            return network.q_net(inputs).numpy()
        categorical: Any = network.get_distribution(inputs).distribution
        return categorical.logits.numpy()


def _best_legal_cell(view: View, scores: np.ndarray) -> Cell:
    legal = np.flatnonzero(view.action_mask)
    return view.action_to_cell(legal[scores[legal].argmax()])
