"""The family of `hex-line-2`, whose layers are local, so that play updates them stone by stone.

encoder         positions as their cells and segments
network         the PyTorch module, for training
local           its local layers: in PyTorch for any device, and by kernels on a CPU
local_kernels   those kernels
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from agents.hexline.vectors import CHANNELS
from agents.hexline2.model import COLONY, HEAD, POOLS, bake
from agents.mcts.evaluators import Encoding, LineEvaluator
from agents.nets.family import Shapes, TrainingBatch
from agents.nets.lines import PatternFamily, shapes_with_patterns
from agents.nets.lines2.encoder import encode_segments, is_threatened
from hexenv import GameBatch

if TYPE_CHECKING:
    from torch import Tensor

DANGER_WEIGHT = 0.3


class LineFamily2(PatternFamily):
    name = "hex-line-2"

    def encode(self, games: GameBatch) -> Encoding:
        return encode_segments(games)

    def extra_losses(self, outputs: tuple[Any, ...], batch: TrainingBatch) -> "dict[str, Tensor]":
        """Whether the opponent threatens a forced win: an exact label for the shapes that count."""
        from torch.nn.functional import binary_cross_entropy_with_logits

        logits = outputs[3].float()
        labels = logits.new_tensor(is_threatened(batch.games))
        return {"danger": DANGER_WEIGHT * binary_cross_entropy_with_logits(logits, labels)}

    def weight_shapes(self, sizes: Mapping[str, Any]) -> Shapes:
        layers: Shapes = {
            "trunk": (HEAD, POOLS * CHANNELS + 1),
            "policy": (COLONY + 1, HEAD),
            "hidden": (CHANNELS, HEAD),
            "value": (2, CHANNELS),
        }
        return shapes_with_patterns(sizes, layers, ["cell", "neighbours", "segment", "message"])

    def compile(self, weights: Mapping[str, np.ndarray]) -> LineEvaluator:
        return LineEvaluator(bake(weights))
