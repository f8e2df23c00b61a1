"""`OrcaTrainer`: sets a run up, or takes it up again, and hands it to the loop."""

import os
import secrets
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from agents.checkpoints import Checkpoint, checkpoint_path, list_checkpoints
from agents.cluster.address import checked_address
from agents.cluster.cores import share_of_cores
from agents.cluster.signals import on_interrupt
from agents.loading import load_model
from agents.nets import create_network
from agents.nets.inference import has_fast_bfloat16
from agents.train.config import TrainConfig
from agents.train.episode import board_name
from agents.train.folder import RunFolder
from agents.train.learner import Learner, check_trainable
from agents.train.loop import Loop, Stopper
from agents.train.metrics import MetricsLog
from agents.train.observers import ProgressObserver, as_observer
from agents.train.resolve import (
    changed_options,
    is_under_way,
    options_without_effect,
    resolve,
    workers_without_tasks,
)
from agents.train.schedule import scheduled
from agents.train.selfplay.games import search_settings
from agents.train.selfplay.warm_start import FirstGames
from agents.train.selfplay.workers import RaySelfPlay, SelfPlay, ThreadedSelfPlay
from agents.train.state import WEIGHTS, Metrics, RunState, TrainingError, is_disk_error
from hexenv import make_policy
from hexenv.policies.protocol import close_all


@dataclass(frozen=True)
class TrainResult:
    """Where a run stands. The counts, and `metrics`, go back to its first iteration.

    `elo` is that of `checkpoint` on the ladder, and None if its iteration was not rated there.
    """

    run_dir: Path
    checkpoint: Path
    iterations: int
    games: int
    positions: int
    seconds: float
    elo: float | None
    interrupted: bool
    metrics: list[Metrics] = field(repr=False)


class OrcaTrainer:
    """Trains a network by self-play. A wrong option is refused here, before any work.

    Args:
        file: A TOML file of options, over which `options` win.
        observer: An object with some methods of `Observer`. By default, progress is printed.
        options: The fields of `TrainConfig`. One that is None or absent has its default, or in a
            run that resumes, the value that it had.
    """

    def __init__(
        self, *, file: str | os.PathLike[str] | None = None, observer: Any = None, **options: Any
    ) -> None:
        self.config = resolve(options, file)
        self._observer = as_observer(ProgressObserver() if observer is None else observer)
        self._folder = RunFolder(self.config.run_dir, self._observer.on_warning)
        search_settings(self.config)  # These refuse what they cannot take, before any work.
        close_all(map(make_policy, self.config.opponents or ()))
        checked_address(self.config.ray)
        start = self.config
        if start.resume and is_under_way(start.run_dir):
            start = replace(start, init_from=None, init_games=None)
        self._first_model = load_model(start.init_from) if start.init_from else None
        check_trainable(self._network(seed=0), self.config.board_radius)
        self._first_games = FirstGames(start)

    def run(self) -> TrainResult:
        """Train until a limit is reached, the observer says stop, or Ctrl-C. Each saves first.

        Raises:
            ValueError: The folder holds a run of another network, or on another board.
            TrainingError: The folder is in use or cannot be written, a worker failed, or the
                loss is not finite.
            ConnectionError: The Ray cluster cannot be joined.
        """
        stopper = Stopper(self.config.minutes, self._observer.should_stop)
        with (
            _reporting_disk_errors(self._folder.path),
            self._folder.locked(),
            on_interrupt(stopper.interrupt),
            closing(self._self_play()) as self_play,
            _borrowing_torch(self_play.workers_here),
        ):
            loop = self._open(self_play, stopper)
            self._observer.on_training_start(loop.config, loop.state.iteration)
            try:
                if loop.state.iteration == 0:
                    self._warm_start(loop)
                loop.run()
            finally:
                self._observer.on_training_complete()
        return _result(loop)

    def _self_play(self) -> SelfPlay:
        if self.config.ray is None:
            return ThreadedSelfPlay(self.config.num_workers, self.config.device)
        return RaySelfPlay(self.config.ray, self.config.num_workers)

    def _network(self, seed: int) -> nn.Module:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            net = create_network(self.config.net_config, **self.config.network_sizes)
        if self._first_model:
            self._first_model.load_into(net)
        if self.config.board_radius:
            vars(net)["board_radius"] = self.config.board_radius  # Its checkpoints then say so.
        return net

    def _open(self, self_play: SelfPlay, stopper: Stopper) -> Loop:
        folder = self._folder
        resumes = self.config.resume and list_checkpoints(folder.path)
        if not resumes and (earlier := folder.set_aside()):
            self._observer.on_message(f"Moved the earlier run's files to {earlier}")
        checkpoint, state = folder.newest() or (None, RunState(secrets.randbits(32)))
        state.seed = state.seed if self.config.seed is None else self.config.seed
        config = replace(self.config, seed=state.seed)
        learner = Learner(self._network(*state.seeds(WEIGHTS)), config)
        if checkpoint:
            _check_board(checkpoint, config)
            learner.restore(checkpoint)
        buffer = folder.buffer(config, state.iteration)
        changes = changed_options(config)
        folder.prepare(config)
        self._announce(config, learner.net, self_play.workers)
        if changes:
            self._observer.on_message(f"This command changes {'; '.join(changes)}")
        if checkpoint:
            folder.migrate(checkpoint)
            is_done = config.iterations is not None and state.iteration >= config.iterations
            self._observer.on_message(
                f"Resuming from {checkpoint.path}: iteration {state.iteration}, "
                f"{state.games:,} games, {len(buffer):,} positions in the buffer"
                + (". It has had its iterations: raise that option to go on" if is_done else "")
            )
        if state.iteration and (config.init_from or config.init_games):
            self._observer.on_message("A warm start is for a new run, so none is made")
        for warning in workers_without_tasks(scheduled(config, state), self_play.workers):
            self._observer.on_warning(warning)
        if state.iteration == 0:
            state.vault[0] = state.elo_generations
            if not checkpoint:
                folder.save(learner, buffer, state)
        log = MetricsLog(folder.path, state.iteration)
        return Loop(config, state, learner, buffer, folder, log, self_play, self._observer, stopper)

    def _warm_start(self, loop: Loop) -> None:
        def report(text: str) -> None:
            loop.self_play.meter.charge(loop.state)
            loop.folder.amend(loop.learner, loop.buffer, loop.state)
            self._observer.on_message(text)

        self._first_games.fill(loop.buffer, loop.config, loop.self_play, report, loop.should_stop)

    def _announce(self, config: TrainConfig, net: nn.Module, workers: int) -> None:
        parameters = sum(parameter.numel() for parameter in net.parameters())
        self._observer.on_message(
            f"Training {config.net_config} ({parameters:,} parameters) in {config.run_dir}: "
            + (f"board_radius {config.board_radius}, " if config.board_radius else "")
            + f"preset {config.preset}, device {config.device}, "
            f"workers {workers}{' on Ray' if config.ray else ''}, seed {config.seed}"
        )
        self._observer.on_message(_how_it_ends(config))
        for warning in options_without_effect(config, net):
            self._observer.on_warning(warning)
        is_emulated = config.device == "cpu" and not has_fast_bfloat16(torch.device("cpu"))
        if config.mixed_precision and is_emulated:
            self._observer.on_warning("this CPU emulates bfloat16, so mixed_precision is slower")


def _check_board(checkpoint: Checkpoint, config: TrainConfig) -> None:
    if checkpoint.board_radius != config.board_radius:
        raise ValueError(
            f"the run in {config.run_dir} is on {board_name(checkpoint.board_radius)}, not on "
            f"{board_name(config.board_radius)}: begin a new one, with init_from for its weights"
        )


def _how_it_ends(config: TrainConfig) -> str:
    limits = []
    if config.iterations:
        limits.append(f"at iteration {config.iterations:,}")
    if config.minutes:
        limits.append(f"after {config.minutes:g} minute{'' if config.minutes == 1 else 's'}")
    end = f"It ends {' or '.join(limits)}, or at Ctrl-C"
    if not limits:
        end = "With no --minutes or --iterations, it ends only at Ctrl-C"
    command = ["hexenv", "train", "--run-dir", str(config.run_dir)]
    command += ["--config", config.net_config] if ":" in config.net_config else []
    return f"{end}, and saves first. To resume: {shlex.join(command)}"


def _result(loop: Loop) -> TrainResult:
    state, path = loop.state, loop.folder.path
    return TrainResult(
        path,
        checkpoint_path(path, state.iteration),
        state.iteration,
        state.games,
        state.positions,
        state.seconds,
        state.rating.get("elo"),
        loop.should_stop.interrupted,
        loop.log.history,
    )


@contextmanager
def _reporting_disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if not is_disk_error(error):
            raise
        raise TrainingError(
            f"cannot use {error.filename or folder}: {error.strerror}. No checkpoint was harmed"
        ) from error


@contextmanager
def _borrowing_torch(workers: int) -> Iterator[None]:
    """Share the cores among the workers, and leave torch's threads and generator as they were."""
    threads = torch.get_num_threads()
    torch.set_num_threads(share_of_cores(workers + 1))
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)
