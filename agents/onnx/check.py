"""What an ONNX model must do on real positions."""

from typing import Any

import numpy as np

from agents.checkpoints import ENCODING_VERSION, StrPath
from agents.onnx.model import OnnxModel
from hexenv import GameBatch, HexGame
from hexenv.policies.baselines import Heuristic

POSITIONS = 32
TOLERANCE = 1e-4  # absolute, and as much again relative to the number

_EPSILON = 0.3


def check_model(path: StrPath) -> dict[str, Any]:
    """Hold a file against the contract. A `ValueError` names the first thing that breaks it.

    Gives its `encoding` and `params`, and on how many `positions` it was run.
    """
    model = OnnxModel.load(path)
    check_answers(model)
    return {"encoding": ENCODING_VERSION, "params": model.params, "positions": POSITIONS}


def check_answers(model: OnnxModel) -> None:
    games = sample_positions(model.family.window, model.board_radius)
    logits, values = model.answer(games)
    if not (np.isfinite(values).all() and (logits < np.inf).all()):
        raise model.refusal("its output is not finite")
    if (farthest := values[np.abs(values).argmax()]) ** 2 > 1 + TOLERANCE:
        raise model.refusal(f"its value must be from -1 to 1, not {farthest:.4g}")
    alone = zip(*(model.answer(games.take([game])) for game in range(len(games))), strict=True)
    own_logits, own_values = map(np.concatenate, alone)
    if not (agree(logits, own_logits) and agree(values, own_values)):
        raise model.refusal(
            "its answer depends on the rest of the batch, or on chance: export it in inference mode"
        )


def agree(one: np.ndarray, other: np.ndarray) -> bool:
    return np.allclose(one, other, rtol=TOLERANCE, atol=TOLERANCE)


def sample_positions(window: int, board_radius: int | None = None) -> GameBatch:
    """From the heuristic's play, and always the same."""
    game, player, games = HexGame(board_radius=board_radius), Heuristic(_EPSILON, 0), []
    for _ in range(POSITIONS):
        game = HexGame(board_radius=board_radius) if game.is_over else game
        games.append(game.clone())
        game.place(*player.best_move(game))
    return GameBatch(games, window)
