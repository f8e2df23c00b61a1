"""`RunState`: all that a run remembers besides weights, optimiser and buffer; and its errors."""

import errno
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

FORMAT_VERSION = 2
STARTING_ELO = 1000.0  # Of the untrained network, on the scale of the generations.

WEIGHTS, SELF_PLAY, LEARNING, RATING = range(4)  # Independent streams of seeds.

Metrics = dict[str, Any]

RATINGS = ("elo", "elo_low", "elo_high", "ladder", "elo_blend")  # A checkpoint has these too.

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO)


@dataclass
class RunState:
    """Plain data, kept in each checkpoint's metadata.

    Attributes:
        seconds, games, positions, steps: Totals since the run began.
        cpu_seconds, simulations: The same. None in a run that began before they were counted.
        rating: This iteration's `RATINGS`, those that it measured.
        latest_elo: The latest rating on the ladder.
        elo_generations: The latest rating against past models alone.
        vault: The kept checkpoints' `elo_generations`, by iteration.
        best_blend, best_iteration: The last progress or plateau.
        sims_boost: What plateaus added.
        tuned, recent: The auto-tuner's values, and the metrics it has yet to judge.
    """

    seed: int
    iteration: int = 0
    seconds: float = 0.0
    games: int = 0
    positions: int = 0
    steps: int = 0
    cpu_seconds: float | None = 0.0
    simulations: int | None = 0
    rating: Metrics = field(default_factory=dict)
    latest_elo: float | None = None
    elo_generations: float = STARTING_ELO
    vault: dict[int, float] = field(default_factory=dict)
    best_blend: float | None = None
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
                return cls(**_from_version_1(values) if version == 1 else values)
        except (KeyError, TypeError, ValueError):
            raise ValueError(f"cannot resume from {source}: the trainer did not write it") from None
        raise ValueError(f"{source} is of a run with format version {version}: upgrade hexenv")


def _from_version_1(values: dict[str, Any]) -> dict[str, Any]:
    """Its Elo was the blend."""
    blend, best = values.pop("elo"), values.pop("best_elo")
    rating = {} if blend is None else {"elo_blend": blend}
    return values | {"rating": rating, "best_blend": best, "cpu_seconds": None, "simulations": None}


class Stopped(Exception):
    """Unwinds a search once the run is told to stop. Users never see it."""


class TrainingError(RuntimeError):
    """The run cannot go on. Its checkpoints are intact, and the message says why."""


class WorkerFailure(TrainingError):
    """Self-play failed."""


class RankLost(TrainingError):
    """Another of the run's processes has ended."""


class Diverged(TrainingError):
    """The learner's numbers are no longer finite, so they must not be saved."""


def is_disk_error(error: Exception) -> bool:
    """Whether a file could not be used, as opposed to a socket or a pipe."""
    return isinstance(error, OSError) and (error.errno in _DISK_FAULTS or bool(error.filename))
