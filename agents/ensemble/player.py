"""An ensemble's search, which may spend more on the stones where its members disagree."""

from dataclasses import replace
from typing import Any

from agents.ensemble.ensemble import Ensemble
from agents.mcts import Searcher
from agents.mcts.player import TreePlayer
from hexenv import HexGame


class EnsemblePlayer(TreePlayer):
    """`agents.Bot` explains the arguments."""

    _deeper: Searcher | None = None  # Its trees are its own: their leaves were solved further.

    def __init__(self, ensemble: Ensemble, seed: int | None, **settings: Any) -> None:
        if settings["time"] is not None and ensemble._has_boost:
            raise ValueError("a timed bot keeps its time, so its ensemble can have no boost")
        if settings["solver_nodes"] == 0 and ensemble._solver_boost > 1:
            raise ValueError("solver_boost needs the solver, which solver_nodes=0 turns off")
        super().__init__(ensemble._evaluator, seed=seed, **settings)
        self._ensemble = ensemble
        if ensemble._has_boost:
            self._bulk = None  # It gives every game the same budget.
        if (boost := ensemble._solver_boost) > 1:
            usual = self._searcher.settings
            leaf, root = usual.solver_nodes * boost, usual.root_solver_nodes * boost
            deeper = replace(usual, solver_nodes=leaf, root_solver_nodes=root)
            self._deeper = Searcher(self.evaluator, deeper, seed)

    @property
    def _searchers(self) -> list[Searcher]:
        return [self._searcher, self._deeper] if self._deeper else [self._searcher]

    def _effort_for(self, game: HexGame) -> tuple[Searcher, int | None]:
        if self._seconds or not (self._ensemble._has_boost and self._ensemble._disagrees(game)):
            return super()._effort_for(game)
        return self._deeper or self._searcher, self.sims * self._ensemble._sims_boost
