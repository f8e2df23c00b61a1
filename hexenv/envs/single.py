"""What the two one-game environments, Gymnasium's and PettingZoo's, have in common."""

import struct
from typing import Any

import numpy as np

from hexenv import checks
from hexenv.checks import Cell
from hexenv.engine.state import NOBODY
from hexenv.engine.view.planes import Mask, Planes
from hexenv.envs.batch import NEEDS_ANSWER, SOME_WAIT, Batch
from hexenv.envs.episodes import BEGIN, PLAYING, REPORT_FORMAT, RESTART, UNSTARTED
from hexenv.envs.options import checked_mode, display
from hexenv.game import HexGame

# The first fields of an `EPISODE`, from reward to phase. This is far quicker than indexing it.
_read_report = struct.Struct(REPORT_FORMAT).unpack_from
_OPPONENT_INDEX, _PHASE = 5, -1
_NO_REPORT = (UNSTARTED,)  # stands during a step, so that the one after a Ctrl-C is checked


class SingleGame:
    """A `Batch` of one game.

    Attributes:
        _report: After the last reset or step: reward, terminated, truncated, illegal_action,
            seat, opponent_index, current_player and phase.
    """

    def _open(self, batch: Batch, render_mode: str | None) -> None:
        self.render_mode = checked_mode(render_mode)
        self._batch, options = batch, batch.options
        self._actions = options.window**2
        self._raises = options.illegal == "raise"
        self._report: tuple[Any, ...] = _read_report(self._batch.report)
        self._game: HexGame | None = None

    @property
    def game(self) -> HexGame:
        """This episode's game, which follows it step by step. Moves made on it are not kept."""
        if self._game is None:
            self._game = self._batch.game(0)
        else:
            self._batch.update(self._game, 0)
        return self._game

    def action_to_cell(self, action: int) -> Cell:
        """The cell of `game` that `action` plays on now. An infinite one opens at (0, 0)."""
        return self._batch.action_to_cell(0, action)

    def cell_to_action(self, cell: Cell) -> int | None:
        """The action that plays on this cell of `game` now, or `None` outside the view."""
        return self._batch.cell_to_action(0, cell)

    def render(self) -> Any:
        return display(self._batch.game(0), self.render_mode)

    def _restart(self, seed: int | None, reset_options: Any) -> tuple[Planes, Mask]:
        batch = self._batch
        seed, positions = checks.seed(seed), batch.positions_from(reset_options)
        if seed is not None:
            batch.seed(0, seed)
        self._report = _NO_REPORT
        if positions:
            batch.start(np.zeros(1, np.int64), positions)
        arrays = batch.act(BEGIN if positions else RESTART)
        self._game, self._report = None, _read_report(batch.report)
        if self._report[_OPPONENT_INDEX] != NOBODY:
            batch.reset_opponent()
        if batch.outcome & SOME_WAIT or self.render_mode:
            self._follow_up(*arrays)
        return arrays

    def _act(self, action: Any) -> tuple[Planes, Mask]:
        """Take a step, and give the observation and the mask. This is the hot path."""
        batch = self._batch
        if type(action) is not int or not 0 <= action < self._actions:
            action = checks.integer("action", action, 0, self._actions - 1)
        if self._raises or self._report[_PHASE] != PLAYING:
            batch.take_actions(np.array([action], np.int64), restart=False)
        self._report = _NO_REPORT
        arrays = batch.act(action)
        self._report = _read_report(batch.report)
        if batch.outcome & NEEDS_ANSWER or self._game is not None or self.render_mode:
            self._follow_up(*arrays)
        return arrays

    def _follow_up(self, planes: Planes, masks: Mask) -> None:
        """Let an opponent in Python move, and then show the game to whoever watches it."""
        try:
            self._batch.answer(planes, masks)
        finally:
            self._report = _read_report(self._batch.report)
            if self._game is not None:
                self._batch.update(self._game, 0)
        if self.render_mode == "human":
            self.render()
