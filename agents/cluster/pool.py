"""Runs tasks on a Ray cluster, one to a CPU, with a share of a GPU if they can use one.

What many tasks need goes into the object store once, and each worker prepares it once. Ray runs a
task again if its worker or node dies. A task has one future however often it runs, so its result
cannot arrive twice.
"""

import math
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
TASKS_PER_GPU = 4  # Each takes a process's memory on it, and one alone would leave it idle.
_SECONDS_TO_CANCEL = 10.0

_prepared: dict[UUID, Any] = {}  # In a worker: the latest shared value, ready for use.


class Shared(NamedTuple):
    key: UUID
    prepare: Callable[[Any], Any]
    reference: Any


class Pool:
    """The CPUs of the cluster at `address`, until `close`. A `local` one has `cpus` of them.

    With `prefers_gpus`, a cluster that has GPUs runs tasks only beside them: everyone would wait
    for a task on a CPU, which takes many times as long.

    Attributes:
        device: The name of the device that a task should use.
    """

    def __init__(self, address: str, cpus: int | None, prefers_gpus: bool = False) -> None:
        self._running: dict[Future[Any], Any] = {}
        self._is_interrupted = False
        with ExitStack() as stack:
            stack.enter_context(connected(address, cpus))
            self._has_gpus = prefers_gpus and any(_cpus_by_node(True).values())
            self.device = "auto" if self._has_gpus else "cpu"
            if not self.cpus():
                raise ValueError(f"the Ray cluster at {address} has no CPUs to play on")
            # Without `max_calls`, Ray starts a new process for each task that has a GPU.
            share = {"num_gpus": 1 / TASKS_PER_GPU, "max_calls": 0} if self._has_gpus else {}
            self._remote = ray.remote(num_cpus=1, max_retries=ATTEMPTS - 1, **share)(_run)
            self._connection = stack.pop_all()

    def cpus(self) -> int:
        """Those that take tasks."""
        return sum(_cpus_by_node(self._has_gpus).values())

    def cpus_here(self) -> int:
        """Those of this process's node."""
        return _cpus_by_node(self._has_gpus).get(ray.get_runtime_context().get_node_id(), 0)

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


def _cpus_by_node(beside_gpus: bool) -> dict[str, int]:
    def cpus_in(resources: dict[str, float]) -> int:
        most = resources.get("GPU", 0) * TASKS_PER_GPU if beside_gpus else math.inf
        return int(min(resources.get("CPU", 0), most))

    return {node["NodeID"]: cpus_in(node["Resources"]) for node in ray.nodes() if node["Alive"]}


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
