"""`Family`: how a kind of network encodes positions, is trained and is stored."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from agents.mcts.evaluators import Encoding, Evaluator, NetworkEvaluator, encode_view
from hexenv import GameBatch
from hexenv.engine.view.placement import DEFAULT_WIDTH
from hexenv.view import checked_window

if TYPE_CHECKING:
    from torch import Tensor, nn

THREAT_COUNTS = 4  # the mover's fours and fives, and then the opponent's

Shapes = dict[str, tuple[int, ...]]


class TrainingBatch(NamedTuple):
    """`B` positions and their targets. Tensors are on the network's device.

    Attributes:
        games: The positions, each under its symmetry.
        continuations: For each, the stones that its game went on with, as an array `(n, 2)`.
        encoding: What the family made of `games`.
        legal: Booleans `(B, K)`, for the encoding's cells.
        policy: `(B, K)`: the policy target. A row adds up to 1, or to 0 if it has none of the
            search's cells.
        values: `(B,)`: the value target, for the mover. NaN where the outcome is unknown.
        threats: `(B, 4)`: counts of the mover's fours and fives, and then the opponent's.
    """

    games: GameBatch
    continuations: list[np.ndarray]
    encoding: Encoding
    legal: "Tensor"
    policy: "Tensor"
    values: "Tensor"
    threats: "Tensor"


class Family(ABC):
    """A kind of network. A module names its own in the attribute `family`.

    The module is called with an encoding's inputs, as tensors. It returns logits, a value `(B,)`
    from -1 to 1, and then, if it likes, threat counts `(B, 4)` or `None`, and anything else.

    Attributes:
        window: The width of the view of the batches that `encode` is given.
        is_symmetric: Whether its networks treat the 12 symmetries alike by construction. Training
            then skips the augmentation.
    """

    window = DEFAULT_WIDTH
    is_symmetric = False

    @abstractmethod
    def encode(self, games: GameBatch) -> Encoding:
        """Games that are still on, as its networks read them.

        The batch is a copy, which it may change. Threads may call at once.
        """

    def extra_losses(self, outputs: tuple[Any, ...], batch: TrainingBatch) -> "dict[str, Tensor]":
        """Scalars that are added to the loss. One named `x` is the metric `x_loss`."""
        return {}

    def check(self, net: "nn.Module") -> None:  # noqa: B027
        """Raise if this family would misread `net`."""

    def check_exportable(self) -> None:  # noqa: B027
        """Raise if its networks have no ONNX form."""

    def weight_shapes(self, sizes: Mapping[str, Any]) -> Shapes | None:
        """What a checkpoint of these sizes must hold, if that can be said without torch."""
        return None

    def compile(self, weights: Mapping[str, np.ndarray]) -> Evaluator | None:
        """An evaluator that plays these weights without the module, if the family has one."""
        return None


class ViewFamily(Family):
    """Networks from observations `(B, 7, window, window)` to a logit for each action.

    It is the family of any module that names none.
    """

    def __init__(self, window: int = DEFAULT_WIDTH) -> None:
        self.window = checked_window(window)

    def extra_planes(self, games: GameBatch) -> np.ndarray | None:
        """`(B, P, window, window)`, which follow the observation's seven planes."""
        return None

    def encode(self, games: GameBatch) -> Encoding:
        encoding = encode_view(games)
        if (extra := self.extra_planes(games)) is None:
            return encoding
        if (shape := np.shape(extra))[:1] + shape[2:] != (len(games), games.window, games.window):
            raise ValueError(
                f"extra_planes must have shape ({len(games)}, P, {games.window}, {games.window}), "
                f"not {shape}"
            )
        planes = np.concatenate([*encoding.inputs, extra], axis=1, dtype=np.float32)
        return encoding._replace(inputs=(planes,))


def reads_view(family: Family) -> bool:
    """Whether its one input is planes, and its cells are the view's."""
    return type(family).encode is ViewFamily.encode


def reads_observations(family: Family) -> bool:
    """Whether its one input is the observation, with no planes of its own."""
    is_plain = getattr(type(family), "extra_planes", None) is ViewFamily.extra_planes
    return is_plain and reads_view(family)


def family_of(net: Any) -> Family:
    family = getattr(net, "family", None)
    if isinstance(family, type) and issubclass(family, Family):
        raise TypeError(f"a network's family must be an instance: write {family.__name__}()")
    return family if isinstance(family, Family) else ViewFamily()


def encoded(family: Family, games: GameBatch) -> Encoding:
    """`family.encode` of a copy, checked, with arrays that torch and kernels can take."""
    encoding = family.encode(games.take(np.arange(len(games))))
    name = f"{type(family).__name__}.encode"
    if not isinstance(encoding, Encoding) or not isinstance(encoding.inputs, tuple | list):
        raise TypeError(f"{name} must return an Encoding, whose inputs are a tuple of arrays")
    cells, mask = np.asarray(encoding.cells), np.asarray(encoding.mask, bool)
    if mask.shape[:-1] != (len(games),) or cells.shape != (*mask.shape, 2):
        raise ValueError(
            f"{name} must give cells ({len(games)}, K, 2) and a mask ({len(games)}, K), "
            f"not {cells.shape} and {mask.shape}"
        )
    return Encoding(tuple(map(_as_input, encoding.inputs)), cells, mask)


def _as_input(array: Any) -> np.ndarray:
    """NumPy makes floats 64 bits wide, and PyTorch's layers take 32."""
    array = np.asarray(array)
    return np.require(array, np.float32 if array.dtype == np.float64 else None, ["C", "W"])


@dataclass(frozen=True, eq=False)
class FamilyEvaluator(NetworkEvaluator):
    """A network of `family`, as a NumPy function."""

    family: Family

    @property
    def window(self) -> int:  # type: ignore[override]
        return self.family.window

    @property
    def _is_trusted(self) -> bool:  # type: ignore[override]
        return reads_view(self.family)

    def encode(self, games: GameBatch) -> Encoding:
        return encoded(self.family, games)
