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


class LineFamily(Family):
    is_symmetric = True

    def encode(self, games: GameBatch) -> Encoding:
        return encode_lines(games)

    def check(self, net: Any) -> None:
        if departure := net.departure():
            raise TypeError(
                f"{type(net).__name__} cannot play, since {departure}: "
                "the compiled search evaluates HexLine's own layers and nothing else"
            )

    def check_exportable(self) -> None:
        raise ValueError("hex-line has no ONNX form: its checkpoint plays without torch as it is")

    def weight_shapes(self, sizes: Mapping[str, Any]) -> Shapes:
        """The compiled search reads these weights without bounds checks."""
        hidden, head = (checks.integer(size, sizes.get(size), 1) for size in ("hidden", "head"))
        layers: Shapes = {
            "pattern1": (hidden, 2 * LINE_LENGTH),
            "pattern2": (hidden, hidden),
            "trunk": (head, POOLED),
            "value": (1, head),
            "threats": (THREAT_COUNTS, head),
            "policy": (CHANNELS, head),
        }
        biases = {f"{layer}.bias": shape[:1] for layer, shape in layers.items()}
        layers["pattern3"] = (CHANNELS, hidden)
        layers |= dict.fromkeys(("cell", "line", "message"), (CHANNELS, CHANNELS))
        return {f"{layer}.weight": shape for layer, shape in layers.items()} | biases

    def compile(self, weights: Mapping[str, np.ndarray]) -> LineEvaluator:
        return LineEvaluator(bake(weights))
