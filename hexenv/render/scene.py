"""What a picture shows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hexenv.checks import Cell


@dataclass(frozen=True)
class Scene:
    """Stones to draw, and what to point out among them.

    Attributes:
        stones: The player on each `(q, r)` cell: 0 is X, 1 is O.
        last: The latest turn's stones.
        winning: The winning run, in order.
        caption: One line of plain text. It may come from an untrusted file.
    """

    stones: Mapping[Cell, int]
    last: Sequence[Cell] = ()
    winning: Sequence[Cell] = ()
    caption: str = ""
