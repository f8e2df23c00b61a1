"""The fixed-size picture of a game that every environment and network sees."""

from dataclasses import dataclass

import numpy as np

from hexenv import checks
from hexenv.checks import Cell
from hexenv.engine.aim import DEFAULT_SIZE, LARGEST_SIZE, SMALLEST_SIZE
from hexenv.engine.calls import observe_into
from hexenv.engine.canvas import CANVAS
from hexenv.engine.cells import unpack
from hexenv.engine.planes import PLANES, Mask, Planes
from hexenv.game import HexGame, checked_game

_CANVAS = np.zeros(1, CANVAS)  # Shared by all threads: `observe_into` holds the GIL.


@dataclass(frozen=True, eq=False)
class View:
    """What the mover sees of a game.

    Attributes:
        observation: float32 `(7, window, window)`, indexed by plane, then q, then r.
        action_mask: int8 `(window * window,)`, 1 for each legal cell in view.
        origin: The cell of action 0.
    """

    observation: Planes
    action_mask: Mask
    origin: Cell

    def action_to_cell(self, action: int) -> Cell:
        """The cell that `action` plays on."""
        return cell_of_action(self.origin, self.observation.shape[-1], action)

    def cell_to_action(self, cell: Cell) -> int | None:
        """The action that plays on `cell`, or `None` if it lies outside the view."""
        return action_of_cell(self.origin, self.observation.shape[-1], cell)


def observe(game: HexGame, window: int = DEFAULT_SIZE) -> View:
    """The view of `game` that is `window` cells wide: an odd number from 7 to 47."""
    board, window = checked_game(game)._board, checked_window(window)
    planes = np.empty((PLANES, window * window), np.float32)
    mask = np.zeros(window * window, np.int8)
    corner = observe_into(board, window, _CANVAS, planes, mask)
    return View(planes.reshape(PLANES, window, window), mask, unpack(corner))


def checked_window(window: int) -> int:
    window = checks.integer("window", window, SMALLEST_SIZE, LARGEST_SIZE)
    if window % 2 == 0:
        raise ValueError(f"window must be odd, so that the view has a centre, not {window}")
    return window


def cell_of_action(origin: Cell, window: int, action: int) -> Cell:
    i, j = divmod(checks.integer("action", action, 0, window * window - 1), window)
    return origin[0] + i, origin[1] + j


def action_of_cell(origin: Cell, window: int, cell: Cell) -> int | None:
    q, r = checks.cell("cell", cell)
    i, j = q - origin[0], r - origin[1]
    return window * i + j if 0 <= i < window and 0 <= j < window else None
