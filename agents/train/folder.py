"""`RunFolder`: the checkpoints and buffers of a run, and the lock that guards them."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from time import monotonic
from typing import Any

from filelock import FileLock, Timeout

from agents.checkpoints import (
    Checkpoint,
    DamagedCheckpointError,
    checkpoint_path,
    list_checkpoints,
    load_checkpoint,
    save_checkpoint,
)
from agents.train.config import TrainConfig
from agents.train.config.file import config_text
from agents.train.episode import Episode
from agents.train.history import LINES
from agents.train.learner import Learner
from agents.train.metrics import EVENTS
from agents.train.rating import Opponent, opponents_among
from agents.train.replay import ReplayBuffer
from agents.train.state import RATINGS, Metrics, RunState, TrainingError
from hexenv import save_games
from hexenv.atomic import DRAFTS, rename, write_atomically

CONFIG, PLOT, GAMES = "config.toml", "progress.png", "games.jsonl"
RESUME_POINTS = 2  # The newest, and one to fall back to.
SAMPLE_GAMES = 16
SECONDS_PER_SAMPLES = 10.0

_SECONDS_FOR_LOCK = 0.5  # The server takes it for a moment, to see whether the run is live.
_LOCK, _CHECKPOINTS, _BUFFERS = ".lock", "checkpoints", "buffers"
_FOLDERS = (_CHECKPOINTS, _BUFFERS)
_BUFFER_NAME = re.compile(r"buffer-([0-9]+)\.npz")


class RunFolder:
    """Every file is written whole or not at all. `warn` hears of those that cannot be read."""

    def __init__(self, path: Path, warn: Callable[[str], None]) -> None:
        self.path, self._warn = path, warn

    @contextmanager
    def locked(self, seconds_to_wait: float = _SECONDS_FOR_LOCK) -> Iterator[None]:
        """Make the folder, and keep other trainers out. The lock ends with the process."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / _LOCK).acquire(timeout=seconds_to_wait)
        except Timeout:
            raise TrainingError(f"another trainer is running in {self.path}") from None
        with lock:
            yield

    def set_aside(self) -> Path | None:
        """Move any run, or other files that one would overwrite, into a new subfolder."""
        files = (CONFIG, PLOT, GAMES, LINES)
        has_files = any((self.path / name).exists() for name in files)
        if not (has_files or list_checkpoints(self.path) or self._buffer_numbers()):
            return None
        earlier = next(path for n in count(1) if not (path := self.path / f"earlier-{n}").exists())
        earlier.mkdir()
        for name in (*_FOLDERS, *files, EVENTS):
            if (self.path / name).exists():
                rename(self.path / name, earlier / name)
        return earlier

    def prepare(self, config: TrainConfig) -> None:
        for name in _FOLDERS:
            (self.path / name).mkdir(exist_ok=True)
        for name in (".", *_FOLDERS):
            for draft in (self.path / name).glob(DRAFTS):
                draft.unlink()
        write_atomically(self.path / CONFIG, [config_text(config)])

    def newest(self) -> tuple[Checkpoint, RunState] | None:
        """The newest checkpoint that is not damaged. Newer ones get the suffix `.damaged`."""
        paths = list_checkpoints(self.path)
        for path in reversed(paths):
            try:
                checkpoint = load_checkpoint(path)
            except DamagedCheckpointError as error:
                if path == paths[0]:
                    raise TrainingError(f"no checkpoint is left to resume from: {error}") from None
                self._warn(f"{error}; falling back to the one before")
                continue
            state = RunState.from_dict(checkpoint.metadata.get("run"), path)
            for damaged in paths[paths.index(path) + 1 :]:
                rename(damaged, damaged.with_suffix(".damaged"))
            return checkpoint, state
        return None

    def saved_iterations(self) -> list[int]:
        """Those of the checkpoints, in order."""
        return [int(path.stem.rpartition("-")[2]) for path in list_checkpoints(self.path)]

    def migrate(self, newest: Checkpoint) -> None:
        """Move the `elo` of release 1's checkpoints to `elo_blend`, before others join them."""
        for path in [] if "ladder" in newest.metadata else list_checkpoints(self.path):
            with suppress(DamagedCheckpointError):  # A rating will report it.
                if "ladder" not in (old := load_checkpoint(path)).metadata:
                    ratings = _ratings({"elo_blend": old.metadata.get("elo")})
                    save_checkpoint(path, old, old.metadata | ratings)

    def buffer(self, config: TrainConfig, iteration: int) -> ReplayBuffer:
        """The buffer as it was saved at `iteration`, or else as late before it as can be read."""
        options: dict[str, Any] = {
            "capacity": config.buffer_size,
            "blocking_boost": config.blocking_priority_boost,
            "survival_boost": config.survival_priority_boost,
            "by_length": config.use_length_priority,
        }
        for number in reversed(self._buffer_numbers()):
            if number <= iteration:
                try:
                    return ReplayBuffer.load(self._buffer_path(number), **options)
                except ValueError as error:
                    self._warn(str(error))
        if iteration:
            self._warn("there is no replay buffer to resume with, so it starts empty")
        return ReplayBuffer(**options)

    def opponents(self, state: RunState, most: int) -> list[Opponent]:
        """Past models to rate against. Those that cannot be read leave the vault."""
        opponents = []
        for number in opponents_among(state.vault, most):
            try:
                checkpoint = load_checkpoint(checkpoint_path(self.path, number))
                opponents.append(Opponent(state.vault[number], checkpoint))
            except (FileNotFoundError, DamagedCheckpointError) as error:
                self._warn(f"a past model leaves the vault: {error}")
                del state.vault[number]
        return opponents

    def save(self, learner: Learner, buffer: ReplayBuffer, state: RunState) -> None:
        """Write a resume point. The checkpoint comes last, so it never lacks its buffer."""
        buffer.save(self._buffer_path(state.iteration))
        metadata = {"iteration": state.iteration, **_ratings(state.rating), "run": state.to_dict()}
        path = checkpoint_path(self.path, state.iteration)
        save_checkpoint(path, learner.snapshot(), metadata, learner.arrays())
        self._prune(state)

    def amend(self, learner: Learner, buffer: ReplayBuffer, state: RunState) -> None:
        """Add an unfinished iteration's work to the newest resume point, whose model stays."""
        buffer.save(self._buffer_path(state.iteration))
        path = checkpoint_path(self.path, state.iteration)
        saved = load_checkpoint(path)
        save_checkpoint(path, saved, saved.metadata | {"run": state.to_dict()}, learner.arrays())

    def _prune(self, state: RunState) -> None:
        """Older resume points lose their buffer and optimiser. Those in the vault keep the rest."""
        saved = self.saved_iterations()
        newest = saved[-RESUME_POINTS:]
        for number in set(saved) - {*newest, *state.vault}:
            checkpoint_path(self.path, number).unlink(missing_ok=True)
        for number in set(self._buffer_numbers()) - set(newest):
            if number in state.vault:
                self._drop_optimiser(checkpoint_path(self.path, number))
            self._buffer_path(number).unlink()

    def _drop_optimiser(self, path: Path) -> None:
        with suppress(FileNotFoundError, DamagedCheckpointError):  # A rating will report it.
            save_checkpoint(path, load_checkpoint(path), extra={})

    def _buffer_path(self, number: int) -> Path:
        return self.path / _BUFFERS / f"buffer-{number}.npz"

    def _buffer_numbers(self) -> list[int]:
        matches = (_BUFFER_NAME.fullmatch(path.name) for path in self.path.glob(f"{_BUFFERS}/*"))
        return sorted(int(match[1]) for match in matches if match)


class SampleGames:
    """A few games of the latest iteration that has any, written while they still come in."""

    def __init__(self, folder: Path) -> None:
        self._file = folder / GAMES
        self._episodes: Sequence[Episode] = []
        self._iteration, self._is_saved, self._saved_at = 0, True, -math.inf

    def offer(self, episodes: Sequence[Episode], iteration: int) -> None:
        """All of an iteration's games so far. Soon after a write, they wait for a later call."""
        if episodes and episodes[:SAMPLE_GAMES] != self._episodes:
            self._episodes, self._iteration = episodes[:SAMPLE_GAMES], iteration
            self._is_saved = False
        if monotonic() - self._saved_at >= SECONDS_PER_SAMPLES:
            self.save()

    def save(self) -> None:
        if not self._is_saved:
            records = [episode.record(iteration=self._iteration) for episode in self._episodes]
            save_games(self._file, records)
            self._is_saved, self._saved_at = True, monotonic()


def _ratings(measured: Metrics) -> Metrics:
    return {name: measured.get(name) for name in RATINGS}
