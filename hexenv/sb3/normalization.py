"""The statistics of the `VecNormalize` that a model was trained under, which SB3 saves apart."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from hexenv.engine.patterns import ARM
from hexenv.engine.view.planes import RECENT_SHOWN
from hexenv.sb3.archive import Archive
from hexenv.sb3.pickles import Stored, plain, read_pickle

Observations = dict[str, np.ndarray]  # A bare array of planes goes under `PLANES_KEY`.

PLANES_KEY = "observation"
_CHECKPOINT = re.compile(r"(.+)_(\d+_steps)\.zip")  # as `CheckpointCallback` names it
_RAW_VALUES = np.union1d(np.linspace(0, 1, ARM + 1), np.linspace(0, 1, RECENT_SHOWN + 1))


@dataclass(frozen=True)
class Normalization:
    """What `VecNormalize` does to observations. With no `moments`, it does nothing.

    Attributes:
        moments: The mean and the standard deviation for each key that is normalized.
        clip: The largest size of a result.
        of_bytes: Whether the moments are those of uint8 observations.
    """

    moments: dict[str, tuple[np.ndarray, np.ndarray]]
    clip: float = np.inf
    of_bytes: bool = False

    @classmethod
    def of(cls, state: dict[str, Any]) -> Self:
        """From the attributes of a `VecNormalize`."""
        running = _by_key(state["obs_rms"]) if state["norm_obs"] else {}
        moments = {
            key: (plain(each.state["mean"]), np.sqrt(plain(each.state["var"]) + state["epsilon"]))
            for key, each in running.items()
        }
        # The plane of the stones left is never empty, so its mean shows the scale.
        of_bytes = PLANES_KEY in moments and moments[PLANES_KEY][0].max() > 1
        return cls(moments, state["clip_obs"], bool(of_bytes))

    def __call__(self, observations: Observations) -> Observations:
        normalized = dict(observations)
        for key, (mean, deviation) in self.moments.items():
            scores = (observations[key] - mean) / deviation
            normalized[key] = scores.clip(-self.clip, self.clip).astype(np.float32)
        return normalized


RAW = Normalization({})


def read_normalization(path: Path) -> Normalization:
    """From the file that `VecNormalize.save` wrote."""
    return Normalization.of(_state_in(path))


def find_normalization(archive: Archive, path: Path) -> Normalization:
    """That of the model at `path`: from inside it, or from a file beside it that is its own."""
    if inside := archive.attribute("_vec_normalize_env"):
        return Normalization.of(_state_of(inside, "its _vec_normalize_env"))
    seen = archive.attribute("_last_obs")  # as the network saw it
    if seen is not None and _is_raw(_by_key(seen)):
        return RAW
    if seen is None and archive.attribute("_last_original_obs") is None:
        return RAW  # `set_env` clears the first, and leaves the second.
    if named := _CHECKPOINT.fullmatch(path.name):
        with suppress(FileNotFoundError):
            return read_normalization(path.with_name(named.expand(r"\1_vecnormalize_\2.pkl")))
    for file in sorted(path.parent.glob("*.pkl")):
        with suppress(Exception):  # It may hold anything, or be another model's.
            state = _state_in(file)
            normalization = Normalization.of(state)
            if _are_equal(normalization(_by_key(state["old_obs"])), _by_key(seen)):
                return normalization
    raise ValueError(
        "it seems to have been trained under VecNormalize, and its statistics are not beside it. "
        f"Name the file that VecNormalize.save wrote, as in {path.name}:vecnormalize=FILE.pkl, "
        "or use vecnormalize=false if it saw raw observations"
    )


def _state_in(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        return _state_of(read_pickle(file), str(path))


def _state_of(stored: Any, source: str) -> dict[str, Any]:
    match stored:
        case Stored("VecNormalize", state=dict(state)):
            return plain(state)
    raise ValueError(f"{source} holds no VecNormalize")


def _by_key(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {PLANES_KEY: value}


def _is_raw(observations: Observations) -> bool:
    """Whether an env could have given these."""
    return all(
        values.dtype == np.uint8
        or np.isclose(np.unique(values)[:, None], _RAW_VALUES).any(axis=1).all()
        for values in observations.values()
    )


def _are_equal(first: Observations, second: Observations) -> bool:
    return all(np.array_equal(first[key], second[key]) for key in second)
