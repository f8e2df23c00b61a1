"""From what the user gave to a complete config."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agents.checkpoints import StrPath, checkpoint_path, list_checkpoints
from agents.cluster import address
from agents.loading import load_model
from agents.nets.inference import resolve_device
from agents.nets.registry import admit_network
from agents.train.config import AUTO, OPTIONS, SIZES, TrainConfig, checked_options
from agents.train.config_file import Options, read_options
from agents.train.folder import CONFIG
from agents.train.presets import preset_for, recipe
from agents.train.warm_start import specs_among
from hexenv import checks
from hexenv.envs.threads import usable_cores
from hexenv.policies.specs import check_received

_MOST_AUTO_WORKERS = 8
_RUNS = Path("runs")
_LIMITS = {"minutes", "iterations"}
_NOT_REPORTED = {"ray", "init_from", "init_games"}


def resolve(keywords: Mapping[str, Any], file: StrPath | None = None) -> TrainConfig:
    """Keywords win over the file, then come the run that resumes, the preset and the defaults."""
    given = checked_options(keywords)
    path = None if file is None else checks.path("file", file)
    from_file = read_options(path) if path else {}
    command = from_file | given
    run_dir = command.get("run_dir") or _default_folder(_completed(command))
    of_the_run = _options_of_the_run(run_dir, command)
    kept = {name: of_the_run[name] for name in of_the_run.keys() - _replaced_by(command)}
    config = _completed(kept | command | {"run_dir": run_dir})
    origins = dict.fromkeys(kept, run_dir / CONFIG) | dict.fromkeys(from_file, path)
    _check_received(config, {name: origins[name] for name in origins.keys() - given.keys()})
    return config


def changed_options(config: TrainConfig) -> list[str]:
    """Each option that `config` changes in the run that it resumes, with both values."""
    if not (earlier := _options_of_the_run(config.run_dir, vars(config))):
        return []
    if "init_from" in earlier and not is_under_way(config.run_dir):
        earlier["init_from"] = config.init_from  # The one that it had may be gone.
    device = earlier.pop("device", config.device)  # It need not be on this machine.
    before = _completed(earlier | {"run_dir": config.run_dir, "device": config.device})
    was, now = vars(before) | {"device": device}, vars(config)
    return [
        f"{name} from {_shown(was[name])} to {_shown(now[name])}"
        for name in OPTIONS
        if was[name] != now[name] and name not in _NOT_REPORTED
    ]


def is_under_way(run_dir: Path) -> bool:
    """Whether the folder's run is past its first iteration, and so needs no warm start."""
    return any(path != checkpoint_path(run_dir, 0) for path in list_checkpoints(run_dir))


def _completed(chosen: Options) -> TrainConfig:
    device = resolve_device(chosen.get("device", AUTO))
    network = _network_to_start_from(chosen) if "init_from" in chosen else {}
    preset = chosen.get("preset", AUTO)
    if preset == AUTO:
        preset = preset_for((network | chosen).get("net_config"), device.type)
    values = recipe(preset, chosen) | network | chosen
    values.update(preset=preset, device=str(device))
    values.setdefault("num_workers", min(usable_cores(), _MOST_AUTO_WORKERS))
    return TrainConfig(**values, chosen=frozenset(chosen.keys() - {"run_dir"}))


def _default_folder(config: TrainConfig) -> Path:
    return _RUNS / re.sub(r"[^\w.-]+", "-", config.net_config)


def _options_of_the_run(run_dir: Path, command: Mapping[str, Any]) -> Options:
    """None if no run resumes. One of another network is refused when its checkpoint is read."""
    path = run_dir / CONFIG
    if not (command.get("resume", True) and list_checkpoints(run_dir) and path.exists()):
        return {}
    options = read_options(path, is_resumed=True)
    is_same = command.get("net_config") in (None, options.get("net_config"))
    return options if is_same else {}


def _replaced_by(command: Options) -> set[str]:
    """The two limits go together: a run that has had its iterations can be given minutes."""
    return _LIMITS if _LIMITS & command.keys() else set()


def _network_to_start_from(chosen: Options) -> Options:
    folder = chosen.get("run_dir") if chosen.get("resume", True) else None
    model = folder if folder and is_under_way(folder) else chosen["init_from"]  # It may be gone.
    architecture = load_model(model).architecture
    name = architecture["name"]
    if chosen.get("net_config", name) != name:
        raise ValueError(f"{model} holds the network {name}, not {chosen['net_config']}")
    if "net_config" not in chosen:
        admit_network(name, model)
    sizes = architecture["sizes"]
    return {"net_config": name, **{size: sizes[size] for size in sizes if size in SIZES}}


def _check_received(config: TrainConfig, origins: Mapping[str, Any]) -> None:
    """Refuse an option from a file if it would run code, or reach a host, unasked."""
    if "net_config" in origins:
        admit_network(config.net_config, origins["net_config"])
    if "init_games" in origins and not (config.resume and is_under_way(config.run_dir)):
        for spec in specs_among(config.init_games):
            check_received(spec, origins["init_games"])
    if "ray" in origins and config.ray not in (address.LOCAL, address.AUTO):
        raise ValueError(
            f"{origins['ray']} names a Ray cluster, which could run code here. "
            f"If you trust it, add --ray {config.ray}"
        )


def _shown(value: Any) -> str:
    return "none" if value is None else str(value)
