"""Hex Connect-6 as environments. Importing this registers `HexConnect6-v0` and its variants."""

from typing import Any

import gymnasium
import pettingzoo

from hexenv import compiled, draw
from hexenv.batch import GameBatch
from hexenv.datasets import to_arrays
from hexenv.envs.aec import HexAECEnv as aec_env
from hexenv.envs.aec import env
from hexenv.evaluation import evaluate
from hexenv.game import HexGame, IllegalMoveError, evaluate_moves, find_winning_moves
from hexenv.imports import bring_in
from hexenv.policies import Policy, make_policy
from hexenv.policies.observation import ObservationPolicy
from hexenv.puzzles import load_puzzles
from hexenv.records import GameNode, Mark, Record, load_games, save_games
from hexenv.view import View, observe

__all__ = [
    "GameBatch",
    "GameNode",
    "HexGame",
    "IllegalMoveError",
    "Mark",
    "ObservationPolicy",
    "Policy",
    "Record",
    "View",
    "aec_env",
    "bring_in",
    "compiled",
    "draw",
    "env",
    "evaluate",
    "evaluate_moves",
    "find_winning_moves",
    "load_games",
    "load_puzzles",
    "make_policy",
    "observe",
    "save_games",
    "to_arrays",
]

# A weaker opponent than `heuristic` leaves most games on these boards decided, not drawn.
_SMALL = {"board_radius": 5, "opponent": "heuristic:epsilon=0.5"}
_BOUNDED = {"board_radius": 9, "opponent": "heuristic:epsilon=0.3"}
_GAMES: dict[str, dict[str, Any]] = {
    "HexConnect6-v0": {},
    "HexConnect6-Small-v0": _SMALL,
    "HexConnect6-Bounded-v0": _BOUNDED,
}


def _register(id_: str, single: str, vector: str, options: dict[str, Any]) -> None:
    # Gymnasium's two wrappers would take a fifth of a step. The env refuses a step out of order.
    bare: dict[str, Any] = {"order_enforce": False, "disable_env_checker": True}
    gymnasium.register(id_, single, vector_entry_point=vector, kwargs=options, **bare)


for _id, _options in _GAMES.items():
    _register(_id, "hexenv.envs.gym_env:HexEnv", "hexenv.envs.vector_env:HexVectorEnv", _options)
    if hasattr(pettingzoo, "register"):  # Older versions have no registry.
        _rules = {name: value for name, value in _options.items() if name != "opponent"}
        pettingzoo.register("aec", _id, entry_point="hexenv:aec_env", kwargs=_rules)
_register(
    "HexConnect6-Puzzle-v0",
    "hexenv.envs.puzzle_env:HexPuzzleEnv",
    "hexenv.envs.puzzle_env:HexPuzzleVectorEnv",
    {},
)
