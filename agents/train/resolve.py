"""From what the user gave to a complete config."""

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from agents.checkpoints import checkpoint_path, list_checkpoints
from agents.cores import usable_cores
from agents.nets.inference import resolve_device
from agents.shipped import load_model
from agents.train.config import AUTO, OPTIONS, SIZES, TrainConfig
from agents.train.config_file import read_options
from agents.train.presets import PRESETS, preset_for

_MOST_AUTO_WORKERS = 8
_RUNS = Path("runs")


def resolve(keywords: Mapping[str, Any], file: str | os.PathLike[str] | None = None) -> TrainConfig:
    """Keywords win over the file, the file over the preset, and the preset over the defaults."""
    chosen = (_from_file(Path(file)) if file is not None else {}) | _checked(keywords)
    device = resolve_device(chosen.get("device", AUTO))
    inherited = _inherited(chosen) if "init_from" in chosen else {}
    preset = chosen.get("preset", AUTO)
    if preset == AUTO:
        preset = preset_for((inherited | chosen).get("net_config"), device.type)
    values = PRESETS[preset] | inherited | chosen
    values.update(preset=preset, device=str(device))
    network = values.get("net_config", TrainConfig.net_config)
    values.setdefault("run_dir", _RUNS / re.sub(r"[^\w.-]+", "-", network))
    values.setdefault("num_workers", min(usable_cores(), _MOST_AUTO_WORKERS))
    return TrainConfig(**values, chosen=frozenset(chosen))


def is_under_way(run_dir: Path) -> bool:
    """Whether the folder's run is past its first iteration, and so needs no warm start."""
    return any(path != checkpoint_path(run_dir, 0) for path in list_checkpoints(run_dir))


def _inherited(chosen: Mapping[str, Any]) -> dict[str, Any]:
    """The options that suit a trained model: its network, and no warm-up."""
    folder = chosen.get("run_dir") if chosen.get("resume", True) else None
    model = folder if folder and is_under_way(folder) else chosen["init_from"]  # It may be gone.
    architecture = load_model(model).architecture
    if chosen.get("net_config", architecture["name"]) != architecture["name"]:
        raise ValueError(
            f"{model} holds the network {architecture['name']}, not {chosen['net_config']}"
        )
    sizes = {name: size for name, size in architecture["sizes"].items() if name in SIZES}
    return {"net_config": architecture["name"], "blend_warmup": 0, **sizes}


def _from_file(path: Path) -> dict[str, Any]:
    options = read_options(path)
    try:
        return _checked(options)
    except (TypeError, ValueError) as error:
        raise type(error)(f"{path}: {error}") from None


def _checked(options: Mapping[str, Any]) -> dict[str, Any]:
    for name in options:
        if name not in OPTIONS:
            raise TypeError(f"there is no training option {name!r}{_hint(name)}")
    given = {name: value for name, value in options.items() if value is not None}
    return {name: OPTIONS[name].checked(value) for name, value in given.items()}


def _hint(name: str) -> str:
    meanings = {each.flag: each.name for each in OPTIONS.values()} | {key: key for key in OPTIONS}
    close = get_close_matches(name, meanings, n=1)
    return f"; did you mean {meanings[close[0]]!r}?" if close else ""
