"""Options as TOML. Every line of a file takes effect.

A run's `config.toml` has three parts: the options that the user set, `[derived]` for the rest, and
an empty `[added]`, under which lines fall that are appended. A derived line counts as set once it
has been edited. Until then it follows the preset, and the curriculum and the tuner may change it.
"""

import json
import tomllib
from pathlib import Path
from typing import Any

from agents.train.config import AUTO, OPTIONS, TrainConfig, checked_options
from agents.train.config.presets import FIRST_PRESETS, PRESETS, recipe

_DERIVED, _ADDED = "derived", "added"
_ALWAYS_STATED = {"preset", "net_config", "seed"}
_NOT_STATED = {"run_dir", "resume", "ray"}  # They belong to one command, not to the recipe.
_OF_THE_MACHINE = {"device", "num_workers"}  # Unless they were set, each machine finds its own.
_OF_THE_CURRICULUM = {"mcts_sims", "games_per_iter"}

Options = dict[str, Any]


def read_options(path: Path, is_resumed: bool = False) -> Options:
    """The options that a file sets, checked. `is_resumed` for the file of the run itself."""
    try:
        stated = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    try:
        lists_the_machine = _ADDED not in stated  # as the first files do
        derived, added = (checked_options(stated.pop(name, {})) for name in (_DERIVED, _ADDED))
        if is_resumed and lists_the_machine:
            derived = {name: derived[name] for name in derived.keys() - _OF_THE_MACHINE}
        return merged(_with_edits(checked_options(stated), derived), added)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{path}: {error}") from None


def merged(*layers: Options) -> Options:
    """Later layers win, and within `sizes` they do so size by size."""
    options = {name: value for layer in layers for name, value in layer.items()}
    sizes = {name: size for layer in layers for name, size in layer.get("sizes", {}).items()}
    return options | ({"sizes": sizes} if sizes else {})


def config_text(config: TrainConfig) -> str:
    """A file that repeats the run, and also lists every value that it used."""
    names = [name for name in OPTIONS if name not in _NOT_STATED]
    names = [name for name in names if getattr(config, name) is not None]
    stated = config.chosen | _ALWAYS_STATED
    lines = [
        "# To repeat this run: hexenv train --file THIS_FILE --run-dir NEW_FOLDER",
        *(_line(config, name) for name in names if name in stated),
        "",
        "# From the preset and the defaults. A line that you edit counts as set.",
        f"[{_DERIVED}]",
        *(_line(config, name) for name in names if name not in stated | _OF_THE_MACHINE),
        "",
        "# A line that you add below wins over those above.",
        f"[{_ADDED}]",
    ]
    return "\n".join(lines) + "\n"


def _line(config: TrainConfig, name: str) -> str:
    return f"{name} = {_inline(getattr(config, name))}"


def _inline(value: Any) -> str:
    """On one line, so that every line of the file stands alone."""
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_inline(key)} = {_inline(value[key])}' for key in value)}}}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_inline, value))}]"
    return json.dumps(value, ensure_ascii=False)


def _with_edits(stated: Options, derived: Options) -> Options:
    """The table is held against the preset that it fits best, as `preset` may have been edited."""
    origin = {name: value for name, value in stated.items() if name not in derived}
    named = stated.get("preset", AUTO)
    presets = sorted(PRESETS, key=lambda preset: preset != named)
    edits = min((_edits(derived, recipe(preset, origin)) for preset in presets), key=len)
    kept: Options = {}
    if named in FIRST_PRESETS and len(_edits(derived, FIRST_PRESETS[named])) < len(edits):
        edits, kept = _edits(derived, FIRST_PRESETS[named]), _kept(derived, recipe(named, origin))
    for name in edits.keys() & stated.keys():
        if edits[name] != stated[name]:
            raise ValueError(f"{name} is set twice, to {stated[name]} and to {edits[name]}")
    return kept | stated | edits


def _kept(derived: Options, usual: Options) -> Options:
    """The values of a preset that has changed since, but for those that the curriculum sets."""
    free = _OF_THE_CURRICULUM if derived.get("use_curriculum", True) else set()
    return {name: value for name, value in _edits(derived, usual).items() if name not in free}


def _edits(derived: Options, usual: Options) -> Options:
    return {
        name: value
        for name, value in derived.items()
        if value != usual.get(name, OPTIONS[name].default)
    }
