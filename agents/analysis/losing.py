"""The losing turn: where a position that could be held became lost.

A loss is proven by a forced win, or by one that the winner's quiet turns in the game lead to
against every defence. The losing turn is then the last with a defence. Without a proof, the
agent's values decide.
"""

from dataclasses import dataclass, replace
from itertools import islice

from agents.analysis.analyst import Analyst
from agents.analysis.judge import Goal, listed_defences, played, whole_defences
from agents.analysis.turns import HOPELESS, Turn, holds, with_better
from hexenv import HexGame, IllegalMoveError
from hexenv.checks import Cell
from hexenv.search.holding import Defences

_MOST_TRIED = 8  # defences, against a win that begins with a quiet turn


@dataclass(frozen=True)
class Loss:
    """How a game was lost.

    Attributes:
        turn: The losing one. None if the loser had a hope to the end, or none from the start.
        is_proven: Whether the winner had a proven win from then on.
    """

    turn: Turn | None = None
    is_proven: bool = False


def find_loss(start: HexGame, turns: list[Turn], winner: int, analyst: Analyst) -> Loss:
    """In the game of `turns`, which begins in `start`."""
    return _Search(start, turns, winner, analyst).loss()


class _Search:
    def __init__(self, start: HexGame, turns: list[Turn], winner: int, analyst: Analyst) -> None:
        self._start, self._turns, self._winner = start, turns, winner
        self._analyst, self._judge = analyst, analyst._judge

    def loss(self) -> Loss:
        own = [turn for turn in self._turns if turn.player != self._winner]
        if not own:
            return Loss()
        if not self._loses(own[-1], own[-1].cells):
            return Loss(self._last_with_a_hope(own))
        for turn in reversed(own):
            if not (turn.given or turn.lost_in) and (losing := self._unless_lost_before(turn)):
                return Loss(losing, is_proven=True)
        return Loss(is_proven=True)

    def _last_with_a_hope(self, own: list[Turn]) -> Turn | None:
        last = self._turns[-1]
        if (-last.value_after if last.player == self._winner else last.value_after) > HOPELESS:
            return None
        hopeful = (turn for turn in reversed(own) if max(turn.value, turn.value_after) > HOPELESS)
        turn = next(hopeful, None)
        return None if turn is None or turn.given else _at_least_a_mistake(turn)

    def _unless_lost_before(self, turn: Turn) -> Turn | None:
        """`turn`, which is proven to lose, with its defences; None if all others lose as well."""
        if turn.defences:
            return turn
        game = self._before(turn)
        defences = self._judge.defences(game, insist=True)
        if defences.lost:
            return None
        best = self._judge.holding_turn(game, defences, self._analyst.assess(game).best)
        later = played(game, turn.cells)
        if later.current_player == self._winner and (win := self._judge.any_win(later)).win:
            turn = replace(turn, refutation=win.line)
            return self._blamed(turn, best, listed_defences(defences))
        others = list(islice(whole_defences(game, defences), _MOST_TRIED))
        if holds(game, best, self._analyst):
            others.insert(0, best)
        held = self._against_quiet_play(turn, others)
        if not held and _are_few(defences):
            return None
        return self._blamed(turn, held[0] if held else best, held)

    def _against_quiet_play(self, turn: Turn, others: list[list[Cell]]) -> list[list[Cell]]:
        """Those of the `others` that the winner's turns in the game are not proven to beat."""
        distinct = {frozenset(cells): cells for cells in others}
        distinct.pop(frozenset(turn.cells), None)
        return [cells for cells in distinct.values() if not self._loses(turn, cells)]

    def _blamed(self, turn: Turn, best: list[Cell], defences: list[list[Cell]]) -> Turn:
        turn = replace(turn, defences=defences)
        if turn.missed_win:
            return turn
        if not defences:
            return _at_least_a_mistake(turn)
        game = self._before(turn)
        puzzle: Goal | None = (
            "hold" if turn.refutation and holds(game, best, self._analyst) else None
        )
        return replace(with_better(turn, game, best, self._analyst), word="blunder", puzzle=puzzle)

    def _loses(self, turn: Turn, cells: list[Cell]) -> bool:
        """Whether `cells`, in place of `turn`, are proven to lose."""
        plan = [later.cells for later in self._turns[turn.number :: 2]]
        return self._is_lost(played(self._before(turn), cells), plan)

    def _is_lost(self, game: HexGame, plan: list[list[Cell]]) -> bool:
        """Whether the winner wins by force: at once, or after some of the turns of `plan`."""
        if game.is_over:
            return game.winner == self._winner
        if game.current_player != self._winner:
            defences = self._judge.defences(game)
            if defences.lost or not _are_few(defences):
                return defences.lost
            return all(self._is_lost(played(game, cells), plan) for cells in defences.other_turns)
        if self._judge.win(game).win:
            return True
        try:
            return bool(plan) and self._is_lost(played(game, plan[0]), plan[1:])
        except IllegalMoveError:
            return False

    def _before(self, turn: Turn) -> HexGame:
        earlier = self._turns[: turn.number - 1]
        return played(self._start, (cell for each in earlier for cell in each.cells))


def _are_few(defences: Defences) -> bool:
    """Whether all the turns that hold are known, and can be tried."""
    is_complete = defences.threatened and not (defences.out_of_budget or defences.single_cells)
    return is_complete and len(defences.other_turns) <= _MOST_TRIED


def _at_least_a_mistake(turn: Turn) -> Turn:
    return replace(turn, word="mistake") if turn.word in ("best", "good") else turn
