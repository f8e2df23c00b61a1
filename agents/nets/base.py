"""What every network shares: its outputs, and a description from which it can be rebuilt."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import Tensor, nn

from hexenv import checks
from hexenv.engine.aim import DEFAULT_SIZE

WINDOW = DEFAULT_SIZE
CELLS = WINDOW * WINDOW
THREAT_COUNTS = 4  # Own fours, own fives, the opponent's fours, the opponent's fives.
WIDEST, DEEPEST = 4096, 128

Outputs = tuple[Tensor, Tensor, Tensor]  # Logits, value, threat counts.

_width = partial(checks.integer, low=1, high=WIDEST)
_depth = partial(checks.integer, low=1, high=DEEPEST)
_SIZE_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    "filters": _width,
    "hidden": _width,
    "head": _width,
    "heads": _width,
    "feedforward": _width,
    "blocks": _depth,
    "layers": _depth,
    "dropout": partial(checks.number, low=0, high=1),
    "aggregation": partial(checks.one_of, choices=("mean", "sum", "max")),
}


class Network(nn.Module):
    """A built-in network. Its sizes are checked before any layer is made.

    Attributes:
        architecture: `{"name": ..., "sizes": {...}}`, for `create_network(name, **sizes)`.
    """

    def __init__(self, name: str, **sizes: Any) -> None:
        super().__init__()
        sizes = {size: _SIZE_CHECKS[size](size, value) for size, value in sizes.items()}
        self.architecture: dict[str, Any] = {"name": name, "sizes": sizes}
