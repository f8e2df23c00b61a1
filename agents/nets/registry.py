"""Networks by name: the built-in ones, those of installed packages, and the user's."""

import inspect
import json
import pkgutil
from collections.abc import Callable, Mapping
from functools import cache, partial
from importlib.metadata import entry_points
from typing import TYPE_CHECKING, Any, NamedTuple

from agents.nets.family import Family, ViewFamily, family_of
from agents.nets.lines import LineFamily
from agents.nets.lines2 import LineFamily2
from hexenv import checks, imports
from hexenv.checks import quote

if TYPE_CHECKING:
    from torch import nn

ENTRY_POINT_GROUP = "hexenv.networks"
LARGEST_SIZE = 100_000  # For any network. The built-in ones have tighter limits of their own.

Factory = Callable[..., "nn.Module"]
Architecture = dict[str, Any]  # {"name": ..., "sizes": {...}}


class BuiltIn(NamedTuple):
    """The factory is named, not imported, so that its family can be had without torch."""

    factory: str
    family: Family = ViewFamily()
    sizes: Mapping[str, Any] = {}


BUILT_IN = {
    "fast": BuiltIn("agents.nets.resnet:HexNet", sizes={"filters": 64, "blocks": 4}),
    "standard": BuiltIn("agents.nets.resnet:HexNet"),
    "large": BuiltIn("agents.nets.resnet:HexNet", sizes={"filters": 256}),
    "hybrid": BuiltIn("agents.nets.hybrid:HybridNet"),
    "orca-transformer": BuiltIn("agents.nets.transformer:TransformerHexNet"),
    "hex-masked": BuiltIn("agents.nets.resnet:hex_masked"),
    "hex-native": BuiltIn("agents.nets.resnet:hex_native"),
    "hex-native-circular": BuiltIn("agents.nets.resnet:hex_native_circular"),
    "hex-gnn": BuiltIn("agents.nets.gnn:HexGNN"),
    "multiscale": BuiltIn("agents.nets.multiscale:MultiscaleNet"),
    "hex-line": BuiltIn("agents.nets.lines.network:HexLine", LineFamily()),
    "hex-line-2": BuiltIn("agents.nets.lines2.network:HexLine2", LineFamily2()),
}
_factories: dict[str, Factory] = {}  # the user's


def create_network(name: str, **sizes: Any) -> "nn.Module":
    """A new network with random weights, and an `.architecture` from which it can be rebuilt.

    `name` is a registered one, or `module:factory`, which is imported and so becomes registered.
    """
    factory = _factory(name)
    sizes = _completed(name, factory, sizes)
    tuples = {size for size, usual in _defaults(factory).items() if isinstance(usual, tuple)}
    as_tuples = {size: tuple(sizes[size]) for size in tuples if isinstance(sizes[size], list)}
    net: Any = factory(**sizes | as_tuples)
    if not is_torch_module(net):
        raise TypeError(f"the factory of {name!r} must give a torch.nn.Module, not {quote(net)}")
    vars(net)["architecture"] = {"name": name, "sizes": sizes}
    return net


def register_network(name: str, factory: Factory) -> None:
    """Let `name` stand for `factory`, whose keyword arguments are the network's sizes."""
    if not isinstance(name, str) or not name:
        raise TypeError(f"a network's name must be some text, not {quote(name)}")
    if name in BUILT_IN:
        raise ValueError(f"{name!r} is a built-in network: choose another name")
    if not callable(factory) or is_torch_module(factory):
        raise TypeError(
            f"the factory of {name!r} must be a class or a function, not {quote(factory)}"
        )
    _factories[name] = factory


def admit_network(name: str, origin: object) -> None:
    """Refuse a network that the file `origin` names, unless the user has brought it in."""
    if name in network_names():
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
    return list(BUILT_IN | _factories | _installed())


def network_sizes(name: str) -> dict[str, Any]:
    """The sizes of the network `name`, with their defaults."""
    return _defaults(_factory(name))


def checked_architecture(architecture: Any) -> tuple[str, dict[str, Any]]:
    """The name and the sizes, from a file."""
    match architecture:
        case {"name": str(name), "sizes": dict(sizes)}:
            for size, value in sizes.items():
                if type(value) is int:
                    checks.integer(size, value, -LARGEST_SIZE, LARGEST_SIZE)
            return name, sizes
    raise ValueError(f"an architecture has a name and sizes, unlike {quote(architecture)}")


def blank_network(architecture: Architecture, device: str = "cpu") -> "nn.Module":
    """A network to load weights into. Making it leaves PyTorch's random numbers as they were."""
    with checks.extra("train", "a network"):
        import torch

    with torch.random.fork_rng(devices=[]), torch.device(device):
        return create_network(architecture["name"], **architecture["sizes"])


def outline_of(architecture: Architecture) -> "nn.Module":
    """A network whose weights have shapes but take no memory, unless its factory needs them."""
    try:
        return blank_network(architecture, "meta")
    except RuntimeError:
        return blank_network(architecture)


def family_named(architecture: Architecture, origin: object) -> Family:
    """The family of the network that the file `origin` names."""
    name, _ = checked_architecture(architecture)
    if name in BUILT_IN:
        return BUILT_IN[name].family
    admit_network(name, origin)
    return family_of(outline_of(architecture))


def is_torch_module(net: Any) -> bool:
    return hasattr(net, "state_dict") and hasattr(net, "forward") and not isinstance(net, type)


def _factory(name: str) -> Factory:
    if not isinstance(name, str):
        raise TypeError(f"a network's name must be text, not {quote(name)}")
    if name in BUILT_IN:
        with checks.extra("train", "a network"):
            return partial(pkgutil.resolve_name(BUILT_IN[name].factory), **BUILT_IN[name].sizes)
    if name not in _factories:
        register_network(name, _imported(name, _installed().get(name, name)))
    return _factories[name]


@cache
def _installed() -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}


def _imported(name: str, place: str) -> Factory:
    if ":" not in place:
        known = ", ".join(network_names())
        raise ValueError(f"unknown network {quote(name)}: choose {known} or module:factory")
    if ".py:" in place:
        raise ValueError(f"name a network by its module, as {place.replace('.py:', ':')}")
    try:
        imports.import_named(place.partition(":")[0])
        return pkgutil.resolve_name(place)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"cannot import the network {quote(name)}: {error}") from error


def _defaults(factory: Factory) -> dict[str, Any]:
    """The factory's default arguments, less those that a checkpoint could not hold."""
    return {
        size: parameter.default
        for size, parameter in inspect.signature(factory).parameters.items()
        if _is_plain(parameter.default) and parameter.kind != parameter.POSITIONAL_ONLY
    }


def _is_plain(default: Any) -> bool:
    parts = default if isinstance(default, tuple | list) else [default]
    return all(isinstance(part, bool | int | float | str) for part in parts)


def _completed(name: str, factory: Factory, sizes: dict[str, Any]) -> dict[str, Any]:
    """`sizes` and the other defaults, as a checkpoint will give them back."""
    parameters = inspect.signature(factory).parameters
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values())
    for size in sizes:
        if size not in parameters and not takes_any:
            known = f"its sizes are {', '.join(parameters)}" if parameters else "it has none"
            raise ValueError(f"the network {name!r} has no size {quote(size)}: {known}")
    usual = _defaults(factory)
    usual |= {size: list(value) for size, value in usual.items() if isinstance(value, tuple | list)}
    return usual | {size: plain_size(size, value) for size, value in sizes.items()}


def plain_size(size: str, value: Any) -> Any:
    try:
        return json.loads(json.dumps(value, allow_nan=False, default=lambda array: array.tolist()))
    except (AttributeError, TypeError, ValueError):
        raise TypeError(f"{size} must be a value that JSON can hold, not {quote(value)}") from None
