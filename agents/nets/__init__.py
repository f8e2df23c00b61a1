"""The PyTorch networks, their families, and one registry. Only building a network needs torch."""

import pkgutil
from typing import TYPE_CHECKING, Any

from agents.mcts.evaluators import Encoding
from agents.nets.family import Family, TrainingBatch, ViewFamily
from agents.nets.registry import (
    BUILT_IN,
    create_network,
    network_names,
    network_sizes,
    register_network,
)
from hexenv import checks

if TYPE_CHECKING:
    from agents.nets.gnn import HexGNN
    from agents.nets.lines.network import HexLine
    from agents.nets.lines2.network import HexLine2
    from agents.nets.multiscale import MultiscaleNet
    from agents.nets.resnet import HexNet
    from agents.nets.transformer import TransformerHexNet

__all__ = [
    "Encoding",
    "Family",
    "HexGNN",
    "HexLine",
    "HexLine2",
    "HexNet",
    "MultiscaleNet",
    "TrainingBatch",
    "TransformerHexNet",
    "ViewFamily",
    "create_network",
    "network_names",
    "network_sizes",
    "register_network",
]


def __getattr__(name: str) -> Any:
    for entry in BUILT_IN.values():
        if name in __all__ and entry.factory.endswith(f":{name}"):
            with checks.extra("train", "a network"):
                return pkgutil.resolve_name(entry.factory)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
