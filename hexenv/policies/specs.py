"""From a spec, `SOURCE[:key=value,...]`, to a policy."""

import inspect
import os
import pkgutil
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial, reduce, update_wrapper
from importlib.metadata import entry_points
from typing import Any

from hexenv import checks, imports
from hexenv.checks import quote
from hexenv.policies.files import FilePolicy, import_file
from hexenv.policies.grammar import Spec
from hexenv.policies.protocol import Policy, as_policy, reset

ENTRY_POINT_GROUP = "hexenv.policies"

# Factories are named, not imported, so that each loads only when a spec asks for it.
_BUILT_IN = {
    "random": "hexenv.policies.baselines:Random",
    "heuristic": "hexenv.policies.baselines:Heuristic",
    "alphabeta": "hexenv.policies.alphabeta:AlphaBeta",
}
_REMOTE = "hexenv.policies.remote:RemoteBot"
_ENGINE = "hexenv.policies.engines.client:EngineBot"
_SB3_LOADER = "hexenv.sb3.saved:SavedPolicy"
MODEL_POLICY = "orca"  # the registered name that opens checkpoints and run folders

_WORDS = {"true": True, "false": False, "none": None}
_TEXT_TYPE = re.compile(r"\b(str|\w*Path\w*)\b")
_OTHER_TYPE = re.compile(r"\b(int|float|bool)\b")

_named_urls: set[str] = set()


def make_policy(spec: Any, seed: int | None = None) -> Policy:
    """The policy that `spec` names, such as `"heuristic:epsilon=0.2"`.

    `spec` may also be a path, a function of the game, or an object with `best_move` or
    `best_turn`. Like an `import` statement, a spec runs the code that it names.
    """
    seed = checks.seed(seed)
    if isinstance(spec, os.PathLike):
        return as_policy(_from_file(os.fspath(spec), {}, seed))
    if not isinstance(spec, str):
        return _seeded(spec, seed)
    parsed = Spec.parse(spec)
    source, options = parsed.source, parsed.options
    if parsed.command is not None:  # It is not reset, which would start the program.
        engine = partial(pkgutil.resolve_name(_ENGINE), parsed.command)
        return engine(**_arguments(source, engine, options))
    if parsed.is_url:
        _named_urls.add(source)
        return _build(source, partial(pkgutil.resolve_name(_REMOTE), source), options, seed)
    if factory := _factory(source):
        return as_policy(_build(source, pkgutil.resolve_name(factory), options, seed))
    name = source.partition(":")[0]
    if _factory(name):
        raise ValueError(f"the options in {quote(spec)} must be written {name}:key=value,...")
    if code := parsed.code:
        policy = _from_code(source, _import(*code), options, seed)
        return FilePolicy(code[0], policy) if code[0].endswith(".py") else policy
    if names_a_file(parsed):
        return as_policy(_from_file(source, options, seed))
    raise ValueError(f"unknown policy {quote(spec)}: {_advice(parsed)}")


def options_of(spec: Spec) -> dict[str, Any]:
    """A sound spec's options, with their defaults. An engine and a URL list none."""
    if spec.command is not None or spec.is_url:
        return {}
    if code := spec.code:
        maker = _import(*code)
        if not (isinstance(maker, type) or inspect.isfunction(maker)):
            return {}
    else:
        maker = pkgutil.resolve_name(_factory(spec.source) or _loader(spec.source))
    return {name: each.default for name, each in inspect.signature(maker).parameters.items()}


def names_a_file(spec: Spec) -> bool:
    """Whether the source is the path of a model or of a run folder."""
    is_program = spec.command is not None
    if not spec.source or is_program or spec.is_url or spec.code or _factory(spec.source):
        return False
    path = checks.path("a spec", spec.source)
    return bool(path.suffix) or os.sep in spec.source or os.path.exists(path)  # noqa: PTH110


def check_received(spec: str, origin: object) -> None:
    """Refuse a spec from the file `origin` if it would run code, or reach a host, unasked."""
    parsed = Spec.parse(spec)
    if parsed.command is not None:
        raise ValueError(
            f"{origin} names a program to run, {quote(spec)}. If you trust it, name it yourself"
        )
    if parsed.is_url and parsed.source not in _named_urls:
        raise ValueError(
            f"{origin} names the server {quote(parsed.source)}. If you trust it, name it yourself"
        )
    if parsed.code:
        imports.brought_in(*parsed.code, origin)


def _factory(name: str) -> str | None:
    """Reading what is installed takes 10 ms, which the usual names are spared."""
    if name == MODEL_POLICY:
        return _model_factory()
    return _BUILT_IN.get(name) or _factories().get(name)


@cache
def _model_factory() -> str | None:
    return _factories().get(MODEL_POLICY)


def _factories() -> dict[str, str]:
    registered = {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}
    return registered | _BUILT_IN


def _advice(unknown: Spec) -> str:
    factories = _factories()
    opener = factories.get(MODEL_POLICY)
    if opener and unknown.source in getattr(pkgutil.resolve_name(opener), "model_names", ()):
        meant = Spec(MODEL_POLICY, {"model": unknown.source, **unknown.options})
        return f"that is a model, which plays as {meant}"
    return (
        f"use one of {', '.join(sorted(factories))}, "
        "a model's path, package.module:name, file.py:name, engine:COMMAND or an HTTTX bot's URL"
    )


def _seeded(bot: Any, seed: int | None) -> Policy:
    policy = as_policy(bot)
    if seed is not None:
        reset(policy, seed)
    return policy


def _build(
    source: str, factory: Callable[..., Any], options: dict[str, str], seed: int | None
) -> Any:
    """Call `factory` with the spec's options, and with the seed if it takes one."""
    arguments = _arguments(source, factory, options)
    if "seed" in inspect.signature(factory).parameters:
        return factory(**{"seed": seed, **arguments})
    return _seeded(factory(**arguments), seed)


def _arguments(
    source: str, function: Callable[..., Any], options: dict[str, str]
) -> dict[str, Any]:
    """The values of `options`, all of which `function` must take."""
    parameters = inspect.signature(function).parameters
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        for key in options:
            if key not in parameters:
                known = ", ".join(parameters) or "none"
                raise ValueError(f"{source} has no option {key!r}; its options: {known}")
    return {key: _value(text, parameters.get(key)) for key, text in options.items()}


def _value(text: str, parameter: inspect.Parameter | None) -> Any:
    """A number, a switch or None if it reads as one. Where text is declared, `2026_12` is text."""
    if text.lower() == "none" or not (parameter and _takes_text(parameter)):
        for kind in (int, float):
            with suppress(ValueError):
                return kind(text)
        if text.lower() in _WORDS:
            return _WORDS[text.lower()]
    return os.fspath(checks.path("an option", text)) if text.startswith("~") else text


def _takes_text(parameter: inspect.Parameter) -> bool:
    annotation = str(parameter.annotation)  # It may be a string to begin with.
    return bool(_TEXT_TYPE.search(annotation)) and not _OTHER_TYPE.search(annotation)


def _from_file(path: str, options: dict[str, str], seed: int | None) -> Any:
    file = checks.path("a spec", path)
    if not file.exists():
        raise FileNotFoundError(f"there is no policy file at {path}")
    if file.suffix == ".py":
        raise ValueError(
            f"name the class or function to play, as in {path}:MyBot, "
            f'or if it is an engine, write "engine:python {path}" with the quotes'
        )
    return _build(path, partial(pkgutil.resolve_name(_loader(path)), file), options, seed)


def _loader(path: str) -> str:
    is_zip = checks.path("a spec", path).suffix.lower() == ".zip"
    if (loader := _SB3_LOADER if is_zip else _factory(MODEL_POLICY)) is None:
        raise ValueError(f"no installed package can open {path}: install hexenv with pip")
    return loader


def _from_code(source: str, found: Any, options: dict[str, str], seed: int | None) -> Policy:
    if isinstance(found, type):
        return as_policy(_build(source, found, options, seed))
    if options:
        if not inspect.isfunction(found):
            raise ValueError(f"{source} takes no options: it is neither a class nor a function")
        found = update_wrapper(partial(found, **_arguments(source, found, options)), found)
    return _seeded(found, seed)


def _import(place: str, name: str) -> Any:
    imports.search_current_folder()
    try:
        module = import_file(place) if place.endswith(".py") else imports.import_named(place)
    except ModuleNotFoundError as error:
        raise ValueError(f"cannot load the policy {place}:{name}: {error}") from None
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        raise ValueError(f"{place} has nothing named {name!r}") from None
