"""What the built-in networks share: their outputs, and a description to rebuild them from."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from hexenv import checks
from hexenv.engine.view.placement import DEFAULT_WIDTH

WIDTH = DEFAULT_WIDTH  # of the view
CELLS = WIDTH * WIDTH
WIDEST, DEEPEST = 4096, 128
_COMPUTING_METHODS = ("__call__", "forward", "_rows")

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
    """A built-in network. Its sizes are checked before any layer is made."""

    def __init__(self, name: str, **sizes: Any) -> None:
        super().__init__()
        sizes = {size: _SIZE_CHECKS[size](size, value) for size, value in sizes.items()}
        self._base_architecture: dict[str, Any] = {"name": name, "sizes": sizes}

    @cached_property
    def architecture(self) -> dict[str, Any]:
        """`{"name": ..., "sizes": {...}}`, for `create_network(name, **sizes)`.

        A subclass that computes something else has none, unless `create_network` made it.
        """
        if self.departure():
            raise AttributeError("architecture")
        return self._base_architecture

    def departure(self) -> str | None:
        """How a user's subclass differs from the built-in class in what it computes, if it does."""
        own = type(self)
        base: Any = next(kind for kind in own.__mro__ if kind.__module__.startswith("agents.nets."))
        if own is base:
            return None
        for name in _COMPUTING_METHODS:
            if getattr(own, name, None) is not getattr(base, name, None):
                return f"it overrides {name}"
        with torch.device("meta"):
            usual = base(**self._base_architecture["sizes"])
        return None if _layers(self) == _layers(usual) else "it has other layers"


def _layers(net: nn.Module) -> list[Any]:
    kinds = [(name, type(layer)) for name, layer in net.named_modules() if name]
    return [*kinds, *((name, weight.shape) for name, weight in net.state_dict().items())]
