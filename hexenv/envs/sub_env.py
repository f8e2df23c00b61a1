"""One game of the vector env, for the calls that expect a list of environments."""

from collections.abc import Sequence
from typing import Any

from hexenv.checks import Cell
from hexenv.engine.view.planes import Mask
from hexenv.envs.batch import Batch
from hexenv.envs.options import display
from hexenv.game import HexGame

ATTRIBUTES = (
    "action_masks",
    "action_space",
    "action_to_cell",
    "cell_to_action",
    "game",
    "metadata",
    "observation_space",
    "render",
    "render_mode",
    "set_opponent",
    "spec",
)


class SubEnv:
    """Has the `ATTRIBUTES` of a single environment. Its `game` is a copy."""

    def __init__(self, vector: Any, index: int) -> None:
        self._batch: Batch = vector._batch
        self._index = index
        self.observation_space = vector.single_observation_space
        self.action_space = vector.single_action_space
        self.render_mode = vector.render_mode
        self.metadata, self.spec = vector.metadata, vector.spec

    @property
    def game(self) -> HexGame:
        return self._batch.game(self._index)

    def action_masks(self) -> Mask:
        return self._batch.masks()[self._index].copy()

    def action_to_cell(self, action: int) -> Cell:
        return self._batch.action_to_cell(self._index, action)

    def cell_to_action(self, cell: Cell) -> int | None:
        return self._batch.cell_to_action(self._index, cell)

    def render(self) -> Any:
        return display(self.game, self.render_mode)

    def set_opponent(self, opponent: Any, weights: Sequence[float] | None = None) -> None:
        raise ValueError("all games share their opponents: call set_opponent without indices")
