"""Options as TOML."""

import json
import tomllib
from pathlib import Path
from typing import Any

from agents.train.config import OPTIONS, TrainConfig

_DERIVED = "derived"
_ALWAYS_STATED = {"preset", "net_config"}
_NOT_STATED = {"run_dir", "resume", "ray"}  # They belong to one command, not to the recipe.


def read_options(path: Path) -> dict[str, Any]:
    """The options in a file, not yet checked."""
    try:
        options = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None
    options.pop(_DERIVED, None)
    return options


def config_text(config: TrainConfig) -> str:
    """A file that repeats the run, and also lists every value that it used."""
    names = [name for name in OPTIONS if name not in _NOT_STATED]
    names = [name for name in names if getattr(config, name) is not None]
    stated = config.chosen | _ALWAYS_STATED | {"seed"}
    lines = [
        "# To repeat this run: hexenv train --file THIS_FILE --run-dir NEW_FOLDER",
        *(_line(config, name) for name in names if name in stated),
        "",
        "# From the preset and the defaults. This table is ignored when the file is read.",
        f"[{_DERIVED}]",
        *(_line(config, name) for name in names if name not in stated),
    ]
    return "\n".join(lines) + "\n"


def _line(config: TrainConfig, name: str) -> str:
    return f"{name} = {json.dumps(getattr(config, name), ensure_ascii=False)}"
