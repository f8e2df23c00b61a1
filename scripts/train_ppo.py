"""Train MaskablePPO on the native vector environment, and play it against the baselines."""

import argparse
import io
import math
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, cast

import gymnasium
import numpy as np
import torch
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import configure
from stable_baselines3.common.utils import ConstantSchedule

import hexenv
from agents.cluster.signals import interrupt, on_interrupt
from hexenv import HexGame, Policy
from hexenv.atomic import replacing
from hexenv.sb3 import HexPolicy, make_vec_env

BASELINES = ("random", "heuristic")
# A beginner never beats `heuristic`, so it needs the weak rungs to get any signal at all.
LADDER = ("random", "heuristic:epsilon=0.2", "heuristic", "heuristic")
DEVICES = ("auto", "cpu", "cuda", "mps")
EVAL_OPENING_STONES = 5
RECENT_GAMES = 500  # behind the reward that progress shows
LOG_SECONDS = 10
Z_95 = 1.96
INTERRUPTED = 130  # the exit status after Ctrl-C


def option(default: Any, help: str, low: float = -math.inf, high: float = math.inf) -> Any:
    return field(default=default, metadata={"help": help, "range": (low, high)})


@dataclass(frozen=True)
class Options:
    """Each field is also a flag: `n_envs` is `--n-envs`."""

    minutes: float = option(10.0, "stop training after this long", low=0)
    run_dir: str = option("", "folder for the model and log (default: runs/ppo-DATE-TIME)")
    seed: int = option(0, "seed of the games and the network", low=0, high=2**32 - 1)
    threads: int = option(0, "PyTorch's threads; 0 leaves that to PyTorch", low=0)
    device: str = option("auto", f"where to train: {', '.join(DEVICES)}")
    eval_games: int = option(400, "games against each baseline at the end", low=1)
    # The games
    opponents: tuple[str, ...] = option(LADDER, "policy specs; each game draws one")
    pool: int = option(0, "also play this many of the model's latest versions", low=0)
    pool_every: int = option(10, "updates between versions for the pool", low=1)
    window: int = option(15, "width of the view: odd, and smaller is faster")
    opening_stones: int = option(5, "fair random stones that begin a training game", low=0)
    n_envs: int = option(64, "games at once", low=1)
    # The network
    channels: int = option(16, "features of each cell", low=1)
    layers: int = option(1, "3x3 convolutions", low=0)
    # PPO
    n_steps: int = option(16, "steps of each game between updates", low=2)
    batch_size: int = option(256, "steps in a minibatch", low=2)
    n_epochs: int = option(1, "passes over the steps in an update", low=1)
    learning_rate: float = option(0.01, "Adam's rate, which falls to 0 with the time left", low=0)
    gamma: float = option(0.9, "discount for each of the learner's stones", low=0, high=1)
    gae_lambda: float = option(0.7, "lambda of the advantage estimate", low=0, high=1)
    ent_coef: float = option(0.001, "weight of the entropy bonus", low=0)

    def __post_init__(self) -> None:
        for each in fields(self):
            value, (low, high) = getattr(self, each.name), each.metadata["range"]
            if isinstance(value, int | float) and not low <= value <= high:
                wanted = f"from {low} to {high}" if high < math.inf else f"at least {low}"
                raise ValueError(f"{each.name} must be {wanted}, not {value}")
        if self.n_envs * self.n_steps % self.batch_size:
            raise ValueError(f"batch_size must divide n_envs * n_steps, not be {self.batch_size}")
        if self.device not in DEVICES:
            raise ValueError(f"device must be one of {', '.join(DEVICES)}, not {self.device!r}")
        if not self.opponents and not self.pool:
            raise ValueError("there is nobody to play: give --opponents or --pool")


def parse_options(defaults: Options, description: str | None) -> Options:
    parser = argparse.ArgumentParser(description=description)
    for each in fields(Options):
        default, help = getattr(defaults, each.name), each.metadata["help"]
        listed = isinstance(default, tuple)
        shown = " ".join(default) if listed else str(default)
        parser.add_argument(
            "--" + each.name.replace("_", "-"),
            default=default,
            type=str if listed else type(default),
            nargs="*" if listed else None,
            help=f"{help} (default: {shown})" if shown else help,
        )
    return Options(**vars(parser.parse_args()))


# Training


def train(options: Options) -> Path:
    """Train until the time is up, and give the model's path. Ctrl-C saves it too."""
    model = new_model(options)
    run_dir = Path(options.run_dir or time.strftime("runs/ppo-%Y%m%d-%H%M%S")).expanduser()
    path = run_dir / "model.zip"
    if path.exists():
        raise FileExistsError(f"{path} already exists: choose another --run-dir")
    model.set_logger(configure(str(run_dir), ["csv"]))
    try:
        with progress_display() as show:
            learn(model, options, path, show)
    finally:
        model.logger.close()
        if model.num_timesteps:  # A run that failed to start must not block the next.
            save(model, path)
            print(f"Saved {path} after {model.num_timesteps:,} steps", flush=True)
    return path


def new_model(options: Options) -> MaskablePPO:
    if options.threads:
        torch.set_num_threads(options.threads)
    env = make_vec_env(
        options.n_envs,
        opponent=list(options.opponents) or "random",  # A pool replaces this before the first game.
        window=options.window,
        opening_stones=options.opening_stones,
        dtype="uint8",  # Stable-Baselines3 scales these as it does images.
    )
    network = {"channels": options.channels, "layers": options.layers}
    return MaskablePPO(
        HexPolicy,
        env,
        n_steps=options.n_steps,
        batch_size=options.batch_size,
        n_epochs=options.n_epochs,
        gamma=options.gamma,
        gae_lambda=options.gae_lambda,
        ent_coef=options.ent_coef,
        stats_window_size=RECENT_GAMES,
        policy_kwargs={"features_extractor_kwargs": network},
        seed=options.seed,
        device=options.device,
    )


def learn(
    model: MaskablePPO, options: Options, path: Path, show: Callable[[float, str], None]
) -> None:
    """Alternate between playing and updating, once at least."""
    assert model.env is not None
    versions: deque[Policy] = deque(maxlen=options.pool)
    start, share_done, updates = time.monotonic(), 0.0, 0
    while share_done < 1:
        if options.pool and updates % options.pool_every == 0:
            save(model, path)
            versions.append(hexenv.make_policy(f"{path}:temperature=1", options.seed + updates))
            model.env.env_method("set_opponent", [*options.opponents, *versions])
        model.lr_schedule = ConstantSchedule(options.learning_rate * (1 - share_done))
        model.learn(options.n_envs * options.n_steps, reset_num_timesteps=False)
        updates += 1
        minutes = (time.monotonic() - start) / 60
        share_done = minutes / options.minutes if minutes < options.minutes else 1.0
        show(share_done, status_of(model))


def save(model: MaskablePPO, path: Path) -> None:
    """An interruption leaves the earlier version whole."""
    with replacing(path) as file:
        model.save(cast(io.BufferedIOBase, file))


def status_of(model: MaskablePPO) -> str:
    rewards = [game["r"] for game in model.ep_info_buffer or ()]
    steps = f"{model.num_timesteps:,} steps"
    return f"{steps}, mean reward {np.mean(rewards):+.2f}" if rewards else steps


@contextmanager
def progress_display() -> Iterator[Callable[[float, str], None]]:
    """Gives `show(share_done, status)`: a bar on a terminal, and a line now and then in a log."""
    if sys.stdout.isatty():
        columns = BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
        with Progress("Training", *columns, "{task.description}") as bar:
            task = bar.add_task("", total=1)
            yield lambda share, status: bar.update(task, completed=share, description=status)
        return
    last_line = -math.inf

    def log(share: float, status: str) -> None:
        nonlocal last_line
        if share == 1 or time.monotonic() - last_line >= LOG_SECONDS:
            last_line = time.monotonic()
            print(f"Training {share:4.0%}  {status}", flush=True)

    yield log


# Evaluation


@dataclass(frozen=True)
class Match:
    """Finished games. The agent was Player 0 in the first, Player 1 in the second, and so on."""

    opponent: str
    games: list[HexGame]

    @property
    def won(self) -> list[HexGame]:
        return [game for index, game in enumerate(self.games) if game.winner == index % 2]

    def __str__(self) -> str:
        total, wins = len(self.games), len(self.won)
        draws = sum(game.winner is None for game in self.games)
        low, high = wilson_interval(wins, total)
        return (
            f"Against {self.opponent}: won {wins / total:.1%} of {total} games "
            f"(95% interval {low:.1%} to {high:.1%}), drew {draws}, lost {total - wins - draws}; "
            f"score {(wins + draws / 2) / total:.1%}"
        )


def wilson_interval(wins: int, total: int) -> tuple[float, float]:
    """The 95% interval of a win rate, which stays sound near 0 and 1."""
    centre = wins + Z_95**2 / 2
    spread = Z_95 * math.sqrt(wins * (total - wins) / total + Z_95**2 / 4)
    return max(centre - spread, 0) / (total + Z_95**2), (centre + spread) / (total + Z_95**2)


def evaluate(path: Path, opponent: str, options: Options) -> Match:
    """Play the saved model's best moves against `opponent`, each game from a new opening."""
    agent: Any = hexenv.make_policy(path)
    baseline = hexenv.make_policy(opponent, options.seed)
    games = openings(options)
    while playing := [(index % 2, game) for index, game in enumerate(games) if not game.is_over]:
        ours = [game for seat, game in playing if game.current_player == seat]
        theirs = [game for seat, game in playing if game.current_player != seat]
        cells = agent.best_moves(ours) + [baseline.best_move(game) for game in theirs]
        for game, cell in zip(ours + theirs, cells, strict=True):
            game.place(*cell)
    return Match(opponent, games)


def openings(options: Options) -> list[HexGame]:
    env: Any = gymnasium.make("HexConnect6-v0", opponent=None, opening_stones=EVAL_OPENING_STONES)
    games = []
    for index in range(options.eval_games):
        env.reset(seed=options.seed + options.n_envs + index)  # Training took the seeds before.
        games.append(env.unwrapped.game)
    return games


# The command


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn bad input and Ctrl-C into an exit without a traceback."""
    try:
        yield
    except (ValueError, TypeError, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def main() -> None:
    options = parse_options(Options(), __doc__)
    path = train(options)
    for opponent in BASELINES:
        print(evaluate(path, opponent, options), flush=True)


if __name__ == "__main__":
    with plain_errors(), on_interrupt(interrupt):
        main()
