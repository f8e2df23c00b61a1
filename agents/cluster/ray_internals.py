"""Every use of Ray's private names, for what it has no option for.

Check this module first when a new Ray breaks the build. The `ray` extra allows only the versions
that it was tested with.
"""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pkgutil import resolve_name
from threading import Event
from typing import Any

import ray

_CONSTANTS = "ray._private.ray_constants"
_START_API_SERVER = "ray._private.node:Node.start_api_server"
_LEAVES_LOOPBACK = f"{_CONSTANTS}:ENABLE_RAY_CLUSTER"
_LEAVES_LOOPBACK_VARIABLE = f"{_CONSTANTS}:ENABLE_RAY_CLUSTERS_ENV_VAR"  # For Ray's processes.
_FOLLOWS_UV = f"{_CONSTANTS}:RAY_ENABLE_UV_RUN_RUNTIME_ENV"
_ON_COMPLETED = "ray:ObjectRef._on_completed"
PRIVATE_NAMES = (
    _START_API_SERVER,
    _LEAVES_LOOPBACK,
    _LEAVES_LOOPBACK_VARIABLE,
    _FOLLOWS_UV,
    _ON_COMPLETED,
)


def check_supported() -> None:
    """Refuse a Ray that lacks one of the names, before anything starts."""
    for name in PRIVATE_NAMES:
        _find(name)


@contextmanager
def privately() -> Iterator[None]:
    """Nodes that start in this block listen on loopback alone, and contact no other host.

    Even with the dashboard and usage statistics off, Ray's API server asks the clouds' metadata
    addresses where it is running, so that process is left out.
    """
    variables = {
        "RAY_USAGE_STATS_ENABLED": "0",
        _find(_LEAVES_LOOPBACK_VARIABLE): "0",
        "RAY_worker_niceness": "0",  # By default, workers give way to every other program.
    }
    with (
        _environment(variables),
        _replaced(_START_API_SERVER, lambda *_, **__: None),
        without_address_lookup(),
    ):
        yield


@contextmanager
def without_address_lookup() -> Iterator[None]:
    """Keep Ray from finding this machine's address by aiming a socket at a public one."""
    with _replaced(_LEAVES_LOOPBACK, False):
        yield


@contextmanager
def ignoring_uv() -> Iterator[None]:
    """Workers use their node's Python, unless the user has set Ray's variable for this.

    Under `uv run`, `ray.init` would upload the current folder and have uv build an environment
    there for the workers. It fails if `pyproject.toml` is in a folder above. Ray reads the variable
    once, on import, which may be long past.
    """
    is_asked_for = "RAY_ENABLE_UV_RUN_RUNTIME_ENV" in os.environ and _find(_FOLLOWS_UV)
    with _replaced(_FOLLOWS_UV, is_asked_for):
        yield


def call_on_rays_thread(function: Callable[[], None], timeout: float) -> None:
    """Call `function` on the thread where Ray takes in results and runs callbacks, and wait."""
    done = Event()

    def call(_: None) -> None:
        try:
            function()
        finally:
            done.set()

    ready = ray.put(None)  # Ray ends the process if this is freed before the call.
    _find(_ON_COMPLETED)(ready, call)  # A future that is done would call back on this thread.
    done.wait(timeout)


def _find(name: str) -> Any:
    try:
        return resolve_name(name)
    except (ImportError, AttributeError):
        raise RuntimeError(
            f"hexenv does not work with Ray {ray.__version__}, which lacks {name}. "
            "For one that does: pip install 'hexenv[ray]'"
        ) from None


@contextmanager
def _replaced(name: str, value: Any) -> Iterator[None]:
    original = _find(name)
    path, _, attribute = name.replace(":", ".").rpartition(".")
    owner = resolve_name(path)
    setattr(owner, attribute, value)
    try:
        yield
    finally:
        setattr(owner, attribute, original)


@contextmanager
def _environment(variables: Mapping[str, str]) -> Iterator[None]:
    """Afterwards the whole environment is as before, without what Ray has added to it."""
    before = os.environ.copy()
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
