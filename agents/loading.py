"""From a model's name or path to a `net`, and from any `net` to the search's evaluator."""

import copy
import os
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from agents.checkpoints import (
    Checkpoint,
    DamagedCheckpointError,
    StrPath,
    load_checkpoint,
    weights_of,
)
from agents.hexline.model import heuristic_model
from agents.mcts.evaluators import Evaluator, LineEvaluator, WindowEvaluator
from agents.nets.family import Family, FamilyEvaluator, family_of
from agents.nets.registry import BUILT_IN, is_torch_module, outline_of
from agents.onnx.model import ONNX_SUFFIX, OnnxModel
from hexenv import checks
from hexenv.checks import quote

CPU, AUTO = "cpu", "auto"  # devices
CHECKPOINT_SUFFIX = ".safetensors"
MODEL_SUFFIXES = (CHECKPOINT_SUFFIX, ONNX_SUFFIX)
SB3_SUFFIX = ".zip"  # Only a spec opens one.

# The models that ship in the package. docs/models.md is their card. A numbered name keeps its
# weights for good, and `champion` is the strongest of those.
_FOLDER = Path(__file__).with_name("models")
CHAMPION = _FOLDER / "champion-2.safetensors"
SHIPPED = {"champion": CHAMPION} | {
    name: _FOLDER / f"{name}.safetensors" for name in ("champion-1", "champion-2", "hexnet")
}


def path_of(model: str | os.PathLike[str]) -> Path:
    """A shipped model's file by its name, or else the path itself."""
    return checks.path("a model", SHIPPED.get(model, model) if isinstance(model, str) else model)


def load_model(model: str | os.PathLike[str]) -> Checkpoint:
    """A shipped model by its name, a checkpoint, or a run folder's newest."""
    return load_checkpoint(path_of(model))


def load_net(model: StrPath) -> Checkpoint | OnnxModel:
    """An `.onnx` file, a shipped model by its name, a checkpoint, or a run folder's newest."""
    if not isinstance(model, str | os.PathLike):
        raise TypeError(f"a model must be a name or a path, not {quote(model)}")
    path = path_of(model)
    suffix = None if path.is_dir() else path.suffix.lower()
    if suffix == SB3_SUFFIX:
        raise ValueError(
            f"{model} is a Stable-Baselines3 model, which plays only as a spec of its own: "
            "use a checkpoint or an .onnx file here"
        )
    if model == "" or not path.exists():
        raise FileNotFoundError(
            f"there is no model at {os.fspath(model)!r}: name {', '.join(SHIPPED)}, "
            "or the path of a checkpoint, a run folder or an .onnx file"
        )
    try:
        return OnnxModel.load(path) if suffix == ONNX_SUFFIX else load_checkpoint(path)
    except DamagedCheckpointError as error:
        if suffix in (None, CHECKPOINT_SUFFIX):
            raise
        hint = f"PyTorch's own files are not read, and an ONNX file's name ends in {ONNX_SUFFIX}"
        raise DamagedCheckpointError(f"{error} ({hint})") from None


def make_evaluator(net: Any, device: str = CPU) -> Evaluator:
    """A snapshot of a module, a `Checkpoint` or an ONNX model, or a wrapper for a NumPy function.

    With `None`, the heuristic's scores stand in for a network. Threads may share the result.
    Only a network that PyTorch evaluates goes on `device`.
    """
    device = checked_device(device)
    if net is None:
        return _without_network()
    if isinstance(net, Evaluator):
        return net
    if isinstance(net, OnnxModel):
        return FamilyEvaluator(net, net.family)
    if isinstance(net, Checkpoint):
        built_in = BUILT_IN.get(net.architecture["name"])
        compiled = built_in.family.compile(net.weights) if built_in else None
        return compiled or make_evaluator(net.network(), device)
    if is_torch_module(net):
        from agents.nets.inference import evaluator_on

        (family := family_of(net)).check(net)
        # Not all modules' state is arrays.
        compiled = family.compile(weights_of(net)) if _compiles(family) else None
        return compiled or evaluator_on(device, net)
    if callable(net):
        return WindowEvaluator(net)
    raise TypeError(f"net must be a network, a checkpoint or a function, not {quote(net)}")


def checked_device(device: Any) -> str:
    """Its name, if this machine has it. The CPU needs no torch, and `auto` is left open."""
    if device in (CPU, AUTO):
        return device if device == CPU or find_spec("torch") else CPU
    with checks.extra("train", f"the device {quote(device)}"):
        from agents.nets.devices import resolve_device
    return str(resolve_device(device))


def can_use_gpu(net: Any) -> bool:
    """Whether PyTorch evaluates it. Line networks and ONNX models run on the CPU alone."""
    if isinstance(net, Checkpoint):
        built_in = BUILT_IN.get(net.architecture["name"])
        return not (built_in and _compiles(built_in.family))
    return is_torch_module(net) and not _compiles(family_of(net))


def _compiles(family: Family) -> bool:
    return type(family).compile is not Family.compile


def portable(net: Any) -> Any:
    """A snapshot of `net` from which another process can make the same evaluator.

    That is a checkpoint for a built-in network. The user's own stays a module, since the other
    process may not know its name.
    """
    if isinstance(net, Checkpoint):
        if net.architecture["name"] not in BUILT_IN:
            return net.network()
        return replace(net, extra={}, path=None)  # without a trainer's state
    if not is_torch_module(net):
        return net
    return Checkpoint.from_network(net) if _is_built_in(net) else copy.deepcopy(net).cpu()


def _is_built_in(net: Any) -> bool:
    """Whether its name, sizes and weights say all that it computes."""
    architecture = getattr(net, "architecture", None)
    if not isinstance(architecture, dict) or architecture.get("name") not in BUILT_IN:
        return False
    usual, layers = outline_of(architecture), list(net.modules())
    is_altered = any(each._forward_hooks or each._forward_pre_hooks for each in layers)
    is_altered |= any("forward" in vars(each) or "family" in vars(each) for each in layers)
    is_altered |= net.state_dict().keys() != usual.state_dict().keys()
    return type(net) is type(usual) and repr(net) == repr(usual) and not is_altered


@cache
def _without_network() -> Evaluator:
    return LineEvaluator(heuristic_model())
