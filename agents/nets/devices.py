"""Where networks run."""

import re

import torch

from hexenv.checks import quote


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
        found = ", ".join(f"{counts[kind]} {kind}" for kind in available)
        raise ValueError(f"the device {name} is not available: PyTorch finds {found}")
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
