"""The training loop. In each iteration the workers play while this thread learns and rates."""

import math
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from time import monotonic

import numpy as np
import torch

from agents.train.config import TrainConfig
from agents.train.episode import Episode
from agents.train.folder import PLOT, RunFolder, SampleGames
from agents.train.learner import Learner
from agents.train.metrics import MetricsLog, draw_progress, game_metrics, mean_metrics
from agents.train.observers import Observer
from agents.train.ranks import ALONE, Ranks
from agents.train.rating import rate, thinned
from agents.train.replay import ReplayBuffer
from agents.train.schedule import adapt, learning_rate, next_rating, scheduled
from agents.train.selfplay.workers import PendingGames, SelfPlay, tasks_for
from agents.train.state import (
    LEARNING,
    RATING,
    RATINGS,
    Diverged,
    Metrics,
    RankLost,
    RunState,
    TrainingError,
    is_disk_error,
)

SECONDS_PER_RESUME_POINT = 60.0  # at the end of an iteration
SECONDS_PER_AMENDMENT = 120.0  # within one
_SECONDS_FOR_LOCK = 3.0  # A rank that dies may close its sockets before its files.


class Stopper:
    """Call it to ask whether any rank wants to stop. Once it has said yes, it always does."""

    def __init__(
        self, minutes: float | None, is_asked: Callable[[], bool], ranks: Ranks = ALONE
    ) -> None:
        self.interrupted = False
        self._deadline = math.inf if minutes is None else monotonic() + 60 * minutes
        self._is_asked, self._ranks = is_asked, ranks
        self._is_due = self._is_agreed = False

    def __call__(self) -> bool:
        if not self._is_agreed:
            self._is_due = self._is_agreed = any(self._ranks.gather(self.is_due_here()))
        return self._is_agreed

    def is_due_here(self) -> bool:
        """For work that one rank does alone."""
        if not self._is_due:
            self._is_due = self.interrupted or monotonic() >= self._deadline or self._is_asked()
        return bool(self._is_due)

    def interrupt(self) -> None:
        """The first time, ask the run to stop. The second does not wait for it."""
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True


@dataclass
class Loop:
    """Every rank runs it in step. Only the first has a `log`, and writes to the folder."""

    config: TrainConfig
    state: RunState
    learner: Learner
    buffer: ReplayBuffer
    folder: RunFolder
    log: MetricsLog | None
    self_play: SelfPlay
    observer: Observer
    should_stop: Stopper
    ranks: Ranks
    _samples: SampleGames = field(init=False)
    _pending: PendingGames | None = field(init=False, default=None)  # of the iteration under way
    _is_collected: bool = field(init=False, default=False)  # whether the buffer has its games
    _saved_iteration: int = field(init=False)
    _saved_at: float = field(init=False)
    _clock: float = field(init=False)

    def run(self) -> None:
        """Iterate until the end, and leave a checkpoint of all that was done."""
        self._saved_iteration, self._samples = self.state.iteration, SampleGames(self.folder.path)
        self._saved_at = self._clock = monotonic()
        try:
            with self.ranks.watching():
                while not self._is_complete() and not self.should_stop():
                    self._iterate(scheduled(self.config, self.state))
        except Exception as error:
            if self.ranks.is_first and not isinstance(error, Diverged) and not is_disk_error(error):
                self._amend()
            elif isinstance(error, RankLost):
                self._save_for_the_first()
            raise
        if self.ranks.is_first:
            self._save()

    def _is_complete(self) -> bool:
        return self.config.iterations is not None and self.state.iteration >= self.config.iterations

    def _iterate(self, config: TrainConfig) -> None:
        """The learner trains on the games of earlier iterations, if there are any."""
        self.observer.on_iteration_start(self.state.iteration + 1, config.iterations)
        tasks = tasks_for(config, self.state)
        self._pending = pending = PendingGames(
            self.self_play, self.learner.snapshot(), tasks, self.observer, self.ranks
        )
        self._is_collected = False
        if len(self.buffer):
            learned = self._learn(config, pending) | self._rate(config)
            episodes = self._collect(pending)
        else:
            episodes = self._collect(pending)
            learned = self._learn(config, pending) | self._rate(config)
        if episodes or learned:
            self._conclude(config, episodes, game_metrics(episodes, config.max_stones) | learned)

    def _collect(self, pending: PendingGames) -> list[Episode]:
        episodes = pending.finish(self.should_stop, self._save_what_is_due)
        self.buffer.extend(episodes)
        self._is_collected = True
        self._take_samples()
        return episodes

    def _learn(self, config: TrainConfig, pending: PendingGames) -> Metrics:
        began, lr = monotonic(), learning_rate(config, self.state.iteration)
        numpy_seed, torch_seed = self.state.seeds(LEARNING, 2)
        generator = np.random.default_rng(numpy_seed)
        torch.manual_seed(torch_seed + self.ranks.rank)
        steps: list[dict[str, float]] = []
        while len(steps) < config.train_steps and len(self.buffer) and not self.should_stop():
            positions = self.buffer.draw(config.batch_size, generator)
            steps.append(self.learner.step(positions, lr, self.state.steps, generator))
            self.state.steps += 1
            pending.poll()
            self._save_what_is_due()
        if not steps:
            return {}
        seconds = monotonic() - began
        return mean_metrics(steps) | {"steps": len(steps), "lr": lr, "learn_seconds": seconds}

    def _rate(self, config: TrainConfig) -> Metrics:
        if next_rating(config, self.state.iteration) != self.state.iteration + 1:
            return {}
        return self.ranks.from_first(self._rate_here(config) if self.ranks.is_first else {})

    def _rate_here(self, config: TrainConfig) -> Metrics:
        began, (seed,) = monotonic(), self.state.seeds(RATING)
        opponents = self.folder.opponents(self.state, config.elo_max_opponents)
        net, guess = self.learner.snapshot(), self.state.latest_elo
        rating = rate(net, opponents, config, seed, self.should_stop.is_due_here, guess)
        return rating | {"rating_seconds": monotonic() - began} if rating else {}

    def _conclude(self, config: TrainConfig, episodes: list[Episode], measured: Metrics) -> None:
        self.self_play.meter.add_other_ranks(self.ranks)
        metrics, self._pending = self._count(config, measured), None
        metrics["changes"] = adapt(config, self.state, metrics)
        if is_kept := self.state.iteration % config.checkpoint_every == 0:
            self._keep_in_vault()
        if self.log:
            self.log.add(metrics)
            if is_kept or monotonic() - self._saved_at >= SECONDS_PER_RESUME_POINT:
                self._save()
        self.state = self.ranks.from_first(self.state)  # The curriculum goes by its clock.
        self.observer.on_iteration_complete(metrics)
        for change in metrics["changes"]:
            self.observer.on_message(change)

    def _count(self, config: TrainConfig, measured: Metrics) -> Metrics:
        """Add an iteration to the run's totals, and give all of its metrics."""
        state, began, self._clock = self.state, self._clock, monotonic()
        seconds, positions = self._clock - began, measured["positions"]
        state.iteration += 1
        state.seconds += seconds
        state.games += measured["games"]
        state.positions += positions
        self.self_play.meter.charge(state)
        state.rating = {name: measured[name] for name in RATINGS if name in measured}
        state.latest_elo = measured.get("elo", state.latest_elo)
        state.elo_generations = measured.get("elo_generations", state.elo_generations)
        compute = {"cpu_seconds": state.cpu_seconds, "simulations": state.simulations}
        drawn = measured.get("steps", 0) * config.batch_size
        return {
            "iteration": state.iteration,
            "total_seconds": state.seconds,
            "total_games": state.games,
            "total_positions": state.positions,
            "total_steps": state.steps,
            **{name: total for name, total in compute.items() if total is not None},
            "sims": config.mcts_sims,
            "buffer_positions": len(self.buffer),
            "positions_per_second": positions / seconds,
            **measured,
            **({"reuse": drawn / positions} if positions else {}),
        }

    def _keep_in_vault(self) -> None:
        vault = self.state.vault | {self.state.iteration: self.state.elo_generations}
        kept = thinned(vault, self.config.vault_size)
        self.state.vault = {number: vault[number] for number in kept}

    def _save_what_is_due(self) -> None:
        self._take_samples()
        if self.ranks.is_first and monotonic() - self._saved_at >= SECONDS_PER_AMENDMENT:
            self._amend()

    def _take_samples(self) -> None:
        if self.ranks.is_first and self._pending:
            self._samples.offer(self._pending.episodes, self.state.iteration + 1)

    def _save_for_the_first(self) -> None:
        """If it was the first rank that died, the folder's lock is free."""
        with suppress(TrainingError), self.folder.locked(_SECONDS_FOR_LOCK):
            if (saved := self.folder.saved_iterations()) and saved[-1] <= self.state.iteration:
                self._saved_iteration = saved[-1]
                self._amend()

    def _amend(self) -> None:
        """Save the steps and games of the iteration under way. A resumed run begins it anew."""
        self._save()
        self.self_play.meter.charge(self.state)
        episodes, buffer = self._pending.episodes if self._pending else [], copy(self.buffer)
        buffer.extend([] if self._is_collected else episodes)
        state = replace(
            self.state,
            seconds=self.state.seconds + monotonic() - self._clock,
            games=self.state.games + len(episodes),
            positions=self.state.positions + sum(map(len, episodes)),
        )
        self.folder.amend(self.learner, buffer, state)
        self._saved_at = monotonic()

    def _save(self) -> None:
        if self._saved_iteration != self.state.iteration:
            self.folder.save(self.learner, self.buffer, self.state)
            self._saved_iteration, self._saved_at = self.state.iteration, monotonic()
            self._samples.save()
            if self.log:
                draw_progress(self.folder.path / PLOT, self.log.history)
