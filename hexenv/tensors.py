"""Internal: torch tensors and modules. Whoever has one has imported torch, so we need not."""

import hashlib
import sys
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np

from hexenv.checks import quote


def as_array(name: str, value: Any) -> np.ndarray:
    """Numbers from a list, an array, or a tensor on any device, as a NumPy array."""
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        value = (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)
    with suppress(TypeError, ValueError, RuntimeError):
        if (array := np.asarray(value)).dtype.kind in "biuf":
            return array
    raise TypeError(f"{name} must be numbers, not {quote(value)}")


def is_module(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.nn.Module)


def call_module(module: Any, array: np.ndarray) -> Any:
    """`module(array)` on its own device, in evaluation mode and without gradients.

    Floats get the type of its weights. Each part of it is left in the mode that it was in.
    """
    torch = sys.modules["torch"]
    inputs = torch.from_numpy(array)
    tensors = chain(module.parameters(), module.buffers())
    if (weight := next((each for each in tensors if each.is_floating_point()), None)) is not None:
        inputs = inputs.to(weight if inputs.is_floating_point() else weight.device)
    modes = [(part, part.training) for part in module.modules() if hasattr(part, "training")]
    try:
        if any(training for _, training in modes):
            module.eval()
        with torch.no_grad():
            return module(inputs)
    finally:
        for part, training in modes:  # Parents come first, and `train` sets their children too.
            if part.training != training:
                part.train(training)


def weights_sha256(module: Any) -> str:
    """A hash of the names and the bytes of a module's tensors."""
    torch, digest = sys.modules["torch"], hashlib.sha256()
    for name, value in module.state_dict().items():
        if isinstance(value, torch.Tensor):
            digest.update(name.encode() + as_array(name, value).tobytes())
    return digest.hexdigest()
