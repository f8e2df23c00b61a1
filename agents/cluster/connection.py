"""Starts Ray on this machine, or joins a cluster."""

import logging
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import ray

from agents.cluster import ray_internals
from agents.cluster.address import AUTO, LOCAL, host_and_port

_CONNECT_SECONDS = 10.0


@contextmanager
def connected(address: str, cpus: int | None = None) -> Iterator[None]:
    """Ray for the length of the block. A connection that the process has is used, and left open.

    `cpus` is for `local`, which by default has one for each core.
    """
    ray_internals.check_supported()
    if ray.is_initialized():
        yield
        return
    try:
        with _keeping_sigterm(), ray_internals.ignoring_uv():
            if address == LOCAL:
                _start(cpus)
            else:
                _join(address)
        yield
    finally:
        ray.shutdown()


def _start(cpus: int | None) -> None:
    with ray_internals.privately():
        ray.init(LOCAL, num_cpus=cpus, include_dashboard=False, logging_level=logging.ERROR)


def _join(address: str) -> None:
    try:
        if address != AUTO:  # Ray itself would go on trying for minutes.
            socket.create_connection(host_and_port(address), _CONNECT_SECONDS).close()
        with ray_internals.without_address_lookup():
            ray.init(address, logging_level=logging.ERROR)
    except (OSError, RuntimeError) as error:
        cause = " ".join(str(error.__cause__ or error).split())
        raise ConnectionError(f"cannot join the Ray cluster at {address}: {cause}") from error


@contextmanager
def _keeping_sigterm() -> Iterator[None]:
    """`ray.init` puts in a handler that exits at once, and a run would not be saved."""
    handler = signal.getsignal(signal.SIGTERM)
    try:
        yield
    finally:
        if handler is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, handler)
