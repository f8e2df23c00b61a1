"""Set-up positions as callers give them, checked and put in the engine's form."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hexenv import checks
from hexenv.checks import Cell, quote
from hexenv.engine.cells import COORDINATE_LIMIT, ORIGIN, Cells, distance, pack
from hexenv.engine.state import STONES_PER_TURN


def setup_arrays(stones: Any, max_stones: int, board_radius: int | None) -> tuple[Cells, Cells]:
    """A set-up's cells and owners, the outermost first, so that the view starts at its heart."""
    if not isinstance(stones, Mapping):
        raise TypeError(f"stones must map (q, r) to a player, not {quote(stones)}")
    if len(stones) > max_stones:
        raise ValueError(f"the set-up has {len(stones):,} stones, and the limit is {max_stones:,}")
    owners = {}
    for key, owner in stones.items():
        cell = checks.cell("a set-up cell", key)
        if max(map(abs, cell)) > COORDINATE_LIMIT:
            raise ValueError(f"{quote(cell)}: coordinates must lie within ±{COORDINATE_LIMIT:,}")
        if board_radius and distance(ORIGIN, pack(*cell)) > board_radius:
            raise ValueError(f"{cell} is off the board, more than {board_radius} from (0, 0)")
        owners[cell] = checks.integer(f"the player on {cell}", owner, 0, 1)
    cells = sorted(owners)
    heart_q, heart_r = cells[len(cells) // 2] if cells else (0, 0)
    cells.sort(key=lambda cell: -max(abs(cell[0] - heart_q), abs(cell[1] - heart_r)))
    return (
        np.array([pack(*cell) for cell in cells], np.int64),
        np.array([owners[cell] for cell in cells], np.int64),
    )


def setup_from_dict(setup: Any) -> tuple[dict[Cell, int], int, int]:
    checks.has_keys("a set-up", setup, "stones", "to_move")
    try:
        stones = {(q, r): owner for q, r, owner in setup["stones"]}
    except (TypeError, ValueError):
        raise TypeError("a set-up's stones must be a list of [q, r, player]") from None
    if len(stones) < len(setup["stones"]):
        raise ValueError("a set-up has two stones on one cell")
    return stones, setup["to_move"], setup.get("stones_left", STONES_PER_TURN)
