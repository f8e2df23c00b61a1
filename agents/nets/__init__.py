"""The PyTorch networks, behind one registry."""

try:
    import torch  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"the networks need {error.name}: pip install 'hexenv[train]'", name=error.name
    ) from None

from agents.nets.gnn import HexGNN
from agents.nets.hex_line import HexLine
from agents.nets.multiscale import MultiscaleNet
from agents.nets.registry import create_network, network_names, network_sizes, register_network
from agents.nets.resnet import HexNet
from agents.nets.transformer import TransformerHexNet

__all__ = [
    "HexGNN",
    "HexLine",
    "HexNet",
    "MultiscaleNet",
    "TransformerHexNet",
    "create_network",
    "network_names",
    "network_sizes",
    "register_network",
]
