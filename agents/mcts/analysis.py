"""One search in full, for people: each move's visits, prior, value and line."""

from dataclasses import dataclass

import numpy as np

from agents.mcts.evaluators import Evaluator, first_look
from agents.mcts.result import SearchResult
from agents.mcts.tree import OPEN, ROOT, WON, Nodes, children_in
from hexenv import HexGame
from hexenv.checks import Cell
from hexenv.engine.cells import unpack
from hexenv.policies.baselines import Heuristic

_PROOF_NODES = 20_000  # for the solver, to play a proven line out
_SHOWN_MOVES, _SHOWN_STONES = 10, 8


@dataclass(frozen=True)
class MoveAnalysis:
    """A cell for the next stone.

    Attributes:
        cell: Its `(q, r)`.
        visits: The simulations that went through it.
        prior: The probability that the network gives it.
        value: From -1 to 1 for the player who places it, and exactly ±1 when proven.
        line: The stones that the search expects of both players, from `cell` on.
    """

    cell: Cell
    visits: int
    prior: float
    value: float
    line: list[Cell]


@dataclass(frozen=True, repr=False)
class Analysis:
    """What one search made of a position. Values are for the player to move, from -1 to 1.

    Attributes:
        value: The search's, and exactly ±1 when proven.
        raw_value: The network's own.
        moves: Those that the search tried, best first.
        policy: Cell -> the search's probability, largest first.
        raw_policy: The same from the network, for each legal cell that it scores.
    """

    value: float
    raw_value: float
    moves: list[MoveAnalysis]
    policy: dict[Cell, float]
    raw_policy: dict[Cell, float]

    @property
    def line(self) -> list[Cell]:
        """That of the best move."""
        return self.moves[0].line

    def __repr__(self) -> str:
        rows = [
            f"Analysis: value {self.value:+z.3f}, raw_value {self.raw_value:+z.3f}",
            f"{'cell':10} {'visits':>7}  prior   value  line",
            *map(_row, self.moves[:_SHOWN_MOVES]),
        ]
        if (more := len(self.moves) - _SHOWN_MOVES) > 0:
            rows.append(f"and {more} more")
        return "\n".join(rows)


def analysis_of(
    game: HexGame, evaluator: Evaluator, result: SearchResult, nodes: Nodes
) -> Analysis:
    """From the search of `game` that gave `result` and left `nodes`."""
    raw_policy, raw_values = first_look([evaluator], game)
    moves = []
    for child in _children(nodes, nodes[ROOT]):
        cell, visits = unpack(int(child["cell"])), int(child["visits"])
        if visits or cell == result.best:  # A timed search plays an only move without a visit.
            value = float(child["proof"] or child["value"]) if visits else result.value
            line = _line(game, nodes, child)
            moves.append(MoveAnalysis(cell, visits, raw_policy.get(cell, 0.0), value, line))
    moves.sort(key=lambda move: move.cell != result.best)
    policies = map(_largest_first, (result.shares(), raw_policy))
    return Analysis(float(result.value), float(raw_values[0]), moves, *policies)


def _children(nodes: Nodes, node: np.void) -> list[np.void]:
    """Best first: by proofs, then by visits, then by values."""
    children = nodes[slice(*children_in(node["link"].item()))]
    ranks = np.lexsort([-children[field] for field in ("value", "visits", "proof")])
    return list(children[ranks])


def _line(game: HexGame, nodes: Nodes, node: np.void) -> list[Cell]:
    """From `node` down through the best visited children. A proof goes on to the six."""
    end = game.clone()
    end.place(*unpack(int(node["cell"])))
    while visited := [child for child in _children(nodes, node) if child["visits"]]:
        node = visited[0]
        end.place(*unpack(int(node["cell"])))
    if node["proof"] != OPEN:
        _play_out(end, int(node["player"] if node["proof"] == WON else 1 - node["player"]))
    return end.moves[len(game.moves) :]


def _play_out(game: HexGame, winner: int) -> None:
    """A tree holds only the start of a proof. The loser blocks, and the solver gives the rest."""
    loser = Heuristic(seed=0)
    while game.current_player != winner and not game.is_over:
        game.place(*loser.best_move(game))
    if not game.is_over:
        for cell in game.solve(max_nodes=_PROOF_NODES).line:
            game.place(*cell)


def _largest_first(policy: dict[Cell, float]) -> dict[Cell, float]:
    return dict(sorted(policy.items(), key=lambda item: -item[1]))


def _row(move: MoveAnalysis) -> str:
    line = " ".join(f"{q},{r}" for q, r in move.line[:_SHOWN_STONES])
    line += " ..." * (len(move.line) > _SHOWN_STONES)
    return f"{move.cell!s:10} {move.visits:7,}  {move.prior:.3f}  {move.value:+z.3f}  {line}"
