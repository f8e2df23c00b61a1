"""Everything that plays and learns hex Connect-6."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agents.arena import Arena, ArenaResult, rate, round_robin
from agents.bot import Bot
from agents.ensemble import Ensemble
from agents.mcts import Evaluator
from agents.nets import create_network, register_network
from agents.orca import Orca
from agents.zoo import Zoo

if TYPE_CHECKING:
    from agents.train import OrcaTrainer, ReplayBuffer

__all__ = [
    "Arena",
    "ArenaResult",
    "Bot",
    "Ensemble",
    "Evaluator",
    "Orca",
    "OrcaTrainer",
    "ReplayBuffer",
    "Zoo",
    "create_network",
    "rate",
    "register_network",
    "round_robin",
]


def __getattr__(name: str) -> Any:
    """Training is imported when it is first asked for."""
    if name not in __all__:
        raise AttributeError(f"module 'agents' has no attribute {name!r}")
    return getattr(import_module("agents.train"), name)
