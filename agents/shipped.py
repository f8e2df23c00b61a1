"""The models that ship in the package. docs/models.md is their card."""

import os
from pathlib import Path

from agents.checkpoints import Checkpoint, load_checkpoint
from hexenv import checks

_FOLDER = Path(__file__).with_name("models")
SHIPPED = {name: _FOLDER / f"{name}.safetensors" for name in ("champion", "hexnet")}
CHAMPION = SHIPPED["champion"]


def path_of(model: str | os.PathLike[str]) -> Path:
    """A shipped model's file by its name, or else the path itself."""
    return checks.path("a model", SHIPPED.get(model, model) if isinstance(model, str) else model)


def load_model(model: str | os.PathLike[str]) -> Checkpoint:
    """A shipped model by its name, a checkpoint, or a run folder's newest."""
    return load_checkpoint(path_of(model))
