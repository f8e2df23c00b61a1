"""`Judge`: what the solver can prove of a turn. Reviews and puzzles both ask it, so they agree.

A turn keeps a forced win if every reply is proven to lose, and gives it up if a reply is found
after which a complete search finds none. The agent only picks among replies that are known to do.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from hexenv import HexGame
from hexenv.checks import Cell
from hexenv.policies.baselines import Heuristic
from hexenv.search.holding import Defences
from hexenv.search.solver import Solution

DEFAULT_MAX_TURNS = 20
_BUDGETS = (1, 4, 16, 64)  # Times the usual one, for as long as a question stays open.
_SHORTER_WINS, _SHORTER_BUDGET = (10, 5, 2), 8  # Then only wins of so many turns are looked for.

Goal = Literal["win", "hold"]
Outcome = Literal["six", "wins", "holds", "escaped", "loses", "opponent-six", "drawn"]


@dataclass(frozen=True)
class Defence:
    """A turn against a forced win.

    Attributes:
        cells: The defender's turn.
        win: What the solver finds for the attacker after it.
        within: Without a win, the attacker is proven to have none of so many turns.
    """

    cells: list[Cell]
    win: Solution
    within: int = DEFAULT_MAX_TURNS

    @property
    def escapes(self) -> bool:
        """Whether the solver searched to the end, and found no win left."""
        return not (self.win.win or self.win.out_of_budget)


@dataclass(frozen=True)
class Verdict:
    """What a turn comes to.

    Attributes:
        player: Who tried it.
        goal: "win" to keep a forced win, or "hold" to leave the opponent none.
        outcome: What happens after it.
        reply: The opponent's answer, if the goal was to win or the turn fails.
        win: The player's win after `reply`; or after a turn that loses, the opponent's from it on.
        within: Where it says that no win is left, that is proven for wins of so many turns.
    """

    player: int
    goal: Goal
    outcome: Outcome
    reply: list[Cell] = field(default_factory=list)
    win: Solution = field(default_factory=Solution)
    within: int = DEFAULT_MAX_TURNS

    @property
    def right(self) -> bool:
        if self.outcome == "drawn":
            return self.goal == "hold"
        return self.outcome in ("six", "wins", "holds")

    @property
    def solved(self) -> bool:
        """Whether it is right, and leaves nothing more to find."""
        return self.right and self.outcome != "wins"

    @property
    def is_settled(self) -> bool:
        """False if the budget ran out before longer wins than `within` were ruled out."""
        return self.within == DEFAULT_MAX_TURNS

    @property
    def refutation(self) -> list[Cell]:
        """Both sides' cells that show why a turn is wrong, from `reply` on."""
        return [] if self.right else self.win.line or self.reply


class Judge:
    """Settles turns by proof. Its budgets count nodes, so a question always gets the same answer.

    Args:
        max_nodes: The usual budget. A question that it leaves open gets up to 64 times as much.
        advise: Gives the agent's cells for the rest of a turn.
    """

    def __init__(self, max_nodes: int, advise: Callable[[HexGame], list[Cell]]) -> None:
        self._max_nodes, self._advise = max_nodes, advise
        self._latest: tuple[dict[str, Any], Defences] = {}, Defences()  # A review asks twice.

    def win(self, game: HexGame) -> Solution:
        """The mover's forced win, within the usual budget."""
        return best_win(game, max_nodes=self._max_nodes)

    def any_win(self, game: HexGame) -> Solution:
        """The same, with a budget that grows until there is an answer."""
        return self._win_or_none(game)[0]

    def defences(self, game: HexGame, insist: bool = False) -> Defences:
        """The mover's. The budget grows until one is found or the position is proven lost.

        Unless the caller would `insist`, it grows only against a threat that is proven.
        """
        position, defences = self._latest
        if position == game.to_dict() and _is_settled(defences):
            return defences
        for factor in _BUDGETS:
            defences = game.defences(DEFAULT_MAX_TURNS, factor * self._max_nodes)
            if _is_settled(defences) or not (insist or defences.threatened):
                break
        self._latest = game.to_dict(), defences
        return defences

    def verdict(self, game: HexGame, cells: list[Cell], goal: Goal) -> Verdict:
        """On `cells`, the rest of the mover's turn."""
        player, later = game.current_player, played(game, cells)
        if later.is_over:
            return Verdict(player, goal, "drawn" if later.winner is None else "six")
        loss, within = self._win_or_none(later) if goal == "hold" else (self.win(later), 0)
        if loss.win:
            outcome: Outcome = "opponent-six" if loss.turns == 1 else "loses"
            return Verdict(player, goal, outcome, loss.line[: later.stones_left], loss)
        if goal == "hold":
            return Verdict(player, goal, "holds", within=within)
        reply = self._against_a_win(later)
        outcome = "wins" if reply.win.win else "escaped"
        return Verdict(player, goal, outcome, reply.cells, reply.win, reply.within)

    def defend(self, game: HexGame) -> Defence:
        """The mover's own forced win, or else a turn that escapes, or else the longest defence."""
        if (own := self.win(game)).win:
            return Defence(own.line[: game.stones_left], Solution())
        return self._against_a_win(game)

    def accepts(self, game: HexGame, win: Solution) -> bool:
        """Whether the mover gets to a six by following `win`, and then the judge's own lines."""
        for _ in range(2 * DEFAULT_MAX_TURNS):
            if not (cells := win.line[: game.stones_left]):
                break
            verdict = self.verdict(game, cells, "win")
            if verdict.outcome != "wins":
                return verdict.solved
            game, win = played(game, cells + verdict.reply), verdict.win
        return False

    def holding_turn(self, game: HexGame, defences: Defences, advice: list[Cell]) -> list[Cell]:
        """`advice`, unless `defences` has a turn that holds and `advice` is not proven to."""
        if not listed_defences(defences):
            return advice
        left = played(game, advice).solve(DEFAULT_MAX_TURNS, self._max_nodes, shortest=False)
        return next(whole_defences(game, defences)) if left.win or left.out_of_budget else advice

    def _win_or_none(self, game: HexGame) -> tuple[Solution, int]:
        """The mover's win, or else the turns within which it is proven to have none."""
        budgets = [(DEFAULT_MAX_TURNS, factor) for factor in _BUDGETS]
        for turns, factor in budgets + [(turns, _SHORTER_BUDGET) for turns in _SHORTER_WINS]:
            win = game.solve(turns, factor * self._max_nodes, shortest=False)
            if win.win or not win.out_of_budget:
                return _shortened(game, win, self._max_nodes), turns
        return game.solve(max_turns=1), 1

    def _defences_or_loss(self, game: HexGame) -> tuple[Defences, int]:
        """Defences that are settled, and the longest wins that they were tried against."""
        if _is_settled(defences := self.defences(game, insist=True)):
            return defences, DEFAULT_MAX_TURNS
        for turns in _SHORTER_WINS:
            if _is_settled(defences := game.defences(turns, _SHORTER_BUDGET * self._max_nodes)):
                return defences, turns
        return game.defences(max_turns=1), 1

    def _against_a_win(self, game: HexGame) -> Defence:
        defences, within = self._defences_or_loss(game)
        if defences.turns is None:
            cells = self.holding_turn(game, defences, self._advise(game))
            return Defence(cells, Solution(out_of_budget=within < DEFAULT_MAX_TURNS), within)
        cells = self._longest_defence(game, defences.turns)
        later = played(game, cells)
        win = later.solve(defences.turns, _BUDGETS[-1] * self._max_nodes, shortest=False)
        if not win.win:  # It is proven, but with merged blocks, which give no line.
            return Defence(cells, Solution(True, defences.turns, out_of_budget=True))
        return Defence(cells, _shortened(later, win, self._max_nodes))

    def _longest_defence(self, game: HexGame, lost_in: int) -> list[Cell]:
        """A turn that holds against every shorter win, as far as the budget shows one."""
        for turns in range(lost_in - 1, 0, -1):
            for cells in whole_defences(game, game.defences(turns, self._max_nodes)):
                return cells
        return _completed(game, [])


def best_win(
    game: HexGame,
    *,
    max_nodes: int,
    max_turns: int = DEFAULT_MAX_TURNS,
    time_limit: float | None = None,
) -> Solution:
    """Any win, which is quicker to find or rule out; then the shortest, if the budget lasts."""
    start = time.perf_counter()
    found = game.solve(max_turns, max_nodes, time_limit, shortest=False)
    seconds = time_limit and time_limit + start - time.perf_counter()
    return _shortened(game, found, max_nodes - found.nodes, seconds)


def listed_defences(defences: Defences) -> list[list[Cell]]:
    """The turns that hold, in short: first each cell that is enough with any other, by itself."""
    return [[cell] for cell in defences.single_cells] + list(map(list, defences.other_turns))


def whole_defences(game: HexGame, defences: Defences) -> Iterator[list[Cell]]:
    """Each defence as a whole turn: first those with a stone to spare, then the best scored."""
    scores = {(q, r): score for q, r, score in game.scored_moves(len(game.candidate_moves()))}

    def rank(cells: list[Cell]) -> tuple[int, int]:
        return len(cells), -sum(scores.get(cell, 0) for cell in cells)

    return (_completed(game, cells) for cells in sorted(listed_defences(defences), key=rank))


def played(game: HexGame, cells: Iterable[Cell]) -> HexGame:
    """A copy of `game`, with `cells` played until it is over."""
    game = game.clone()
    for cell in cells:
        if not game.is_over:
            game.place(*cell)
    return game


def _is_settled(defences: Defences) -> bool:
    return defences.lost or bool(listed_defences(defences)) or not defences.out_of_budget


def _shortened(
    game: HexGame, found: Solution, nodes: int, seconds: float | None = None
) -> Solution:
    """`found`, or a shorter win if there is one within the budget."""
    if found.turns is None or found.turns <= 2:
        return found
    if nodes <= 0 or (seconds is not None and seconds <= 0):
        return replace(found, out_of_budget=True)
    shorter = game.solve(found.turns - 1, nodes, seconds)
    best = shorter if shorter.win else found
    return replace(best, nodes=found.nodes + shorter.nodes, out_of_budget=shorter.out_of_budget)


def _completed(game: HexGame, cells: list[Cell]) -> list[Cell]:
    """`cells`, and the heuristic's stones for the rest of the turn."""
    later, heuristic = played(game, cells), Heuristic(seed=0)
    while later.current_player == game.current_player and not later.is_over:
        later.place(*heuristic.best_move(later))
    return later.moves[len(game.moves) :]
