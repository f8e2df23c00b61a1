"""Everything that plays and learns hex Connect-6."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from agents.arena import Arena, ArenaResult, round_robin
from agents.bot import Bot
from agents.ensemble import Ensemble
from agents.orca import Orca
from agents.zoo import Zoo

if TYPE_CHECKING:
    from agents.nets import create_network, register_network
    from agents.train import OrcaTrainer, ReplayBuffer

__all__ = [
    "Arena",
    "ArenaResult",
    "Bot",
    "Ensemble",
    "Orca",
    "OrcaTrainer",
    "ReplayBuffer",
    "Zoo",
    "create_network",
    "register_network",
    "round_robin",
]

# These need torch, so they are imported when first asked for.
_MODULES = {
    "OrcaTrainer": "agents.train",
    "ReplayBuffer": "agents.train",
    "create_network": "agents.nets",
    "register_network": "agents.nets",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'agents' has no attribute {name!r}")
    return getattr(import_module(_MODULES[name]), name)
