"""Where a match is played. An untimed one comes out the same anywhere."""

import os
from typing import Any

from agents.arena.players import Lineup
from agents.arena.processes import ProcessRunner
from agents.arena.runners import LocalRunner, Runner
from agents.arena.worker import IN_WORKER
from hexenv import checks

MOST_WORKERS = 1024


def checked_workers(workers: Any) -> int | None:
    return None if workers is None else checks.integer("workers", workers, 1, MOST_WORKERS)


def runner_for(lineup: Lineup, workers: int | None, ray: str | None) -> Runner:
    processes = workers or 1
    if ray is None and processes == 1:
        return LocalRunner(lineup)
    if IN_WORKER in os.environ:
        raise RuntimeError(
            "a worker cannot start workers of its own: in a file that workers import, "
            'put the match under if __name__ == "__main__"'
        )
    if ray is None:
        return ProcessRunner(lineup, processes)
    from agents.arena.ray_runner import RayRunner

    return RayRunner(lineup, workers, ray)
