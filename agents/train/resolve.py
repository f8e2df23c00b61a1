"""From what the user gave to a complete config; and which of those options have no effect."""

import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from agents.checkpoints import StrPath, checkpoint_path, list_checkpoints
from agents.cluster import address
from agents.cluster.address import LOCAL
from agents.loading import load_model, make_evaluator
from agents.mcts import Searcher
from agents.nets.devices import resolve_device
from agents.nets.family import family_of
from agents.nets.registry import BUILT_IN, admit_network
from agents.train.config import AUTO, OPTIONS, TrainConfig, checked_options
from agents.train.config.file import Options, merged, read_options
from agents.train.config.presets import preset_for, recipe
from agents.train.folder import CONFIG
from agents.train.ranks import Ranks
from agents.train.selfplay.warm_start import specs_among
from hexenv import checks
from hexenv.envs.threads import usable_cores
from hexenv.policies.specs import check_received

_MOST_AUTO_WORKERS = 8
_RUNS = Path("runs")
_LIMITS = {"minutes", "iterations"}
_NOT_REPORTED = {"ray", "init_from", "init_games"}

_PLATEAU = ("plateau_threshold", "plateau_iters", "plateau_boost")
_RATING = tuple(name for name in OPTIONS if name.startswith("elo_") and name != "elo_every")
_ROOT_CHECK = ("ab_hybrid_depth", "root_solver_nodes")
_SCHEDULE = ("scheduler_T0", "scheduler_Tmult", "scheduler_eta_min")


def resolve(keywords: Mapping[str, Any], file: StrPath | None = None) -> TrainConfig:
    """Keywords win over the file, then come the run that resumes, the preset and the defaults."""
    given = checked_options(keywords)
    path = None if file is None else checks.path("file", file)
    from_file = read_options(path) if path else {}
    command = merged(from_file, given)
    run_dir = command.get("run_dir") or _default_folder(_completed(command))
    of_the_run = _options_of_the_run(run_dir, command)
    kept = {name: of_the_run[name] for name in of_the_run.keys() - _replaced_by(command)}
    config = _completed(merged(kept, command, {"run_dir": run_dir}))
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
        preset = preset_for(network | chosen, device.type)
    values = merged(recipe(preset, chosen), network, chosen)
    values.update(preset=preset, device=str(device))
    cores = max(usable_cores() // Ranks.from_environment().local_size, 1)
    values.setdefault("num_workers", min(cores, _MOST_AUTO_WORKERS))
    return TrainConfig(**values, chosen=frozenset(chosen.keys() - {"run_dir"}))


def _default_folder(config: TrainConfig) -> Path:
    board = f"-radius-{config.board_radius}" if config.board_radius else ""
    return _RUNS / (re.sub(r"[^\w.-]+", "-", config.net_config) + board)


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
    sizes = {size: value for size, value in architecture["sizes"].items() if value is not None}
    return {"net_config": name, **(sizes if name in BUILT_IN else {"sizes": sizes})}


def _check_received(config: TrainConfig, origins: Mapping[str, Any]) -> None:
    """Refuse an option from a file if it would run code, or reach a host, unasked."""
    if "net_config" in origins:
        admit_network(config.net_config, origins["net_config"])
    if "init_games" in origins and not (config.resume and is_under_way(config.run_dir)):
        for spec in specs_among(config.init_games):
            check_received(spec, origins["init_games"])
    for spec in (config.opponents or ()) if "opponents" in origins else ():
        check_received(spec, origins["opponents"])
    if "ray" in origins and config.ray not in (address.LOCAL, address.AUTO):
        raise ValueError(
            f"{origins['ray']} names a Ray cluster, which could run code here. "
            f"If you trust it, add --ray {config.ray}"
        )


def _shown(value: Any) -> str:
    return "none" if value is None else str(value)


def options_without_effect(config: TrainConfig, net: Any) -> list[str]:
    """A warning for each that the user set, and that the run leaves with nothing to do."""
    reasons = {
        name: reason for applies, names, reason in _rules(config, net) if applies for name in names
    }
    return [f"{name} has no effect {why}" for name, why in reasons.items() if name in config.chosen]


def workers_without_tasks(config: TrainConfig, workers: int) -> list[str]:
    """A warning if an iteration is too small for the cluster."""
    tasks = math.ceil(config.games_per_iter / config.games_per_task)
    if config.ray is None or tasks >= workers:
        return []
    return [f"an iteration has tasks for only {tasks} of {workers} workers: raise games_per_iter"]


def _takes_fast_path(net: Any) -> bool:
    return Searcher(make_evaluator(net)).model is not None


def _rules(config: TrainConfig, net: Any) -> Iterator[tuple[bool, tuple[str, ...], str]]:
    name, is_symmetric = config.net_config, family_of(net).is_symmetric
    is_compiled = "mcts_batch_size" in config.chosen and _takes_fast_path(net)
    yield is_compiled, ("mcts_batch_size",), f"on {name}, which takes one leaf at a time"
    yield is_symmetric, ("use_augmentation",), f"on {name}, which is symmetric by construction"
    is_whole = (config.micro_batch_size or 0) >= config.batch_size
    yield is_whole, ("micro_batch_size",), "unless it is below batch_size"
    yield config.gumbel, ("dirichlet_alpha", "dirichlet_epsilon"), "with gumbel"
    yield not config.use_curriculum, _PLATEAU, "without use_curriculum"
    yield "mcts_sims" in config.chosen, _PLATEAU, "while mcts_sims is set"
    yield not config.elo_games, ("elo_max_opponents",), "while elo_games is 0"
    yield (
        bool(config.board_radius),
        ("elo_ladder_games",),
        "on a bounded board, which has no ladder",
    )
    has_blend = config.elo_games or config.elo_baseline_games
    yield not has_blend, _PLATEAU, "while elo_games and elo_baseline_games are 0"
    yield config.elo_first >= config.elo_every, ("elo_first",), "unless it is below elo_every"
    yield not config.elo_every, (*_PLATEAU, *_RATING), "while elo_every is 0"
    yield not config.use_adaptive_lr, _SCHEDULE, "without use_adaptive_lr"
    yield not config.use_ab_hybrid, _ROOT_CHECK, "without use_ab_hybrid"
    yield not config.solver_nodes, ("use_ab_hybrid", *_ROOT_CHECK), "while solver_nodes is 0"
    is_close = config.play_style == "close"
    yield is_close, ("distant_explore_prob", "distant_range"), "while play_style is close"
    yield not config.opponents, ("opponent_prob",), "without opponents"
    yield not config.opponent_prob, ("opponents",), "while opponent_prob is 0"
    yield not config.varied_prob, ("varied_stones",), "while varied_prob is 0"
    yield not config.init_games, ("init_positions",), "without init_games"
    is_cluster = config.ray not in (None, LOCAL)
    yield is_cluster, ("num_workers",), "on a Ray cluster, where the nodes' CPUs and GPUs decide"
