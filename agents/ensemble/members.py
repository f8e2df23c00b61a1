"""Where an ensemble's members come from: a run's newest checkpoints, or a pickle of release 1."""

import warnings
from pathlib import Path

from agents.checkpoints import (
    Checkpoint,
    DamagedCheckpointError,
    StrPath,
    checkpoint_path,
    list_checkpoints,
    load_checkpoint,
)
from agents.mcts import Evaluator
from hexenv import checks

_RUNS = Path("runs")  # where the trainer puts a run unless told
_CALLER = 3  # the stack level of whoever called `Ensemble.from_latest`


def latest_checkpoints(count: int, run_dir: StrPath | None) -> list[Checkpoint]:
    """Up to `count` trained ones, the newest first. It warns of damaged ones, and of too few."""
    run_dir = _newest_run() if run_dir is None else checks.path("run_dir", run_dir)
    found: list[Checkpoint] = []
    untrained = checkpoint_path(run_dir, 0)
    for file in reversed([file for file in list_checkpoints(run_dir) if file != untrained]):
        try:
            found.append(load_checkpoint(file))
        except DamagedCheckpointError as error:
            warnings.warn(f"{error}; passing over it", stacklevel=_CALLER)
        if len(found) == count:
            return found
    if not found:
        raise FileNotFoundError(f"there is no trained checkpoint in the run folder {run_dir}")
    warnings.warn(f"{run_dir} has only {len(found)} of {count} checkpoints", stacklevel=_CALLER)
    return found


def _newest_run() -> Path:
    newest = {run: files[-1] for run in _RUNS.glob("*") if (files := list_checkpoints(run))}
    if not newest:
        raise FileNotFoundError(f"no run in {_RUNS.absolute()} has a checkpoint: name a run_dir")
    return max(newest, key=lambda run: newest[run].stat().st_mtime_ns)


class StoredMembers:
    """Release 1's pickles hold the members' one evaluator in this, under the two names below."""

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator


LineMembers = WindowMembers = StoredMembers
