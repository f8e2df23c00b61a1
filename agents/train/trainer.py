"""`OrcaTrainer`: sets a run up, or takes it up again, and hands it to the loop."""

import os
import secrets
import shlex
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

import torch
from torch import nn

from agents.checkpoints import Checkpoint, checkpoint_path, list_checkpoints
from agents.cluster.address import checked_address
from agents.cluster.cores import threads_for
from agents.cluster.signals import on_interrupt
from agents.loading import CPU, can_use_gpu, load_model
from agents.nets import create_network
from agents.nets.devices import has_fast_bfloat16
from agents.train.config import TrainConfig
from agents.train.episode import board_name
from agents.train.folder import RunFolder
from agents.train.learner import Learner, check_trainable
from agents.train.loop import Loop, Stopper
from agents.train.metrics import MetricsLog
from agents.train.observers import Observer, ProgressObserver, as_observer
from agents.train.ranks import Ranks
from agents.train.replay import ReplayBuffer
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

    Under `torchrun`, each process makes one, and they train one network together.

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
        self._ranks = Ranks.from_environment()
        self._ranks.check(self.config)
        self._is_asked_to_stop = self._observer.should_stop
        if not self._ranks.is_first:
            self._observer = Observer()
        self._folder = RunFolder(self.config.run_dir, self._observer.on_warning)
        search_settings(self.config)  # These refuse what they cannot take, before any work.
        close_all(map(make_policy, self.config.opponents or ()))
        checked_address(self.config.ray)
        start = self.config
        if start.resume and is_under_way(start.run_dir):
            start = replace(start, init_from=None, init_games=None)
        self._first_model = load_model(start.init_from) if start.init_from else None
        check_trainable(net := self._network(seed=0), self.config.board_radius)
        self._can_use_gpu = can_use_gpu(net)
        self._first_games = FirstGames(start) if self._ranks.is_first else None

    def run(self) -> TrainResult:
        """Train until a limit is reached, the observer says stop, or Ctrl-C. Each saves first.

        Raises:
            ValueError: The folder holds a run of another network, or on another board.
            TrainingError: The folder is in use or cannot be written, a worker or a rank failed,
                the device is out of memory, or the loss is not finite.
            ConnectionError: The Ray cluster, or the other ranks, cannot be joined.
        """
        ranks = self._ranks
        stopper = Stopper(self.config.minutes, self._is_asked_to_stop, ranks)
        with (
            _reporting_disk_errors(self._folder.path),
            ranks.joined(),
            self._folder.locked() if ranks.is_first else nullcontext(),
            on_interrupt(stopper.interrupt),
            closing(self._self_play()) as self_play,
            _borrowing_torch((self_play.workers_here + 1) * ranks.local_size),
        ):
            loop = (self._open if ranks.is_first else self._follow)(self_play, stopper)
            self._observer.on_training_start(loop.config, loop.state.iteration)
            try:
                if ranks.is_first:
                    self._warm_start(loop)
                    self._tell_the_others(loop)
                loop.run()
            finally:
                self._observer.on_training_complete()
            return ranks.from_first(_result(loop, any(ranks.gather(stopper.interrupted))))

    def _self_play(self) -> SelfPlay:
        config = self.config
        if config.ray is None:
            return ThreadedSelfPlay(config.num_workers, self._ranks.device(config.device))
        is_kept_off = config.device == CPU and "device" in config.chosen
        return RaySelfPlay(config.ray, config.num_workers, self._can_use_gpu and not is_kept_off)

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
        net = self._network(*state.seeds(WEIGHTS))
        parameters = sum(parameter.numel() for parameter in net.parameters())
        warnings = options_without_effect(config, net)
        learner = Learner(net, self._on_own_device(config), self._ranks)
        if checkpoint:
            _check_board(checkpoint, config)
            learner.restore(checkpoint)
        buffer = folder.buffer(config, state.iteration)
        changes = changed_options(config)
        folder.prepare(config)
        self._announce(config, parameters, self_play.workers, warnings)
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
        return self._loop(config, state, learner, buffer, log, self_play, stopper)

    def _tell_the_others(self, loop: Loop) -> None:
        if self._ranks.size > 1:
            checkpoint = Checkpoint.from_network(loop.learner.snapshot())
            checkpoint.extra = loop.learner.arrays()
            self._ranks.from_first((loop.state, checkpoint, loop.buffer))

    def _follow(self, self_play: SelfPlay, stopper: Stopper) -> Loop:
        """Wait until the first rank has opened the run, and take it as that one has it."""
        state, checkpoint, buffer = self._ranks.from_first(cast(Any, None))
        config, net = replace(self.config, seed=state.seed), self._network(*state.seeds(WEIGHTS))
        learner = Learner(net, self._on_own_device(config), self._ranks)
        learner.restore(checkpoint)
        return self._loop(config, state, learner, buffer, None, self_play, stopper)

    def _on_own_device(self, config: TrainConfig) -> TrainConfig:
        return replace(config, device=self._ranks.device(config.device))

    def _loop(
        self,
        config: TrainConfig,
        state: RunState,
        learner: Learner,
        buffer: ReplayBuffer,
        log: MetricsLog | None,
        self_play: SelfPlay,
        stopper: Stopper,
    ) -> Loop:
        run = self._on_own_device(config), state, learner, buffer, self._folder, log
        return Loop(*run, self_play, self._observer, stopper, self._ranks)

    def _warm_start(self, loop: Loop) -> None:
        def report(text: str) -> None:
            loop.self_play.meter.charge(loop.state)
            loop.folder.amend(loop.learner, loop.buffer, loop.state)
            self._observer.on_message(text)

        if self._first_games and loop.state.iteration == 0:
            is_due = loop.should_stop.is_due_here
            self._first_games.fill(loop.buffer, loop.config, loop.self_play, report, is_due)

    def _announce(
        self, config: TrainConfig, parameters: int, workers: int, warnings: list[str]
    ) -> None:
        where = f" in each of {self._ranks.size} ranks" if self._ranks.size > 1 else ""
        self._observer.on_message(
            f"Training {config.net_config} ({parameters:,} parameters) in {config.run_dir}: "
            + (f"board_radius {config.board_radius}, " if config.board_radius else "")
            + f"preset {config.preset}, device {config.device}, "
            f"workers {workers}{' on Ray' if config.ray else where}, seed {config.seed}"
        )
        self._observer.on_message(_how_it_ends(config))
        for warning in warnings:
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


def _result(loop: Loop, interrupted: bool) -> TrainResult:
    state, path = loop.state, loop.folder.path
    return TrainResult(
        path,
        checkpoint_path(path, state.iteration),
        state.iteration,
        state.games,
        state.positions,
        state.seconds,
        state.rating.get("elo"),
        interrupted,
        loop.log.history if loop.log else [],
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
def _borrowing_torch(sharers: int) -> Iterator[None]:
    """Take a share of the cores, and leave torch's threads and generator as they were."""
    threads = torch.get_num_threads()
    torch.set_num_threads(threads_for(sharers))
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        torch.set_num_threads(threads)
