"""Training batches, encoded on demand from the moves of games, and the losses on them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from agents.mcts.evaluators import checked_outputs, playable
from agents.nets.family import THREAT_COUNTS, Family, TrainingBatch, encoded
from agents.train.replay import Positions
from hexenv import GameBatch, checks
from hexenv.checks import quote
from hexenv.engine.cells import Integers
from hexenv.engine.jit import threaded_kernel
from hexenv.engine.patterns import THREAT
from hexenv.engine.state import PLAYERS, Boards, now, open_windows
from hexenv.engine.symmetry import MATRICES
from hexenv.engine.threats import list_gaps, new_gap_list

BUILT_IN_LOSSES = ("policy", "value", "threat")
EVERY = ""

_MASKED = -1e9  # Finite, so that a target of 0 times its logarithm is 0.


def training_batch(family: Family, positions: Positions, symmetries: Integers) -> TrainingBatch:
    """On the CPU: each position after its game is put through a symmetry."""
    moves, targets, continuations = (
        [cells @ MATRICES[k].T if k else cells for cells, k in zip(part, symmetries, strict=True)]
        for part in (positions.moves, positions.cells, positions.continuations)
    )
    games = GameBatch.from_moves(moves, family.window, positions.board_radius)
    threats = np.empty((len(games), THREAT_COUNTS), np.float32)
    _count_threats(games._boards, threats)
    encoding = encoded(family, games)
    legal = playable(games, encoding.cells, encoding.mask)
    policy, starts = np.zeros(legal.shape, np.float32), np.cumsum([0, *map(len, targets)])
    target = np.concatenate(targets), np.concatenate(positions.policies), starts
    _share_out(*target, np.ascontiguousarray(encoding.cells, np.int64), legal, policy)
    arrays = legal, policy, positions.values, threats
    return TrainingBatch(games, continuations, encoding, *map(torch.from_numpy, arrays))


def losses_of(net: nn.Module, family: Family, batch: TrainingBatch) -> dict[str, Tensor]:
    """The three built-in losses, unweighted, and the family's own. Shapes are checked first."""
    inputs = (torch.from_numpy(each).to(batch.legal.device) for each in batch.encoding.inputs)
    outputs, count = checked_outputs(net(*inputs)), len(batch.values)
    logits, values, threats = outputs[0], outputs[1], outputs[2] if outputs[2:] else None
    _check_shape("value", values, (count,), (count, 1))
    if threats is not None:
        _check_shape("threats", threats, (count, THREAT_COUNTS))
    losses = {
        "policy": _policy_loss(logits, batch),
        "value": _value_loss(values.reshape(count), batch.values),
        "threat": _threat_loss(threats, batch.threats),
    }
    checks.has_keys("what extra_losses returns", extra := family.extra_losses(outputs, batch))
    for name, loss in extra.items():
        if name in losses or not (isinstance(loss, Tensor) and loss.ndim == 0):
            raise ValueError(
                f"the extra loss {quote(name)} must be a scalar tensor, "
                f"with a name other than {', '.join(BUILT_IN_LOSSES)}"
            )
        losses[name] = loss
    return losses


def positions_behind(batch: TrainingBatch) -> dict[str, float]:
    """Those that each loss is a mean over. For a loss that is not named, they are `EVERY`."""
    policy, value = batch.policy.sum().item(), (~batch.values.isnan()).sum().item()
    return {"policy": round(policy), "value": value, EVERY: len(batch.values)}


def moved(batch: TrainingBatch, device: torch.device) -> TrainingBatch:
    return TrainingBatch._make(
        part.to(device) if isinstance(part, Tensor) else part for part in batch
    )


def _check_shape(name: str, output: Any, *allowed: tuple[int, ...]) -> None:
    """A loss would broadcast any other."""
    shape = tuple(output.shape) if isinstance(output, Tensor) else quote(output)
    if shape not in allowed:
        raise ValueError(
            f"for {allowed[0][0]} positions, the network's {name} must have shape "
            f"{' or '.join(map(str, allowed))}, not {shape}"
        )


def _policy_loss(logits: Tensor, batch: TrainingBatch) -> Tensor:
    """The mean cross-entropy over the positions that have a target."""
    if not batch.encoding.is_padded(logits):
        places = torch.from_numpy(np.flatnonzero(batch.encoding.mask)).to(logits.device)
        logits = logits.new_zeros(batch.legal.numel()).index_copy(0, places, logits)
    logits = logits.float().view_as(batch.legal).clamp(min=_MASKED)
    log_policy = logits.masked_fill(~batch.legal, _MASKED).log_softmax(1)
    return -(batch.policy * log_policy).sum() / batch.policy.sum().clamp(min=1)


def _value_loss(values: Tensor, target: Tensor) -> Tensor:
    """The mean squared error over the positions whose outcome is known."""
    is_known = ~target.isnan()
    errors = (values.float() - target.nan_to_num()) * is_known
    return errors.square().sum() / is_known.sum().clamp(min=1)


def _threat_loss(threats: Tensor | None, target: Tensor) -> Tensor:
    if threats is None:
        return target.new_zeros(())
    return nn.functional.smooth_l1_loss(threats.float(), target)


@threaded_kernel
def _count_threats(boards: Boards, counts: np.ndarray) -> None:
    for game in range(len(boards)):
        for side in range(PLAYERS):
            player = now(boards[game]).mover ^ side
            fives = list_gaps(boards[game], player, 1, new_gap_list()) // 2
            counts[game, 2 * side] = open_windows(now(boards[game]), player, THREAT) - fives
            counts[game, 2 * side + 1] = fives


@threaded_kernel
def _share_out(
    targets: Integers,
    weights: np.ndarray,
    starts: Integers,
    cells: Integers,
    legal: np.ndarray,
    policy: np.ndarray,
) -> None:
    """Give each legal cell its target's weight, as a share of all the targets that are found."""
    for game in range(len(policy)):
        whole = 0.0
        for target in range(starts[game], starts[game + 1]):
            q, r = targets[target, 0], targets[target, 1]
            for at in range(policy.shape[1]):
                if (cells[game, at, 0] == q) & (cells[game, at, 1] == r) & legal[game, at]:
                    policy[game, at] += weights[target]
                    whole += weights[target]
                    break
        for at in range(policy.shape[1] if whole else 0):
            policy[game, at] /= whole
