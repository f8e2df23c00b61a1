"""AlphaZero training. `trainer` sets a run up, and `loop` is what it then does.

Names are imported on first use, so that the options and `ReplayBuffer` work without torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agents.train.config import TrainConfig
    from agents.train.errors import TrainingError
    from agents.train.observers import Observer
    from agents.train.progress import ProgressObserver
    from agents.train.replay import ReplayBuffer
    from agents.train.trainer import OrcaTrainer, TrainResult

__all__ = [
    "Observer",
    "OrcaTrainer",
    "ProgressObserver",
    "ReplayBuffer",
    "TrainConfig",
    "TrainResult",
    "TrainingError",
]

_MODULES = {
    "Observer": "observers",
    "OrcaTrainer": "trainer",
    "ProgressObserver": "progress",
    "ReplayBuffer": "replay",
    "TrainConfig": "config",
    "TrainResult": "trainer",
    "TrainingError": "errors",
}
_EXTRA = {"torch", "tensorboard"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    except ModuleNotFoundError as error:
        if (package := str(error.name).partition(".")[0]) not in _EXTRA:
            raise
        message = f"training needs {package}: pip install 'hexenv[train]'"
        raise ModuleNotFoundError(message, name=package) from None
