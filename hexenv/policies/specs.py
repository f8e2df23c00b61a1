"""From a spec, `SOURCE[:key=value,...]`, to a policy."""

import importlib
import importlib.util
import inspect
import os
import pkgutil
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial, reduce, update_wrapper
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from hexenv import checks
from hexenv.checks import quote
from hexenv.policies.files import FilePolicy, import_file
from hexenv.policies.protocol import Policy, as_policy, reset

ENTRY_POINT_GROUP = "hexenv.policies"

# Factories are named, not imported, so that each loads only when a spec asks for it.
_BUILT_IN = {
    "random": "hexenv.policies.baselines:Random",
    "heuristic": "hexenv.policies.baselines:Heuristic",
    "alphabeta": "hexenv.policies.alphabeta:AlphaBeta",
}
_REMOTE = "hexenv.policies.remote:RemoteBot"
_SB3_LOADER = "hexenv.sb3.saved:SavedPolicy"
_MODEL_POLICY = "orca"  # the registered name that opens checkpoints and run folders

_WITH_OPTIONS = re.compile(r"(?P<source>.+?):\s*(?P<options>[A-Za-z_]\w*\s*=.*)", re.DOTALL)
_CODE = re.compile(r"(?P<place>.+\.py|[A-Za-z_][\w.]*):(?P<name>[A-Za-z_][\w.]*)")
_URL = re.compile(r"https?://", re.IGNORECASE)
_WORDS = {"true": True, "false": False, "none": None}


def make_policy(spec: Any, seed: int | None = None) -> Policy:
    """The policy that `spec` names, such as `"heuristic:epsilon=0.2"`.

    `spec` may also be a path, a function of the game, or an object with `best_move` or
    `best_turn`. A spec can import code and open files or URLs: never take one from an untrusted
    source.
    """
    seed = checks.seed(seed)
    if isinstance(spec, os.PathLike):
        return as_policy(_from_file(os.fspath(spec), {}, seed))
    if not isinstance(spec, str):
        return _seeded(spec, seed)
    source, options = _parse(spec.strip())
    if _URL.match(source):
        return _build(source, partial(pkgutil.resolve_name(_REMOTE), source), options, seed)
    factories = _factories()
    if source in factories:
        return as_policy(_build(source, pkgutil.resolve_name(factories[source]), options, seed))
    name = source.partition(":")[0]
    if name in factories:
        raise ValueError(f"the options in {quote(spec)} must be written {name}:key=value,...")
    if code := _CODE.fullmatch(source):
        policy = _from_code(source, _import(code["place"], code["name"]), options, seed)
        return FilePolicy(code["place"], policy) if code["place"].endswith(".py") else policy
    if source and (Path(source).suffix or os.sep in source or os.path.exists(source)):  # noqa: PTH110
        return as_policy(_from_file(source, options, seed))
    raise ValueError(
        f"unknown policy {quote(spec)}: use one of {', '.join(sorted(factories))}, "
        "a model's path, package.module:name, file.py:name or an HTTTX bot's URL"
    )


def _factories() -> dict[str, str]:
    registered = {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
    return registered | _BUILT_IN


def _parse(spec: str) -> tuple[str, dict[str, Any]]:
    match = _WITH_OPTIONS.fullmatch(spec)
    if match is None:
        return spec, {}
    options: dict[str, Any] = {}
    for option in match["options"].split(","):
        key, equals, text = (part.strip() for part in option.partition("="))
        if not (key.isidentifier() and equals and text):
            raise ValueError(f"{quote(option)} in {quote(spec)} is not key=value")
        if key in options:
            raise ValueError(f"{key} is given twice in {quote(spec)}")
        options[key] = _value(text)
    return match["source"].strip(), options


def _value(text: str) -> Any:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return _WORDS.get(text.lower(), text)


def _seeded(bot: Any, seed: int | None) -> Policy:
    policy = as_policy(bot)
    if seed is not None:
        reset(policy, seed)
    return policy


def _build(
    source: str, factory: Callable[..., Any], options: dict[str, Any], seed: int | None
) -> Any:
    """Call `factory` with the spec's options, and with the seed if it takes one."""
    if "seed" in _check_options(source, factory, options):
        return factory(**{"seed": seed, **options})
    return _seeded(factory(**options), seed)


def _check_options(source: str, function: Callable[..., Any], options: dict[str, Any]) -> list[str]:
    """The names that `function` takes, which must cover `options`."""
    parameters = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in options:
            if key not in parameters:
                known = ", ".join(parameters) or "none"
                raise ValueError(f"{source} has no option {key!r}; its options: {known}")
    return list(parameters)


def _from_file(path: str, options: dict[str, Any], seed: int | None) -> Any:
    file = Path(path).expanduser()
    if not file.exists():
        raise FileNotFoundError(f"there is no policy file at {path}")
    if file.suffix == ".py":
        raise ValueError(f"name the class or function to play, as in {path}:MyBot")
    loader = _SB3_LOADER if file.suffix.lower() == ".zip" else _factories().get(_MODEL_POLICY)
    if loader is None:
        raise ValueError(f"no installed package can open {path}: install hexenv with pip")
    return _build(path, partial(pkgutil.resolve_name(loader), file), options, seed)


def _from_code(source: str, found: Any, options: dict[str, Any], seed: int | None) -> Policy:
    if isinstance(found, type):
        return as_policy(_build(source, found, options, seed))
    if options:
        if not inspect.isfunction(found):
            raise ValueError(f"{source} takes no options: it is neither a class nor a function")
        _check_options(source, found, options)
        found = update_wrapper(partial(found, **options), found)
    return _seeded(found, seed)


def _import(place: str, name: str) -> Any:
    try:
        module = import_file(place) if place.endswith(".py") else importlib.import_module(place)
    except ModuleNotFoundError as error:
        raise ValueError(f"cannot load the policy {place}:{name}: {error}") from None
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        raise ValueError(f"{place} has nothing named {name!r}") from None
