"""The evaluator of a GPU, which joins the leaves of many searching threads into large batches."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from agents.mcts.evaluators import Encoding, Floats, encode_view
from agents.nets.devices import thread_of
from agents.nets.family import FamilyEvaluator, reads_observations
from hexenv import GameBatch

FULL_BATCH = 768  # So many leaves go without waiting for those of other threads.

Outputs = tuple[Floats, Floats]  # logits, values


class _Request(NamedTuple):
    planes: np.ndarray
    answer: Future[Outputs]


class Gatherer:
    """Calls `function` on the device's thread, with the planes of all callers that wait by then.

    A batch is due when it is full, or when every thread that has `joined` waits for it. So the
    threads whose leaves are not in a batch go on searching while it is evaluated.
    """

    def __init__(self, function: Callable[[np.ndarray], Outputs], device: torch.device) -> None:
        self._function, self._device = function, device
        self._lock, self._waiting = threading.Lock(), list[_Request]()
        self._members, self._is_due = 0, False

    def __call__(self, planes: np.ndarray) -> Outputs:
        request = _Request(planes, Future())
        with self._lock:
            self._waiting.append(request)
            self._send_if_due()
        return request.answer.result()

    @contextmanager
    def joined(self) -> Iterator[None]:
        """Batches wait for the leaves of this thread, until the block ends."""
        with self._lock:
            self._members += 1
        try:
            yield
        finally:
            with self._lock:
                self._members -= 1
                self._send_if_due()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._function, self._device)

    def _send_if_due(self) -> None:
        is_full = sum(len(each.planes) for each in self._waiting) >= FULL_BATCH
        if self._waiting and not self._is_due and (is_full or len(self._waiting) >= self._members):
            thread_of(self._device).submit(self._evaluate)
            self._is_due = True

    def _evaluate(self) -> None:
        with self._lock:
            requests, self._waiting, self._is_due = self._waiting, [], False
        try:
            parts = [each.planes for each in requests]
            logits, values = self._function(np.concatenate(parts) if parts[1:] else parts[0])
        except BaseException as error:
            for each in requests:
                each.answer.set_exception(error)
            return
        for planes, answer in requests:
            answer.set_result((logits[: len(planes)], values[: len(planes)]))
            logits, values = logits[len(planes) :], values[len(planes) :]


@dataclass(frozen=True, eq=False)
class GatheringEvaluator(FamilyEvaluator):
    """A view network behind a `Gatherer`. Observations go as bytes, a quarter of their size."""

    function: Gatherer
    _gathers = True

    def encode(self, games: GameBatch) -> Encoding:
        if reads_observations(self.family):
            return encode_view(games, np.uint8)
        return super().encode(games)

    def _joined(self) -> AbstractContextManager[None]:
        return self.function.joined()
