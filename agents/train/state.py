"""`RunState`: all that a run remembers besides weights, optimiser and buffer; and its errors."""

import errno
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

FORMAT_VERSION = 1
STARTING_ELO = 1000.0  # Of the untrained network, on the scale of the generations.

WEIGHTS, SELF_PLAY, LEARNING, RATING = range(4)  # Independent streams of seeds.

Metrics = dict[str, Any]

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


@dataclass
class RunState:
    """Plain data, kept in each checkpoint's metadata.

    Attributes:
        seconds, games, positions, steps: Totals since the run began.
        elo: This iteration's rating, if it had one.
        elo_generations: The latest rating against past models alone.
        vault: The kept checkpoints' `elo_generations`, by iteration.
        best_elo, best_iteration, sims_boost: The last progress or plateau, and what plateaus added.
        tuned, recent: The auto-tuner's values, and the metrics it has yet to judge.
    """

    seed: int
    iteration: int = 0
    seconds: float = 0.0
    games: int = 0
    positions: int = 0
    steps: int = 0
    elo: float | None = None
    elo_generations: float = STARTING_ELO
    vault: dict[int, float] = field(default_factory=dict)
    best_elo: float | None = None
    best_iteration: int = 0
    sims_boost: int = 0
    tuned: dict[str, float] = field(default_factory=dict)
    recent: list[Metrics] = field(default_factory=list)

    def seeds(self, stream: int, count: int = 1) -> list[int]:
        """Seeds for the next iteration. No generator outlives one, so none has to be saved."""
        key = [self.iteration, self.games, self.steps, stream]  # One begun twice gets new seeds.
        sequence = np.random.SeedSequence(self.seed, spawn_key=key)
        return sequence.generate_state(count).tolist()

    def to_dict(self) -> dict[str, Any]:
        vault = [[number, elo] for number, elo in self.vault.items()]
        return {"version": FORMAT_VERSION, **asdict(self), "vault": vault}

    @classmethod
    def from_dict(cls, data: Any, source: Path) -> Self:
        try:
            values = dict(data)
            version = values.pop("version")
            if version <= FORMAT_VERSION:
                values["vault"] = dict(values["vault"])
                return cls(**values)
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"cannot resume from {source}: the trainer did not write it") from None
        raise ValueError(f"{source} is of a run with format version {version}: upgrade hexenv")


class Stopped(Exception):
    """Unwinds a search or a match once the run is told to stop. Users never see it."""


class TrainingError(RuntimeError):
    """The run cannot go on. Its checkpoints are intact, and the message says why."""


class WorkerFailure(TrainingError):
    """Self-play failed."""


class Diverged(TrainingError):
    """The learner's numbers are no longer finite, so they must not be saved."""


def is_disk_error(error: Exception) -> bool:
    """Whether a file could not be used, as opposed to a socket or a pipe."""
    return isinstance(error, OSError) and (error.errno in _DISK_FAULTS or bool(error.filename))
