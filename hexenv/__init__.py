"""Hex Connect-6 on an infinite board. Importing this registers `HexConnect6-v0`."""

import gymnasium
import pettingzoo

from hexenv import compiled
from hexenv.batch import GameBatch
from hexenv.envs.aec import HexAECEnv as aec_env
from hexenv.game import HexGame, IllegalMoveError, evaluate_moves, find_winning_moves
from hexenv.imports import bring_in
from hexenv.policies import Policy, make_policy
from hexenv.records import Record, load_games, save_games
from hexenv.view import View, observe

__all__ = [
    "GameBatch",
    "HexGame",
    "IllegalMoveError",
    "Policy",
    "Record",
    "View",
    "aec_env",
    "bring_in",
    "compiled",
    "evaluate_moves",
    "find_winning_moves",
    "load_games",
    "make_policy",
    "observe",
    "save_games",
]

gymnasium.register(
    "HexConnect6-v0",
    entry_point="hexenv.envs.gym_env:HexEnv",
    vector_entry_point="hexenv.envs.vector_env:HexVectorEnv",
    # Gymnasium's two wrappers would take a fifth of a step. The env refuses a step out of order.
    order_enforce=False,
    disable_env_checker=True,
)
if hasattr(pettingzoo, "register"):  # Older versions have no registry.
    pettingzoo.register("aec", "HexConnect6-v0", entry_point="hexenv:aec_env")
