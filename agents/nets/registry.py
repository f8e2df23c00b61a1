"""Networks by name."""

import inspect
import json
import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any

from torch import nn

from agents.nets.gnn import HexGNN
from agents.nets.hex_line import HexLine
from agents.nets.hexagonal import hex_masked, hex_native, hex_native_circular
from agents.nets.hybrid import HybridNet
from agents.nets.multiscale import MultiscaleNet
from agents.nets.resnet import HexNet
from agents.nets.transformer import TransformerHexNet
from hexenv import imports
from hexenv.checks import quote

Factory = Callable[..., nn.Module]

_BUILT_IN: dict[str, Factory] = {
    "fast": partial(HexNet, filters=64, blocks=4),
    "standard": HexNet,
    "large": partial(HexNet, filters=256),
    "hybrid": HybridNet,
    "orca-transformer": TransformerHexNet,
    "hex-masked": hex_masked,
    "hex-native": hex_native,
    "hex-native-circular": hex_native_circular,
    "hex-gnn": HexGNN,
    "multiscale": MultiscaleNet,
    "hex-line": HexLine,
}
_factories = dict(_BUILT_IN)
_PLAIN = (bool, int, float, str)


def create_network(name: str, **sizes: Any) -> nn.Module:
    """A new network with random weights, and an `.architecture` from which it can be rebuilt.

    `name` is a registered one, or `module:factory`, which is imported and so becomes registered.
    """
    factory = _factory(name)
    sizes = _completed(name, factory, sizes)
    net: Any = factory(**sizes)
    if not isinstance(net, nn.Module):
        raise TypeError(f"the factory of {name!r} must give a torch.nn.Module, not {quote(net)}")
    vars(net)["architecture"] = {"name": name, "sizes": sizes}
    return net


def register_network(name: str, factory: Factory) -> None:
    """Let `name` stand for `factory`, whose keyword arguments are the network's sizes."""
    if not isinstance(name, str) or not name:
        raise TypeError(f"a network's name must be some text, not {quote(name)}")
    if name in _BUILT_IN:
        raise ValueError(f"{name!r} is a built-in network: choose another name")
    if not callable(factory) or isinstance(factory, nn.Module):
        raise TypeError(
            f"the factory of {name!r} must be a class or a function, not {quote(factory)}"
        )
    _factories[name] = factory


def admit_network(name: str, origin: object) -> None:
    """Refuse a network that the file `origin` names, unless the user has brought it in."""
    if name in _factories:
        return
    module, colon, factory = name.partition(":")
    if not colon:
        raise ValueError(
            f"{origin} holds the unknown network {quote(name)}: call "
            f"agents.register_network({quote(name)}, factory) first, or --import a module that does"
        )
    register_network(name, imports.brought_in(module, factory, origin))


def network_names() -> list[str]:
    """The registered names, built-in ones first."""
    return list(_factories)


def network_sizes(name: str) -> dict[str, Any]:
    """The sizes of the network `name`, with their defaults."""
    return _defaults(_factory(name))


def _factory(name: str) -> Factory:
    if not isinstance(name, str):
        raise TypeError(f"a network's name must be text, not {quote(name)}")
    if name not in _factories:
        register_network(name, _imported(name))
    return _factories[name]


def _imported(name: str) -> Factory:
    if ":" not in name:
        raise ValueError(
            f"unknown network {quote(name)}: choose {', '.join(_factories)} or module:factory"
        )
    try:
        imports.import_named(name.partition(":")[0])
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot import the network {quote(name)}: {error}") from error


def _defaults(factory: Factory) -> dict[str, Any]:
    """The factory's default arguments, less those that a checkpoint could not hold."""
    return {
        size: parameter.default
        for size, parameter in inspect.signature(factory).parameters.items()
        if isinstance(parameter.default, _PLAIN) and parameter.kind != parameter.POSITIONAL_ONLY
    }


def _completed(name: str, factory: Factory, sizes: dict[str, Any]) -> dict[str, Any]:
    """`sizes` and the other defaults, as a checkpoint will give them back."""
    parameters = inspect.signature(factory).parameters
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())
    for size in sizes:
        if size not in parameters and not takes_any:
            known = f"its sizes are {', '.join(parameters)}" if parameters else "it has none"
            raise ValueError(f"the network {name!r} has no size {quote(size)}: {known}")
    return _defaults(factory) | {size: _plain(size, value) for size, value in sizes.items()}


def _plain(size: str, value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=lambda array: array.tolist()))
    except (AttributeError, TypeError, ValueError):
        raise TypeError(f"{size} must be a value that JSON can hold, not {quote(value)}") from None
