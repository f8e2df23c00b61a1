"""From a model's name or path to a `net` that can play. Nothing here unpickles or imports."""

from pathlib import Path

from agents.checkpoints import Checkpoint, StrPath
from agents.onnx.model import SUFFIX, OnnxModel
from agents.shipped import load_model


def load_net(model: StrPath) -> Checkpoint | OnnxModel:
    """An `.onnx` file, a shipped model by its name, a checkpoint, or a run folder's newest."""
    suffix = "" if Path(model).is_dir() else Path(model).suffix.lower()
    if suffix == ".zip":
        raise ValueError(
            f"{model} is refused here, since a .zip unpickles code: "
            "use a checkpoint or an .onnx file"
        )
    return OnnxModel.load(model) if suffix == SUFFIX else load_model(model)
