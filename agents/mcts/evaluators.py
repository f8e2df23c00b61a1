"""`Evaluator`, the one interface between the search and whatever judges its leaves."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from agents.mcts import networks
from agents.mcts.networks import LEAST_SHARE, Accumulator, Layers, Model, Network, evaluate
from agents.mcts.tree import MOST_MOVES
from hexenv import GameBatch, HexGame
from hexenv.checks import Cell, quote
from hexenv.engine.bits import mix
from hexenv.engine.cells import NO_CELL, ORIGIN, Integers, pack, unpack
from hexenv.engine.jit import kernel, threaded_kernel
from hexenv.engine.jit.memory import scratch
from hexenv.engine.state import Board, Boards, capacity_of, stone_count
from hexenv.engine.view.placement import DEFAULT_WIDTH

Floats = npt.NDArray[np.float32]
Answer = tuple[Integers, Floats, Floats]  # cells, logits, values

_LOWEST_LOGIT = np.finfo(np.float32).min / 2
_WIDE_MARGIN = 1e3  # It takes in every move, or the best if they are too many.
_new_cells = scratch(MOST_MOVES, np.int64)


class Evaluator(ABC):
    """Judges the leaves of a search. `Bot` takes one in place of a network.

    Attributes:
        window: The width of the leaves' views.
    """

    window = DEFAULT_WIDTH
    # Ours offer each legal cell once, and leave their batch as it was. Checking would take long.
    _is_trusted = False
    _gathers = False  # whether it joins the leaves of several threads into one batch

    @abstractmethod
    def evaluate(self, leaves: GameBatch) -> tuple[Any, Any, Any]:
        """For `B` games that are still on: cells `(B, K, 2)`, logits `(B, K)` and values `(B,)`.

        Values are for the player to move, from -1 to 1. A cell is left out if it is illegal,
        a repeat, or has the logit `-inf`. The batch is a copy. Threads may call at once.
        """

    def _joined(self) -> AbstractContextManager[None]:
        """A block in which this thread keeps bringing leaves, so that a batch may wait for them."""
        return nullcontext()


def answer_of(evaluator: Evaluator, leaves: GameBatch) -> Answer:
    """The evaluator's answer, checked, since kernels would take a wrong one on trust."""
    count, given = len(leaves), leaves
    if leaves.window != evaluator.window:
        given = GameBatch(leaves, evaluator.window)
    elif not evaluator._is_trusted:
        given = leaves.take(np.arange(count))
    answer = evaluator.evaluate(given)
    if not isinstance(answer, tuple | list) or len(answer) != 3:
        raise TypeError(f"an evaluator must return (cells, logits, values), not {quote(answer)}")
    logits, values = (np.asarray(part, np.float32).copy() for part in answer[1:])
    if np.shape(answer[0]) != (*logits.shape, 2) or logits.shape[:-1] != (count,):
        raise ValueError(
            f"cells and logits must have shapes ({count}, K, 2) and ({count}, K), "
            f"not {np.shape(answer[0])} and {logits.shape}"
        )
    if values.size != count:
        raise ValueError(f"a network must return {count} values, not shape {values.shape}")
    if not evaluator._is_trusted:
        logits[~playable(leaves, answer[0], logits != -np.inf)] = -np.inf
    if not ((logits < np.inf).all() and np.isfinite(values).all()):
        raise ValueError("the network's output is not finite")
    cells = np.require(answer[0], np.int64, ["C", "W"])
    if logits.shape[1] > MOST_MOVES:
        best = np.arange(count)[:, None], np.argsort(-logits)[:, :MOST_MOVES]
        cells, logits = np.ascontiguousarray(cells[best]), np.ascontiguousarray(logits[best])
    return cells, logits, values.ravel().clip(-1, 1)


def playable(games: GameBatch, cells: Any, where: np.ndarray) -> np.ndarray:
    """`games.is_legal(cells, where)`, for each cell only where it first stands."""
    marks = games.is_legal(cells, where)
    table = np.empty(2 << marks.shape[1].bit_length(), np.int64)
    _drop_repeats(np.require(cells, np.int64, ["C", "W"]), marks, table)
    return marks


@threaded_kernel
def _drop_repeats(cells: Integers, marks: np.ndarray, table: Integers) -> None:
    for game in range(len(marks)):
        for slot in range(len(table)):
            table[slot] = NO_CELL
        for index in range(marks.shape[1]):
            if marks[game, index]:
                cell = pack(cells[game, index, 0], cells[game, index, 1])
                slot = mix(cell) & len(table) - 1
                while table[slot] != NO_CELL and table[slot] != cell:
                    slot = slot + 1 & len(table) - 1
                marks[game, index], table[slot] = table[slot] == NO_CELL, cell


# Networks, as NumPy functions


class Encoding(NamedTuple):
    """`B` positions, as a network reads them.

    Attributes:
        inputs: The network's arguments, as NumPy arrays.
        cells: Integers `(B, K, 2)`: the cells that it scores, as `(q, r)` on the board. Illegal
            ones and repeats are ignored.
        mask: Booleans `(B, K)`, false for padding. The network gives logits of this shape, or
            else one for each true entry, in their order.
    """

    inputs: tuple[np.ndarray, ...]
    cells: np.ndarray
    mask: np.ndarray

    def is_padded(self, logits: Any) -> bool:
        """Whether `logits` have the mask's shape. If they have neither shape, an error says so."""
        shape = tuple(logits.shape) if hasattr(logits, "shape") else quote(logits)
        if shape != self.mask.shape and shape != (flat := (np.count_nonzero(self.mask),)):
            raise ValueError(
                f"for {len(self.mask)} positions, the network's logits must have shape "
                f"{self.mask.shape}, or ({flat[0]},) without the masked cells, not {shape}"
            )
        return shape == self.mask.shape

    def offered(self, logits: np.ndarray) -> np.ndarray:
        """The logits that the mask marks, end to end."""
        return logits[self.mask] if self.is_padded(logits) else logits


def checked_outputs(outputs: Any) -> tuple[Any, ...]:
    if not isinstance(outputs, tuple | list) or len(outputs) < 2:
        raise TypeError(f"a network must return (logits, value, ...), not {quote(outputs)}")
    return tuple(outputs)


def encode_view(games: GameBatch, dtype: npt.DTypeLike = np.float32) -> Encoding:
    """The observation, and a logit for each action."""
    if (width := 2 * (radius := games.board_radius.max(initial=0)) + 1) > games.window:
        raise ValueError(
            f"the network's window of {games.window} cells cannot hold a board of radius {radius}: "
            f"use hex-line, or a network with a window of {width}"
        )
    observations, masks = games.observe(dtype)
    return Encoding((observations,), games.view_cells(), masks.view(bool))


@dataclass(frozen=True, eq=False)
class NetworkEvaluator(Evaluator):
    """A function from an encoding's inputs to `(logits, values)`."""

    function: Callable[..., Any]

    @abstractmethod
    def encode(self, games: GameBatch) -> Encoding: ...

    def evaluate(self, leaves: GameBatch) -> tuple[Any, Any, Any]:
        encoding = self.encode(leaves)
        outputs = checked_outputs(self.function(*encoding.inputs))
        given = np.maximum(np.asarray(outputs[0], np.float32), _LOWEST_LOGIT)  # -inf: a last resort
        logits = np.full(encoding.mask.shape, -np.inf, np.float32)
        if encoding.is_padded(given):
            np.copyto(logits, given, where=encoding.mask)
        else:
            logits[encoding.mask] = given
        return encoding.cells, logits, outputs[1]


class WindowEvaluator(NetworkEvaluator):
    """Any function from observations `(B, 7, 19, 19)` to logits `(B, 361)` and values `(B,)`."""

    _is_trusted = True

    def encode(self, games: GameBatch) -> Encoding:
        return encode_view(games)


# The fast path


@dataclass(frozen=True, eq=False)
class LineEvaluator(Evaluator):
    """A line network, which the search runs inside its kernel: one model, or a stack of them."""

    model: Model
    _is_trusted = True

    @cached_property
    def members(self) -> tuple[Evaluator, ...]:
        return tuple(map(LineEvaluator, networks.members_of(self.model)))

    def evaluate(self, leaves: GameBatch) -> tuple[Any, Any, Any]:
        if len(self.members) > 1:
            return MeanEvaluator(self.members).evaluate(leaves)
        cells, values = np.zeros((len(leaves), MOST_MOVES, 2), np.int64), np.empty(len(leaves))
        logits = np.empty((len(leaves), MOST_MOVES), np.float32)
        network = self._memory.network(leaves._boards[0], self.model)
        most = _evaluate_each(*network, leaves._boards, cells, logits, values)
        return cells[:, :most], logits[:, :most], values

    @cached_property
    def _memory(self) -> "LineMemory":
        return LineMemory()  # Threads may share it, since `_evaluate_each` holds the GIL.

    def __getstate__(self) -> dict[str, Any]:
        return {"model": self.model}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self)["model"] = networks.aligned_copy(state["model"])


@kernel
def _evaluate_each(
    accumulator: Accumulator,
    layers: Layers,
    model: Model,
    boards: Boards,
    pairs: Integers,
    logits: Floats,
    values: np.ndarray,
) -> int:
    """Gives the most cells that a game has."""
    cells, most = _new_cells(), 0
    for game in range(len(boards)):
        board = boards[game]
        values[game], _, count = evaluate(
            board, accumulator, layers, model, stone_count(board), _WIDE_MARGIN, cells, logits[game]
        )
        for index in range(count, MOST_MOVES):  # They may hold those of cells that were dropped.
            logits[game, index] = -np.inf
        if count == 0:  # It scores the cells near stones, and the board is empty.
            cells[0], logits[game, 0], count = ORIGIN, 0, 1
        for index in range(count):
            pairs[game, index, 0], pairs[game, index, 1] = unpack(cells[index])
        most = max(most, count)
    return most


class LineMemory:
    """What one thread needs to evaluate one model. No result depends on what it holds."""

    _kept: tuple[Any, ...] = (0,)  # the stones that it has room for, and then the arrays

    def network(self, board: Board, model: Model) -> Network:
        """The kernels' arguments. Those of `hex-line-2` have room for any board."""
        kept, capacity = self._kept, capacity_of(board)
        if kept[0] <= (0 if model.ndim == networks.SECOND else capacity):
            self._kept = kept = 2 * capacity + 1, *networks.new_memory(model, 2 * capacity)
        return kept[1], kept[2], model


# Several as one


@dataclass(frozen=True, eq=False)
class MeanEvaluator(Evaluator):
    """The mean of its members' values, and of their policies over the legal cells."""

    members: tuple[Evaluator, ...]
    _is_trusted = True

    @property
    def window(self) -> int:  # type: ignore[override]
        return self.members[0].window

    def evaluate(self, leaves: GameBatch) -> tuple[Any, Any, Any]:
        cells, policies, values = opinions(self.members, leaves)
        is_offered = (policies >= 0).any(axis=0)
        logits = np.log(policies.clip(0).mean(axis=0) + LEAST_SHARE)
        return cells, np.where(is_offered, logits, -np.inf), values.mean(axis=0)


WindowEnsemble = MeanEvaluator  # Release 1's pickles have it under this name.


def mean_of(members: Sequence[Evaluator]) -> LineEvaluator | MeanEvaluator:
    """One evaluator for them all, which keeps the fast path if each of them has it."""
    models = [each.model for each in members if isinstance(each, LineEvaluator)]
    stack = networks.stacked(models) if len(models) == len(members) else None
    return MeanEvaluator(tuple(members)) if stack is None else LineEvaluator(stack)


def opinions(members: Sequence[Evaluator], games: GameBatch) -> Answer:
    """The cells `(B, K, 2)` that any member scores, probabilities `(M, B, K)`, values `(M, B)`.

    A probability is -1 where that member does not offer the cell.
    """
    cells, given, values = zip(*(answer_of(member, games) for member in members), strict=True)
    if all(np.array_equal(each, cells[0]) for each in cells[1:]):
        union, logits = cells[0], np.stack(given)
    else:
        union, logits = _on_all_cells(cells, given)
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True, initial=_LOWEST_LOGIT))
    policies = weights / weights.sum(axis=-1, keepdims=True).clip(1)
    return union, np.where(logits > -np.inf, policies, -1), np.stack(values)


def first_look(members: Sequence[Evaluator], game: HexGame) -> tuple[dict[Cell, float], Floats]:
    """The members' mean policy for a game that is still on, and each one's value."""
    cells, policies, values = opinions(members, GameBatch([game], members[0].window))
    offered = (policies[:, 0] >= 0).any(axis=0)
    shares = policies[:, 0, offered].clip(0).mean(axis=0).tolist()
    return dict(zip(map(tuple, cells[0, offered].tolist()), shares, strict=True)), values[:, 0]


def _on_all_cells(cells: Sequence[Integers], logits: Sequence[Floats]) -> tuple[Integers, Floats]:
    owners = np.repeat(np.arange(len(logits)), [each.shape[1] for each in logits])
    joined = np.concatenate(logits, axis=1)
    packed = pack(*np.moveaxis(np.concatenate(cells, axis=1), -1, 0))
    union = np.full(packed.shape, ORIGIN)
    spread = np.full((len(logits), *joined.shape), -np.inf, np.float32)
    for game, offered in enumerate(joined > -np.inf):
        distinct, places = np.unique(packed[game, offered], return_inverse=True)
        union[game, : len(distinct)] = distinct
        spread[owners[offered], game, places] = joined[game, offered]
    return np.stack(unpack(union), axis=-1), spread
