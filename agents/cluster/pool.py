"""Runs tasks on a Ray cluster, one to a CPU.

What many tasks need goes into the object store once, and each worker prepares it once. Ray runs a
task again if its worker or node dies. A task has one future however often it runs, so its result
cannot arrive twice.
"""

from collections.abc import Callable, Collection
from concurrent.futures import Future, InvalidStateError, wait
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any, NamedTuple
from uuid import UUID, uuid4

import ray
from ray import exceptions

from agents.cluster.connection import connected
from agents.cluster.ray_internals import call_on_rays_thread

ATTEMPTS = 5  # at a task whose worker keeps dying
_SECONDS_TO_CANCEL = 10.0

_prepared: dict[UUID, Any] = {}  # In a worker: the latest shared value, ready for use.


class Shared(NamedTuple):
    key: UUID
    prepare: Callable[[Any], Any]
    reference: Any


class Pool:
    """The CPUs of the cluster at `address`, until `close`. A `local` one has `cpus` of them."""

    def __init__(self, address: str, cpus: int | None) -> None:
        self._running: dict[Future[Any], Any] = {}
        self._is_interrupted = False
        with ExitStack() as stack:
            stack.enter_context(connected(address, cpus))
            if not self.cpus():
                raise ValueError(f"the Ray cluster at {address} has no CPUs to play on")
            self._remote = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1)(_run)
            self._connection = stack.pop_all()

    def cpus(self) -> int:
        return sum(_cpus_by_node().values())

    def cpus_here(self) -> int:
        """Those of this process's node."""
        return _cpus_by_node().get(ray.get_runtime_context().get_node_id(), 0)

    def share(self, value: Any, prepare: Callable[[Any], Any]) -> Shared:
        """Store `value` for tasks, which are given `prepare(value)`. Its arrays are read-only."""
        return Shared(uuid4(), prepare, ray.put(value))

    def submit(self, function: Callable[[Any, Any], Any], shared: Shared, task: Any) -> Future[Any]:
        """The future of `function(prepared, task)`."""
        future: Future[Any] = Future()
        self._running[future] = reference = self._remote.remote(function, *shared, task)
        future.add_done_callback(self._running.pop)
        reference.future().add_done_callback(partial(self._settle, future))
        return future

    def interrupt(self, seconds: float) -> None:
        """Before `close`: send running tasks a SIGINT, cancel the others, and wait for results."""
        self._is_interrupted, running = True, self._running.copy()
        _cancel(running.values(), force=False)
        wait(running, seconds)

    def drop(self) -> None:
        """Cancel every unfinished task, and kill the workers that are on one."""
        running = self._running.copy()
        for future in running:
            future.cancel()
        _cancel(running.values(), force=True)

    def close(self) -> None:
        with self._connection:
            self.drop()

    def _settle(self, future: Future[Any], outcome: Future[Any]) -> None:
        error = outcome.exception()
        with suppress(InvalidStateError):  # It was dropped meanwhile.
            if error is None:
                future.set_result(outcome.result())
            elif not self._is_interrupted:
                future.set_exception(_cause_of(error))
            elif future.cancel():
                future.set_running_or_notify_cancel()  # Only this wakes a `wait`.


def _cancel(references: Collection[Any], force: bool) -> None:
    """`ray.cancel`, on the thread where Ray takes in results and runs callbacks.

    From any other, it can meet a task whose result is half taken in. Ray then ends this process:
    "Tried to complete task that was not pending".
    """

    def cancel_all() -> None:
        for reference in references:
            ray.cancel(reference, force=force)

    if references:
        call_on_rays_thread(cancel_all, _SECONDS_TO_CANCEL)


def _cpus_by_node() -> dict[str, int]:
    alive = [node for node in ray.nodes() if node["Alive"]]
    return {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in alive}


def _run(
    function: Callable[[Any, Any], Any],
    key: UUID,
    prepare: Callable[[Any], Any],
    value: Any,
    task: Any,
) -> Any:
    if key not in _prepared:
        _prepared.clear()
        _prepared[key] = prepare(value)
    return function(_prepared[key], task)


def _cause_of(error: BaseException) -> BaseException:
    """The error in one line, without the tracebacks and advice that Ray wraps around it."""
    if isinstance(error, exceptions.WorkerCrashedError | exceptions.NodeDiedError):
        return RuntimeError(f"its process died in each of {ATTEMPTS} attempts")
    if isinstance(error, exceptions.RayTaskError):
        error = error.cause
    first, *rest = str(error).strip().splitlines() or [""]
    if not rest:
        return error
    return RuntimeError(rest[-1] if any("Traceback" in line for line in rest) else first)
