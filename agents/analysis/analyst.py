"""`Analyst`: what the search and the solver make of one position."""

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from agents.loading import CHAMPION, load_net, make_evaluator
from agents.mcts import Evaluator, Searcher, SearchResult, SearchSettings
from hexenv import HexGame, checks
from hexenv.checks import Cell
from hexenv.game import checked_game
from hexenv.policies.protocol import in_play
from hexenv.search.holding import Defences
from hexenv.search.solver import Solution

DEFAULT_SIMS = 1_000
DEFAULT_MAX_NODES = 50_000
DEFAULT_MAX_TURNS = 20
_LEAF_NODES = 256  # More than in play: advice that walks into a forced loss explains nothing.
_MOST_SIMS = 100_000  # Two searches of this size still fit in one tree.
_MOST_NODES = 10**9


@dataclass(frozen=True)
class Assessment:
    """A position, as the player to move should see it.

    Attributes:
        value: From -1 to 1, exactly 1 with a forced win, and -1 when it is lost.
        best: The cells that the agent would play in the rest of the turn.
        policy: Cell -> its share of the search for the next stone, largest first.
        win: What the solver found.
        defences: Without a win, what it found against the opponent's.
    """

    value: float
    best: list[Cell]
    policy: dict[Cell, float]
    win: Solution
    defences: Defences = field(default_factory=Defences)

    def to_dict(self) -> dict[str, Any]:
        """The assessment as plain data, fit for JSON."""
        return {
            "value": self.value,
            "best": self.best,
            "policy": [(q, r, share) for (q, r), share in self.policy.items()],
            "win_turns": self.win.turns,
            "win_line": self.win.line,
            "defences": self.defences.to_dict(),
        }


@dataclass(frozen=True)
class Defence:
    """A turn against a forced win.

    Attributes:
        cells: The defender's turn.
        win: What the solver finds for the attacker after it.
    """

    cells: list[Cell]
    win: Solution

    @property
    def escapes(self) -> bool:
        """Whether the solver searched to the end, and found no win left."""
        return not (self.win.win or self.win.out_of_budget)


class Analyst:
    """Judges positions within fixed budgets, so the same position always gets the same answer.

    Args:
        model: A shipped name, a checkpoint, a run folder or an `.onnx` file. By default `champion`.
        sims: Simulations for each stone.
        max_nodes: The solver's budget for each position.
        threads: How many share each search. With more than one, answers do not repeat.
    """

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        sims: int = DEFAULT_SIMS,
        max_nodes: int = DEFAULT_MAX_NODES,
        threads: int = 1,
    ) -> None:
        self._sims = checks.integer("sims", sims, 1, _MOST_SIMS)
        self._max_nodes = checks.integer("max_nodes", max_nodes, 1, _MOST_NODES)
        evaluator = _champion() if model is None else make_evaluator(load_net(model))
        self._searcher = Searcher(
            evaluator, SearchSettings(solver_nodes=_LEAF_NODES, threads=threads)
        )

    def assess(self, game: HexGame) -> Assessment:
        """The position for the player to move. The game is left as it was."""
        if checked_game(game).is_over:
            value = {None: 0.0, game.current_player: 1.0}.get(game.winner, -1.0)
            return Assessment(value, [], {}, Solution())
        win = self._solve(game)
        if win.win:
            best = win.line[: game.stones_left]
            return Assessment(1.0, best, dict.fromkeys(best, 1 / len(best)), win)
        results = list(self._search_turn(game))
        best = [result.best for result in results]
        defences = game.defences(max_nodes=self._max_nodes)
        value = -1.0 if defences.lost else results[0].value
        return Assessment(value, best, _shares(results[0]), win, defences)

    def defend(self, game: HexGame) -> Defence:
        """The mover's turn that escapes the opponent's forced wins, or else holds out longest.

        When blocking takes both stones, every block is tried. Otherwise the agent's choice is, and
        then a turn that the solver finds to hold.
        """
        return self._defend(in_play(game))

    def _defend(self, game: HexGame, candidate: Iterable[Cell] = ()) -> Defence:
        """`candidate` is tried after the agent's choice, if it is a whole turn."""
        lost = []
        for cells in self._defences(game, list(candidate)):
            later = played(game, cells)
            defence = Defence(later.moves[len(game.moves) :], self._solve(later))
            if defence.escapes:
                return defence
            lost.append(defence)
        return max(lost, key=lambda defence: (not defence.win.win, defence.win.turns or 0))

    def _defences(self, game: HexGame, candidate: list[Cell]) -> Iterator[list[Cell]]:
        six = game.solve(max_turns=1)
        if turns := [six.line] if six.win else forced_blocks(game):
            yield from turns
            return
        assessment = self.assess(game)
        yield assessment.best
        if len(candidate) == game.stones_left:
            yield candidate
        for cells in listed_defences(assessment.defences)[:1]:
            spare = played(game, cells).scored_moves(game.stones_left - len(cells))
            yield cells + [(q, r) for q, r, _ in spare]

    def _solve(self, game: HexGame) -> Solution:
        return best_win(game, max_nodes=self._max_nodes)

    def _search_turn(self, game: HexGame) -> Iterator[SearchResult]:
        """A search for each stone that is left in the turn."""
        game = game.clone()
        self._searcher.reset(seed=0)
        for _ in range(game.stones_left):
            if not game.is_over:
                (result,) = self._searcher.search([game], self._sims)
                yield result
                game.place(*result.best)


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
    if found.turns is None or found.turns <= 2:
        return found
    nodes, seconds = (
        max_nodes - found.nodes,
        time_limit and time_limit + start - time.perf_counter(),
    )
    if nodes <= 0 or (seconds is not None and seconds <= 0):
        return replace(found, out_of_budget=True)
    shorter = game.solve(found.turns - 1, nodes, seconds)
    nodes = found.nodes + shorter.nodes
    return replace(
        shorter if shorter.win else found, nodes=nodes, out_of_budget=shorter.out_of_budget
    )


def listed_defences(defences: Defences) -> list[list[Cell]]:
    """The turns that hold, in short: first each cell that is enough with any other, by itself."""
    return [[cell] for cell in defences.single_cells] + list(map(list, defences.other_turns))


def played(game: HexGame, cells: Iterable[Cell]) -> HexGame:
    """A copy of `game`, with `cells` played until it is over."""
    game = game.clone()
    for cell in cells:
        if not game.is_over:
            game.place(*cell)
    return game


def _shares(result: SearchResult) -> dict[Cell, float]:
    return dict(sorted(result.shares().items(), key=lambda item: item[::-1], reverse=True))


@cache
def _champion() -> Evaluator:
    return make_evaluator(load_net(CHAMPION))


def forced_blocks(game: HexGame) -> list[list[Cell]]:
    """Every pair of cells that stops all threats against the mover, if it takes a pair.

    Empty when the mover has a stone to spare, and when no pair is enough.
    """
    stones = game.stones.keys()
    gaps = [set(threat) - stones for threat in game.threats(1 - game.current_player)]
    if not gaps or set.intersection(*gaps) or game.stones_left < 2:
        return []
    pairs = (
        [first, second]
        for first in gaps[0]
        for second in set.intersection(*(gap for gap in gaps if first not in gap))
    )
    return [list(pair) for pair in sorted({tuple(sorted(pair)) for pair in pairs})]
