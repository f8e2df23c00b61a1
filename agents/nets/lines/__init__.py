"""The family of `hex-line`, which reads lines over the whole board, and plays in compiled code.

encoder          positions as the codes of their lines
network          the PyTorch module, for training
sparse           its sums of rows by index, and their gradients
sparse_kernels   the same for a CPU
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agents.hexline.model import POOLED, bake
from agents.hexline.vectors import CHANNELS
from agents.mcts.evaluators import Encoding, LineEvaluator
from agents.nets.family import THREAT_COUNTS, Family, Shapes
from agents.nets.lines.encoder import encode_lines
from hexenv import GameBatch, checks
from hexenv.engine.patterns import LINE_LENGTH


class PatternFamily(Family):
    """What both generations share: a pattern MLP, and compiled code that plays their weights."""

    name: str
    is_symmetric = True

    def check(self, net: Any) -> None:
        if departure := net.departure():
            raise TypeError(
                f"{type(net).__name__} cannot play, since {departure}: "
                f"the compiled search evaluates {self.name}'s own layers and nothing else"
            )

    def check_exportable(self) -> None:
        raise ValueError(
            f"{self.name} has no ONNX form: its checkpoint plays without torch as it is"
        )


def shapes_with_patterns(sizes: Mapping[str, Any], layers: Shapes, squares: list[str]) -> Shapes:
    """The pattern MLP, `layers` with their biases, and square layers with none."""
    hidden = checks.integer("hidden", sizes.get("hidden"), 1)
    layers = {"pattern1": (hidden, 2 * LINE_LENGTH), "pattern2": (hidden, hidden)} | layers
    biases = {f"{layer}.bias": shape[:1] for layer, shape in layers.items()}
    layers |= {"pattern3": (CHANNELS, hidden)} | dict.fromkeys(squares, (CHANNELS, CHANNELS))
    return {f"{layer}.weight": shape for layer, shape in layers.items()} | biases


class LineFamily(PatternFamily):
    name = "hex-line"

    def encode(self, games: GameBatch) -> Encoding:
        return encode_lines(games)

    def weight_shapes(self, sizes: Mapping[str, Any]) -> Shapes:
        """The compiled search reads these weights without bounds checks."""
        head = checks.integer("head", sizes.get("head"), 1)
        layers: Shapes = {
            "trunk": (head, POOLED),
            "value": (1, head),
            "threats": (THREAT_COUNTS, head),
            "policy": (CHANNELS, head),
        }
        return shapes_with_patterns(sizes, layers, ["cell", "line", "message"])

    def compile(self, weights: Mapping[str, np.ndarray]) -> LineEvaluator:
        return LineEvaluator(bake(weights))
