"""The devices that networks run on, and the one thread that each GPU is used from."""

import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch

from agents.cluster.cores import asked_threads
from hexenv.checks import quote
from hexenv.envs.threads import usable_cores

T = TypeVar("T")

# Only CUDA's allocator has an error class for it.
_OUT_OF_MEMORY = re.compile(
    "out of memory|Invalid buffer size"  # CUDA and MPS
    "|_ALLOC(ATION)?_FAILED"  # cuBLAS and cuDNN
    "|can't allocate memory|not enough memory"  # the CPU
)

_threads: dict[tuple[int, str, int], ThreadPoolExecutor] = {}  # A forked process needs its own.
_here = threading.local()


def resolve_device(name: str | torch.device = "auto") -> torch.device:
    """The device `name`, if this machine has it. `"auto"` is the first of CUDA, MPS and the CPU."""
    counts = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    available = [kind for kind, count in counts.items() if count]
    if name == "auto":
        return torch.device(available[0])
    match = re.fullmatch(r"(cuda|mps|cpu)(?::(0|[1-9][0-9]{0,2}))?", str(name))
    if match is None:
        raise ValueError(f"device must be auto, cpu, cuda, cuda:N or mps, not {quote(name)}")
    if int(match[2] or 0) >= counts[match[1]]:
        cause = f"PyTorch finds {counts[match[1]] or 'none'} of that kind"
        if match[1] == "cuda" and not torch.backends.cuda.is_built():
            cause = "this PyTorch was built without CUDA"
        raise ValueError(f"the device {name} is not available: {cause}. auto takes what there is")
    return torch.device(name)


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether `device` computes in bfloat16 natively. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    if device.type != "cpu" or not torch.backends.mkldnn.is_available():
        return False
    # PyTorch has no public probe, and oneDNN's own also says yes where it would emulate.
    probes = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")
    return any(getattr(torch.cpu, probe, bool)() for probe in probes)


def keep_to_quota() -> None:
    """PyTorch starts a thread for each core of the host, whatever a container allows it."""
    if asked_threads() is None and torch.get_num_threads() > usable_cores():
        torch.set_num_threads(usable_cores())


def has_own_thread(device: torch.device) -> bool:
    """MPS fails when two threads use it at once, and CUDA keeps workspaces for each thread."""
    return device.type != "cpu"


def thread_of(device: torch.device) -> ThreadPoolExecutor:
    """It does its jobs in the order that they come."""
    key = os.getpid(), device.type, device.index or 0
    if key not in _threads:  # Of two that are made at once, one is dropped before it starts.
        _threads.setdefault(key, ThreadPoolExecutor(1, str(device), _mark_thread))
    return _threads[key]


def run_on(device: torch.device, function: Callable[..., T], *arguments: Any) -> T:
    """Call `function` on the device's thread, and wait for it. The CPU takes any thread.

    Raises:
        MemoryError: The device is out of memory. The call's tensors are free again.
    """
    if has_own_thread(device) and not hasattr(_here, "is_for_a_device"):
        return thread_of(device).submit(lambda: run_on(device, function, *arguments)).result()
    try:
        # Otherwise it would also take memory on the first GPU. This fails on a full one, so it is
        # not left to the thread's initialiser, whose failure is for good.
        if device.type == "cuda":
            torch.cuda.set_device(device.index or 0)
        return function(*arguments)
    except RuntimeError as error:
        if not _OUT_OF_MEMORY.search(str(error)):
            raise
    raise MemoryError(  # Not from the first error, whose traceback would keep the tensors.
        f"{device} is out of memory: use a smaller network, or fewer workers on this device"
    )


def _mark_thread() -> None:
    _here.is_for_a_device = True
