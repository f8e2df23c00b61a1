"""SOAP: Adam, on each weight matrix turned to the principal axes of its recent gradients.

From Vyas et al., "SOAP: Improving and Stabilizing Shampoo using Adam" (2024). All of its state is
tensors, so that a checkpoint holds it without pickling.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MEAN_DECAY, SQUARE_DECAY = 0.9, 0.99
STEPS_PER_TURN = 20  # The axes are found anew this often, and at every step of the warm-up.
WARM_UP_STEPS = 20
LONGEST_SIDE = 1_024  # A longer side of a matrix is left unturned.

_EPSILON = 1e-8

State = dict[str, Tensor]


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], lr: float, weight_decay: float) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in group["params"]:
                if weights.grad is not None:
                    gradient = weights.grad.reshape(len(weights) if weights.ndim else 1, -1)
                    change = _direction(self.state[weights], gradient).view(weights.shape)
                    weights.mul_(1 - group["lr"] * group["weight_decay"])
                    weights.sub_(change, alpha=group["lr"])


def _direction(state: State, gradient: Tensor) -> Tensor:
    """Take in a gradient. Its mean is kept as it comes, and its mean square on the axes."""
    if not state:
        state.update(_new_state(gradient))
    step = int(state["step"].add_(1))
    for side in _sides(state):
        rows = gradient.movedim(side, 0)
        state[f"spread{side}"].lerp_(rows @ rows.T, 1 - SQUARE_DECAY)
        if step <= WARM_UP_STEPS or step % STEPS_PER_TURN == 0:
            _find_axes(state, side)
    state["mean"].lerp_(gradient, 1 - MEAN_DECAY)
    state["square"].lerp_(_turned(state, gradient).square(), 1 - SQUARE_DECAY)
    size = (state["square"] / (1 - SQUARE_DECAY**step)).sqrt_().add_(_EPSILON)
    direction = _turned(state, _turned(state, state["mean"]) / size, back=True)
    return direction * (min(1, step / WARM_UP_STEPS) / (1 - MEAN_DECAY**step))


def _new_state(gradient: Tensor) -> State:
    state = {name: gradient.new_zeros(gradient.shape) for name in ("mean", "square")}
    for side, length in enumerate(gradient.shape):
        if 1 < length <= LONGEST_SIDE:
            state[f"spread{side}"] = gradient.new_zeros(length, length)
            state[f"axes{side}"] = torch.eye(length).to(gradient)
    return state | {"step": torch.zeros((), dtype=torch.int64)}


def _sides(state: State) -> list[int]:
    return [side for side in (0, 1) if f"axes{side}" in state]


def _find_axes(state: State, side: int) -> None:
    """On the CPU, since MPS has neither `eigh` nor float64."""
    old, spread = state[f"axes{side}"], state[f"spread{side}"].cpu().double()
    try:
        axes = torch.linalg.eigh(spread).eigenvectors.T.to(old)
    except torch.linalg.LinAlgError:  # It did not converge. The old axes serve until the next turn.
        return
    state["square"] = _along(side, (axes @ old.T).square(), state["square"]).contiguous()
    state[f"axes{side}"] = axes.contiguous()


def _turned(state: State, matrix: Tensor, back: bool = False) -> Tensor:
    for side in _sides(state):
        axes = state[f"axes{side}"]
        matrix = _along(side, axes.T if back else axes, matrix)
    return matrix


def _along(side: int, change: Tensor, matrix: Tensor) -> Tensor:
    return matrix @ change.T if side else change @ matrix
