"""AlphaZero training. `trainer` sets a run up, and `loop` is what it then does.

config      the options, the presets, and options as TOML
state       what a run remembers, and its errors
ranks       the processes of a run on several GPUs
episode     a game with its targets
replay      the replay buffer
losses      training batches, and the losses on them
soap        an optimiser
learner     the network, its optimiser and its moving average
rating      Elo on the ladder, and the blend
schedule    the learning rate, the curriculum and the tuner
history     reads the metrics of a run
metrics     what is measured, and writes it
observers   how other code follows a run
selfplay    where games come from
folder      a run's files
resolve     from what the user gave to a complete config
loop        the iterations
trainer     `OrcaTrainer`
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agents.train.config import TrainConfig
from agents.train.observers import Observer, ProgressObserver
from agents.train.replay import ReplayBuffer
from agents.train.state import TrainingError
from hexenv import checks

if TYPE_CHECKING:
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


def __getattr__(name: str) -> Any:
    """The trainer is imported on first use, so that the rest works without torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with checks.extra("train", "training"):
        return getattr(import_module("agents.train.trainer"), name)
