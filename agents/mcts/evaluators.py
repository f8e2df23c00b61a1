"""What stands between a network and the search's kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from agents.checkpoints import Checkpoint
from agents.hexline.evaluate import Layers, new_layers
from agents.hexline.field import Field, new_field
from agents.hexline.model import Model, bake, heuristic_model
from agents.mcts.members import LEAST_SHARE
from hexenv.checks import quote
from hexenv.engine.jit.memory import aligned_zeros
from hexenv.engine.state import Board, capacity_of

LINE_NETWORK = "hex-line"


@dataclass(frozen=True, eq=False)
class LineEvaluator:
    """`hex-line`, which runs inside the kernel: one model, or a stack of them."""

    model: Model


class LineMemory:
    """What one thread needs to evaluate one model. No result depends on what it holds."""

    _room = 0  # in stones

    def network(self, board: Board, model: Model) -> tuple[Field, Layers, Model]:
        """The kernels' arguments."""
        if self._room <= (capacity := capacity_of(board)):
            self._room = 2 * capacity
            self._arrays = new_field(self._room), _layers_for(model, self._room)
        return *self._arrays, model


@dataclass(frozen=True, eq=False)
class WindowEvaluator:
    """Any function from observations `(B, 7, 19, 19)` to logits `(B, 361)` and values `(B,)`."""

    function: Callable[[np.ndarray], Any]

    def __call__(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The function's answer, checked, since kernels would take a wrong one on trust."""
        answer = self.function(observations)
        if not isinstance(answer, tuple | list) or len(answer) < 2:
            raise TypeError(f"a network must return (logits, value), not {quote(answer)}")
        logits, values = (np.array(part, np.float32, order="C") for part in answer[:2])
        if logits.shape != masks.shape or values.size != len(masks):
            raise ValueError(
                f"a network must return logits of shape {masks.shape} and {len(masks)} values, "
                f"not shapes {logits.shape} and {values.shape}"
            )
        np.maximum(logits, np.finfo(np.float32).min / 2, out=logits)  # -inf may rule a move out
        if not (np.isfinite(logits[masks != 0]).all() and np.isfinite(values).all()):
            raise ValueError("the network's output is not finite")
        return logits, values.ravel().clip(-1, 1)


@dataclass(frozen=True, eq=False)
class WindowEnsemble:
    """The mean of several window networks' values, and of their policies over the legal cells."""

    members: tuple[WindowEvaluator, ...]

    def __call__(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        policies, values = self.opinions(observations, masks)
        return np.log(policies.mean(axis=0) + LEAST_SHARE), values.mean(axis=0)

    def opinions(
        self, observations: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each member's probabilities `(M, B, 361)` and values `(M, B)`."""
        answers = [member(observations.copy(), masks) for member in self.members]
        logits, values = map(np.stack, zip(*answers, strict=True))
        return softmax(np.where(masks != 0, logits, -np.inf)), values


BatchEvaluator = WindowEvaluator | WindowEnsemble
Evaluator = LineEvaluator | BatchEvaluator


def make_evaluator(net: Any, device: str = "cpu") -> Evaluator:
    """A snapshot of a torch network or a `Checkpoint`, or a wrapper for a NumPy function.

    With `None`, the heuristic's scores stand in for a network. Threads may share the result.
    """
    if net is None:
        return _without_network()
    if isinstance(net, Evaluator):
        return net
    if isinstance(net, Checkpoint):
        if net.architecture["name"] == LINE_NETWORK:
            return LineEvaluator(bake(net.weights))
        net = net.network()
    if is_torch_module(net):
        return _from_torch(net, device)
    if callable(net):
        return WindowEvaluator(net)
    raise TypeError(f"net must be a network, a checkpoint or a function, not {quote(net)}")


def is_torch_module(net: Any) -> bool:
    return hasattr(net, "state_dict") and hasattr(net, "forward")


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities along the last axis."""
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


def _layers_for(model: Model, stones: int) -> Layers:
    """Those of one model, or a row of them for each model of a stack."""
    layers = new_layers(stones)
    return aligned_zeros((*model.shape[:-2], len(layers)), layers.dtype)


def _from_torch(net: Any, device: str) -> Evaluator:
    from agents.nets import HexLine
    from agents.nets.inference import as_callable

    if isinstance(net, HexLine):
        net.check_playable()
        weights = {
            name: each.detach().float().cpu().numpy() for name, each in net.state_dict().items()
        }
        return LineEvaluator(bake(weights))
    return WindowEvaluator(as_callable(net, device))


@cache
def _without_network() -> Evaluator:
    return LineEvaluator(heuristic_model())
