"""From a model's name or path to a `net` that can play. Nothing here unpickles or imports."""

import os
from pathlib import Path

from agents.checkpoints import Checkpoint, DamagedCheckpointError, StrPath, load_checkpoint
from agents.onnx.model import ONNX_SUFFIX, OnnxModel
from hexenv import checks
from hexenv.checks import quote

_FOLDER = Path(__file__).with_name("models")
SHIPPED = {name: _FOLDER / f"{name}.safetensors" for name in ("champion", "hexnet")}
CHAMPION = SHIPPED["champion"]


def path_of(model: str | os.PathLike[str]) -> Path:
    """A shipped model's file by its name, or else the path itself."""
    return checks.path("a model", SHIPPED.get(model, model) if isinstance(model, str) else model)


def load_model(model: str | os.PathLike[str]) -> Checkpoint:
    """A shipped model by its name, a checkpoint, or a run folder's newest."""
    return load_checkpoint(path_of(model))


CHECKPOINT_SUFFIX = ".safetensors"
MODEL_SUFFIXES = (CHECKPOINT_SUFFIX, ONNX_SUFFIX)
SB3_SUFFIX = ".zip"  # Only a spec opens one.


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
