"""Starts Ray on this machine, or joins a cluster."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import ray

from agents.cluster.address import AUTO, LOCAL, host_and_port

_CONNECT_SECONDS = 10.0
_PRIVATE_NODE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, 0 keeps a node on loopback.
    "RAY_worker_niceness": "0",  # By default, workers give way to every other program.
}


@contextmanager
def connected(address: str, cpus: int | None = None) -> Iterator[None]:
    """Ray for the length of the block. A connection that the process has is used, and left open.

    `cpus` is for `local`, which by default has one for each core.
    """
    if ray.is_initialized():
        yield
        return
    try:
        with _keeping_sigterm():
            if address == LOCAL:
                _start(cpus)
            else:
                _join(address)
        yield
    finally:
        ray.shutdown()


@contextmanager
def privately() -> Iterator[None]:
    """Nodes that start in this block listen on loopback alone, and contact no other host.

    Ray has no option for that. Even with the dashboard and usage statistics off, its API server
    asks the clouds' metadata addresses where it is running, so that process is left out.
    """
    with (
        patch.dict(os.environ, _PRIVATE_NODE),
        patch("ray._private.node.Node.start_api_server"),
        _without_address_lookup(),
    ):
        yield


def _start(cpus: int | None) -> None:
    with privately():
        ray.init(LOCAL, num_cpus=cpus, include_dashboard=False, logging_level=logging.ERROR)


def _join(address: str) -> None:
    try:
        if address != AUTO:  # Ray itself would go on trying for minutes.
            socket.create_connection(host_and_port(address), _CONNECT_SECONDS).close()
        with _without_address_lookup():
            ray.init(address, logging_level=logging.ERROR)
    except (OSError, RuntimeError) as error:
        cause = " ".join(str(error.__cause__ or error).split())
        raise ConnectionError(f"cannot join the Ray cluster at {address}: {cause}") from error


@contextmanager
def _without_address_lookup() -> Iterator[None]:
    """Keep Ray from finding this machine's address by aiming a socket at a public one."""
    with patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False):
        yield


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """`ray.init` puts in a handler that exits at once, and a run would not be saved."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
