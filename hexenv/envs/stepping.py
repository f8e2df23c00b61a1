"""The kernels of `episodes`, bound to their argument types; and `advance` on several threads."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import pairwise

import numpy as np

from hexenv.engine.canvas import CANVAS
from hexenv.engine.jit import bound
from hexenv.engine.state import PLY
from hexenv.envs.episodes import EPISODE, OPPONENT, advance, report, take_actions

_BOARDS, _EPISODES, _INTEGERS = (PLY, 2), (EPISODE, 1), (np.int64, 1)


def bound_advance() -> Callable[..., tuple[int, int]]:
    state = _BOARDS, _EPISODES, (CANVAS, 1), (OPPONENT, 1)
    return bound(advance, *state, _INTEGERS, (np.float32, 4), (np.int8, 2))


@cache
def bound_take_actions() -> Callable[..., tuple[int, int]]:
    return bound(take_actions, _BOARDS, _EPISODES, _INTEGERS, bool, bool)


@cache
def bound_report() -> Callable[..., None]:
    return bound(report, _EPISODES, (np.float64, 1), (np.bool_, 2), (np.int64, 2))


class OnThreads:
    """Gives each of `threads` an equal share of the games. The caller's thread is one of them."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._advance = bound_advance()
        self._workers: dict[int, ThreadPoolExecutor] = {}  # by process: a fork has no threads

    def __call__(self, *arguments: np.ndarray) -> tuple[int, int]:
        boards, episodes, canvases, pool, start, planes, masks = arguments

        def share(games: slice) -> tuple[int, int]:
            state = boards[games], episodes[games], canvases[games]
            return self._advance(*state, pool, start, planes[games], masks[games])

        if os.getpid() not in self._workers:
            self._workers = {os.getpid(): ThreadPoolExecutor(self._threads - 1)}
        edges = (len(episodes) * k // self._threads for k in range(self._threads + 1))
        own, *others = (slice(*pair) for pair in pairwise(edges))
        try:
            futures = [self._workers[os.getpid()].submit(share, games) for games in others]
            results = [share(own), *(future.result() for future in futures)]
        except BaseException:
            self.close()  # After Ctrl-C too, the workers must finish before the next step.
            raise
        waiting, most_stones = zip(*results, strict=True)
        return sum(waiting), max(most_stones)

    def close(self) -> None:
        if workers := self._workers.pop(os.getpid(), None):
            workers.shutdown()
