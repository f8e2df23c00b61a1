"""An ensemble's members: one evaluator for the search, and what each makes of a position."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from agents.mcts.evaluators import (
    LineEvaluator,
    LineMemory,
    WindowEnsemble,
    WindowEvaluator,
    make_evaluator,
    softmax,
)
from agents.mcts.members import ask_member, stacked
from agents.mcts.tree import MOST_MOVES
from hexenv import HexGame, observe
from hexenv.checks import Cell
from hexenv.engine.cells import unpack


class Opinions(NamedTuple):
    """`K` legal cells, each member's probabilities for them `(M, K)`, and its value `(M,)`."""

    cells: list[Cell]
    policies: np.ndarray
    values: np.ndarray


class LineMembers:
    def __init__(self, evaluator: LineEvaluator) -> None:
        self.evaluator, self._memory = evaluator, LineMemory()

    def opinions(self, game: HexGame) -> Opinions:
        """Threads may share the memory, since the kernel holds the GIL."""
        field, layers, models = self._memory.network(game._board, self.evaluator.model)
        cells = np.empty(MOST_MOVES, np.int64)  # the same for every member
        logits, values = np.empty((len(models), MOST_MOVES), np.float32), np.empty(len(models))
        for member, model in enumerate(models):
            network = field, layers[member], model
            values[member], count = ask_member(*network, game._board, cells, logits[member])
        if count == 0:  # It scores the cells near stones, and the board is empty.
            return Opinions([(0, 0)], np.ones((len(models), 1)), values)
        moves = [unpack(cell) for cell in cells[:count].tolist()]
        return Opinions(moves, softmax(logits[:, :count]), values)

    def __reduce__(self) -> tuple[Any, ...]:
        return LineMembers, (self.evaluator,)


class WindowMembers:
    def __init__(self, evaluator: WindowEnsemble) -> None:
        self.evaluator = evaluator

    def opinions(self, game: HexGame) -> Opinions:
        view = observe(game)
        policies, values = self.evaluator.opinions(view.observation[None], view.action_mask[None])
        legal = np.flatnonzero(view.action_mask)
        cells = [view.action_to_cell(action) for action in legal.tolist()]
        return Opinions(cells, policies[:, 0, legal], values[:, 0])


def members_of(nets: Sequence[Any]) -> LineMembers | WindowMembers:
    evaluators = [make_evaluator(net) for net in nets]
    models = [each.model for each in evaluators if isinstance(each, LineEvaluator)]
    windows = tuple(each for each in evaluators if isinstance(each, WindowEvaluator))
    if len(models) == len(nets):
        return LineMembers(LineEvaluator(stacked(models)))
    if len(windows) == len(nets):
        return WindowMembers(WindowEnsemble(windows))
    is_line = [isinstance(each, LineEvaluator) for each in evaluators]
    raise ValueError(
        "an ensemble's members must all be hex-line, or all window networks, since the two are "
        f"searched in different ways: member {is_line.index(True) + 1} is hex-line, "
        f"and member {is_line.index(False) + 1} is not"
    )
