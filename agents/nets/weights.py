"""The PyTorch side of loading a checkpoint."""

from typing import Any

import numpy as np
import torch
from torch import nn

from agents.nets.registry import create_network

Shapes = dict[str, tuple[int, ...]]


def weight_shapes(name: str, sizes: dict[str, Any]) -> Shapes | None:
    """The shapes of a network's weights, found without allocating them.

    `None` if its factory computes with its tensors, and so cannot run on ones without data.
    """
    try:
        with torch.device("meta"):
            return shapes_of(blank_network(name, sizes))
    except RuntimeError:
        return None


def blank_network(name: str, sizes: dict[str, Any]) -> nn.Module:
    """A network to load weights into. Making it leaves PyTorch's random numbers as they were."""
    with torch.random.fork_rng(devices=[]):
        return create_network(name, **sizes)


def shapes_of(net: nn.Module) -> Shapes:
    return {name: tuple(tensor.shape) for name, tensor in net.state_dict().items()}


def load_weights(net: nn.Module, weights: dict[str, np.ndarray]) -> None:
    net.load_state_dict({name: torch.from_numpy(array.copy()) for name, array in weights.items()})
