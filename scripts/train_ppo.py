"""Train MaskablePPO to beat `heuristic`, with no search, solver or teacher.

From the usual openings a beginner never beats it, and learns only to draw. So the run has three
stages. In a narrow view, chance makes a six now and then. From crowded openings, chance makes a
double threat now and then. The real game comes last.
"""

import argparse
import io
import math
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import configure
from stable_baselines3.common.utils import ConstantSchedule
from stable_baselines3.common.vec_env import VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

import hexenv
from agents.cluster.signals import interrupt, on_interrupt
from agents.train.soap import Soap
from hexenv import Policy
from hexenv.atomic import replacing
from hexenv.evaluation import Evaluation
from hexenv.sb3 import PatternPolicy, make_vec_env

# Games against `random` are short, and keep a beginner's wins coming.
OPPONENTS = ("random", "heuristic", "heuristic", "heuristic")
NARROW_WINDOW, CROWDED_OPENING, CROWDED_MAX_STONES = 9, 15, 60
OPTIMISER = {"optimizer_class": Soap, "optimizer_kwargs": {"weight_decay": 0.01}}
DEVICES = ("auto", "cpu", "cuda", "mps")
EVAL_OPENING_STONES = 5
RECENT_GAMES = 500  # behind the reward that progress shows
LOG_SECONDS = 10
INTERRUPTED = 130  # the exit status after Ctrl-C


def option(default: Any, help: str, low: float = -math.inf, high: float = math.inf) -> Any:
    return field(default=default, metadata={"help": help, "range": (low, high)})


@dataclass(frozen=True)
class Options:
    """Each field is also a flag: `n_envs` is `--n-envs`."""

    steps: int = option(2_000_000, "stop training after this many", low=1)
    minutes: float = option(math.inf, "train for this long, and ignore --steps", low=0)
    run_dir: str = option("", "folder for the model and log (default: runs/ppo-DATE-TIME)")
    seed: int = option(0, "seed of the games and the network", low=0, high=2**32 - 1)
    threads: int = option(1, "PyTorch's threads; 0 leaves that to PyTorch", low=0)
    device: str = option("auto", f"where to train: {', '.join(DEVICES)}")
    eval_games: int = option(400, "games in each evaluation", low=1)
    curve: int = option(0, "also play `heuristic` at the start, and this often on the way", low=0)
    # The games
    opponents: tuple[str, ...] = option(OPPONENTS, "policy specs; each game draws one")
    pool: int = option(0, "also play this many of the model's latest versions", low=0)
    pool_every: int = option(10, "updates between versions for the pool", low=1)
    window: int = option(19, "width of the view: odd, and smaller is faster")
    opening_stones: int = option(5, "fair random stones that begin a training game", low=0)
    max_stones: int = option(100, "a training game is drawn at this many", low=1)
    draw_reward: float = option(-0.3, "what a draw is worth to the learner", low=-1, high=1)
    n_envs: int = option(128, "games at once", low=1)
    narrow: float = option(0.03, "share of the run in a 9x9 view, first", low=0, high=1)
    crowded: float = option(0.2, "share of the run from 15-stone openings, next", low=0, high=1)
    # The network
    channels: int = option(32, "features of each cell", low=1)
    layers: int = option(1, "residual blocks", low=0)
    # PPO
    n_steps: int = option(16, "steps of each game between updates", low=2)
    batch_size: int = option(512, "steps in a minibatch", low=2)
    n_epochs: int = option(1, "passes over the steps in an update", low=1)
    learning_rate: float = option(0.01, "the first rate, which falls to 0 by the end", low=0)
    gamma: float = option(0.98, "discount for each of the learner's stones", low=0, high=1)
    gae_lambda: float = option(0.8, "lambda of the advantage estimate", low=0, high=1)
    ent_coef: float = option(0.02, "weight of the entropy bonus", low=0)

    def __post_init__(self) -> None:
        for each in fields(self):
            value, (low, high) = getattr(self, each.name), each.metadata["range"]
            if isinstance(value, int | float) and not low <= value <= high:
                wanted = f"from {low} to {high}" if high < math.inf else f"at least {low}"
                raise ValueError(f"{each.name} must be {wanted}, not {value}")
        if self.n_envs * self.n_steps % self.batch_size:
            raise ValueError(f"batch_size must divide n_envs * n_steps, not be {self.batch_size}")
        if self.narrow + self.crowded >= 1:
            raise ValueError("narrow and crowded must add up to less than 1")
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
            help=f"{help} (default: {shown})" if shown not in ("", "inf") else help,
        )
    return Options(**vars(parser.parse_args()))


# Training


def stages_of(options: Options) -> list[tuple[float, Options]]:
    """Each stage's options, after the share of the run at which it begins."""
    narrow = replace(options, window=min(options.window, NARROW_WINDOW))
    crowded = replace(options, opening_stones=CROWDED_OPENING, max_stones=CROWDED_MAX_STONES)
    return [(0, narrow), (options.narrow, crowded), (options.narrow + options.crowded, options)]


class Run:
    """A model that goes through the stages. `updates` trains it."""

    def __init__(self, options: Options) -> None:
        self.options = self.stage = options
        self.model = new_model(options)  # It checks the last stage's options before any work.
        folder = Path(options.run_dir or time.strftime("runs/ppo-%Y%m%d-%H%M%S")).expanduser()
        self.path = folder / "model.zip"
        if self.path.exists():
            raise FileExistsError(f"{self.path} already exists: choose another --run-dir")
        self.model.set_logger(configure(str(folder), ["csv"]))

    def updates(self) -> Iterator[float]:
        """Alternate between playing and updating, once at least. Gives the share that is done."""
        options, stages = self.options, stages_of(self.options)
        versions: deque[Policy] = deque(maxlen=options.pool)
        start, share_done, updates = time.monotonic(), 0.0, 0
        while share_done < 1:
            stage = next(stage for begins, stage in reversed(stages) if begins <= share_done)
            if is_new := stage != self.stage:
                self.begin(stage)
            if options.pool and (is_new or updates % options.pool_every == 0):
                self.add_to_pool(versions, options.seed + updates)
            self.model.lr_schedule = ConstantSchedule(options.learning_rate * (1 - share_done))
            self.model.learn(options.n_envs * options.n_steps, reset_num_timesteps=False)
            updates += 1
            done, whole = (time.monotonic() - start) / 60, options.minutes
            if whole == math.inf:
                done, whole = self.model.num_timesteps, options.steps
            share_done = done / whole if done < whole else 1.0
            yield share_done

    def begin(self, stage: Options) -> None:
        """A model's view is fixed, so the weights move to a new one."""
        model = new_model(stage)
        model.policy.load_state_dict(self.model.policy.state_dict())
        model.num_timesteps = self.model.num_timesteps
        model.set_logger(self.model.logger)
        self.model, self.stage = model, stage

    def add_to_pool(self, versions: deque[Policy], seed: int) -> None:
        assert self.model.env is not None
        save(self.model, self.path)
        versions.append(hexenv.make_policy(f"{self.path}:temperature=1", seed))
        self.model.env.env_method("set_opponent", [*self.options.opponents, *versions])

    def print_curve_point(self) -> None:
        assert isinstance(self.model.policy, PatternPolicy)
        agent = hexenv.ObservationPolicy(self.model.policy.network, self.options.window, "uint8")
        result = evaluate(agent, "heuristic", EVAL_OPENING_STONES, self.options)
        print(f"{self.model.num_timesteps:,} steps, {time.process_time():.0f} CPU s: {result}")


def train(options: Options) -> Path:
    """Train to the end, and give the model's path. Ctrl-C saves it too."""
    if options.threads:
        torch.set_num_threads(options.threads)
    run, points = Run(options), 1
    try:
        with progress_display() as show:
            if options.curve:
                run.print_curve_point()
            for share_done in run.updates():
                show(share_done, status_of(run.model))
                if share_done * options.curve >= points:
                    points += 1
                    run.print_curve_point()
    finally:
        run.model.logger.close()
        if run.model.num_timesteps:  # A run that failed to start must not block the next.
            if run.stage.window != options.window:
                run.begin(options)
            save(run.model, run.path)
            print(f"Saved {run.path} after {run.model.num_timesteps:,} steps", flush=True)
    return run.path


class Draws(VecEnvWrapper):
    """Makes a game that was cut off end with `reward`, where SB3 would add its value."""

    def __init__(self, env: Any, reward: float) -> None:
        super().__init__(env)
        self.reward = reward

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        for game in np.flatnonzero(dones):
            if infos[game].pop("TimeLimit.truncated"):
                rewards[game] = self.reward
        return observations, rewards, dones, infos


def new_model(options: Options) -> MaskablePPO:
    env = make_vec_env(
        options.n_envs,
        opponent=list(options.opponents) or "random",  # A pool replaces this before the first game.
        window=options.window,
        opening_stones=options.opening_stones,
        max_stones=options.max_stones,
        dtype="uint8",  # Stable-Baselines3 scales these as it does images.
    )
    model = MaskablePPO(
        PatternPolicy,
        Draws(env, options.draw_reward),
        n_steps=options.n_steps,
        batch_size=options.batch_size,
        n_epochs=options.n_epochs,
        gamma=options.gamma,
        gae_lambda=options.gae_lambda,
        ent_coef=options.ent_coef,
        stats_window_size=RECENT_GAMES,
        policy_kwargs={"channels": options.channels, "layers": options.layers, **OPTIMISER},
        seed=options.seed,
        device=options.device,
    )
    env.seed(options.seed * options.n_envs)  # Game i gets this plus i, so no two runs share one.
    return model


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


def evaluate(agent: Any, opponent: str, opening_stones: int, options: Options) -> Evaluation:
    """The agent's best moves in `HexConnect6-v0`, in games that no run trains on."""
    games = options.eval_games
    return hexenv.evaluate(agent, episodes=games, opponent=opponent, opening_stones=opening_stones)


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
    for opponent in ("random", "heuristic"):
        print(f"Against {opponent}: {evaluate(path, opponent, EVAL_OPENING_STONES, options)}")
    print(f"Against heuristic, from the empty board: {evaluate(path, 'heuristic', 0, options)}")


if __name__ == "__main__":
    with plain_errors(), on_interrupt(interrupt):
        main()
