"""The fixed-size picture of a game that every environment and network sees."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import numpy.typing as npt

from hexenv import checks
from hexenv.checks import Cell, quote
from hexenv.engine.calls import observe_into
from hexenv.engine.cells import COORDINATE_LIMIT, Cells, Integers, unpack
from hexenv.engine.state import INFINITE, Boards
from hexenv.engine.symmetry import INVERSES, MATRICES
from hexenv.engine.view.cache import ViewCache, new_view_caches
from hexenv.engine.view.placement import DEFAULT_WIDTH, LARGEST_WIDTH, SMALLEST_WIDTH
from hexenv.engine.view.planes import PLANES, Mask, Planes
from hexenv.game import HexGame, checked_game

DTYPES = ("float32", "uint8")
_FAR = 4 * COORDINATE_LIMIT  # No view holds such a cell, under any symmetry.


@dataclass(frozen=True, eq=False)
class View:
    """What the mover sees of a game.

    Attributes:
        observation: `(7, window, window)`, indexed by plane, then q, then r.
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


def observe(game: HexGame, window: int | None = None, dtype: npt.DTypeLike = "float32") -> View:
    """The view of `game` that is `window` cells wide: an odd number from 7 to 47.

    By default that is 19, or a bounded board's own width. With `dtype="uint8"`, the
    observation is the float32 one times 255, rounded half up.
    """
    board, window = checked_game(game)._board, window_for(window, game.board_radius)
    planes = np.empty((PLANES, window, window), checked_dtype(dtype))
    mask = np.empty(window * window, np.int8)
    return View(planes, mask, unpack(observe_into(board, _shared_view_cache(window), planes, mask)))


@cache
def _shared_view_cache(width: int) -> ViewCache:
    return new_view_caches(1, width)[0]  # Shared by all threads: its kernels hold the GIL.


def checked_dtype(dtype: Any) -> str:
    """The name of an observation's type, which may be given as NumPy's type too."""
    for name in DTYPES:
        if dtype is getattr(np, name) or (isinstance(dtype, str | np.dtype) and dtype == name):
            return name
    raise ValueError(f"dtype must be 'float32' or 'uint8', not {quote(dtype)}")


def checked_window(window: int) -> int:
    window = checks.integer("window", window, SMALLEST_WIDTH, LARGEST_WIDTH)
    if window % 2 == 0:
        raise ValueError(f"window must be odd, so that the view has a centre, not {window}")
    return window


def window_for(window: int | None, board_radius: int | None) -> int:
    """The width of the view, which must hold the whole of a bounded board."""
    if board_radius is None:
        return DEFAULT_WIDTH if window is None else checked_window(window)
    width = 2 * board_radius + 1
    if window is not None and checked_window(window) < width:
        raise ValueError(
            f"a board of radius {board_radius} is {width} cells wide, "
            f"and does not fit a window of {window}"
        )
    return width if window is None else int(window)


def cell_of_action(origin: Cell, width: int, action: int) -> Cell:
    i, j = divmod(checks.integer("action", action, 0, width * width - 1), width)
    return origin[0] + i, origin[1] + j


def action_of_cell(origin: Cell, width: int, cell: Cell) -> int | None:
    q, r = checks.cell("cell", cell)
    i, j = q - origin[0], r - origin[1]
    return width * i + j if 0 <= i < width and 0 <= j < width else None


def actions_to_cells(boards: Boards, symmetries: Integers, actions: Any) -> Cells:
    """The true `(q, r)` of an action on each of `boards`, whose views are placed."""
    actions = checks.integers("actions", actions, (len(boards),))
    corners, widths, opens_at_origin = _views_of(boards)
    if (outside := (actions < 0) | (actions >= widths * widths)).any():
        game = int(outside.argmax())
        checks.integer(f"the action of game {game}", actions[game], 0, int(widths[game]) ** 2 - 1)
    seen = (corners + np.stack(np.divmod(actions, widths), axis=1)) * ~opens_at_origin[:, None]
    return np.einsum("gij,gj->gi", MATRICES[INVERSES[symmetries]], seen)


def cells_to_actions(boards: Boards, symmetries: Integers, cells: Any) -> Integers:
    """The action of a true `(q, r)` on each of `boards`, or -1 outside its view."""
    cells = checks.integers("cells", cells, (len(boards), 2)).clip(-_FAR, _FAR)
    corners, widths, _ = _views_of(boards)
    i, j = (np.einsum("gij,gj->gi", MATRICES[symmetries], cells) - corners).T
    return np.where((np.minimum(i, j) >= 0) & (np.maximum(i, j) < widths), i * widths + j, -1)


def _views_of(boards: Boards) -> tuple[Cells, Cells, np.ndarray]:
    stones = boards["stones"][:, 0]
    present = np.arange(len(boards)), stones
    corners = np.stack(unpack(boards["corner"][present]), axis=1)
    opens_at_origin = (stones == 0) & (boards["board_radius"][:, 0] == INFINITE)
    return corners, boards["view_size"][present].astype(np.int64), opens_at_origin
