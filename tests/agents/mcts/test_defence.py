"""The search defends, whatever its network thinks."""

import numpy as np
import pytest

from agents import Bot, Orca
from agents.loading import load_model, make_evaluator
from agents.mcts import Evaluator, Searcher, SearchSettings
from agents.mcts.tree import LOST, WON, children_in
from hexenv import GameBatch, HexGame
from hexenv.engine.cells import unpack
from tests.rules import Rules, distance
from tests.search.test_solver import after, open_positions
from tests.search.test_tactics import shapes

FAR_STONES = {(-14, 4): 1, (-2, -13): 1, (3, 14): 0, (12, 3): 0}
TWENTY_FAR_STONES = {(14 * q, 14 * r): (q + r) % 2 for q in range(1, 6) for r in range(1, 5)}
TRIANGLE = {(0, 0): 0, (1, 0): 0, (0, 1): 0}


class Elsewhere(Evaluator):
    """It offers only the cells around one far stone."""

    def evaluate(self, leaves):
        cells = [(-14 + q, 4 + r) for q in range(-2, 3) for r in range(-2, 3)]
        logits = np.zeros((len(leaves), len(cells)))
        return np.tile(cells, (len(leaves), 1, 1)), logits, np.zeros(len(leaves))


def turn_of(bot, game):
    game, mover = game.clone(), game.current_player
    while game.current_player == mover and not game.is_over:
        game.place(*bot.best_move(game))
    return game


def holds(game):
    return not game.solve(shortest=False).win


@pytest.mark.parametrize(
    ("model", "far"),
    [("champion", FAR_STONES), ("champion-1", FAR_STONES), ("champion", TWENTY_FAR_STONES)],
)
def test_every_winning_shape_is_answered_beside_far_stones(model, far):
    winning = [game.stones for game in shapes(3) if not holds(game)]
    games = [HexGame.from_position(stones | far, to_move=1) for stones in winning]
    assert [holds(turn_of(Orca.load(model), game)) for game in games] == [True] * 18


@pytest.mark.parametrize("options", [{"sims": 1}, {"sims": 50, "temperature": 2}, {"threads": 2}])
def test_a_network_that_looks_elsewhere_still_defends(options):
    game = HexGame.from_position(TRIANGLE | FAR_STONES, to_move=1)
    assert holds(turn_of(Bot(Elsewhere(), seed=0, **options), game))
    assert not holds(turn_of(Bot(Elsewhere(), seed=0, solver_nodes=0, **options), game))


def test_the_search_for_many_games_defends_too():
    game, bot = HexGame.from_position(TRIANGLE | FAR_STONES, 1), Orca.load("champion-1", sims=8)
    for _ in range(2):
        game.place(*bot.best_moves_in_batch(GameBatch([game]), [0])[0].tolist())
    assert holds(game)


@pytest.mark.parametrize("gumbel", [False, True])
def test_no_refuted_turn_is_played_while_another_holds(gumbel):
    searcher, threatened = Searcher(make_evaluator(None), SearchSettings(gumbel=gumbel), 0), 0
    for game in open_positions(range(10), stones=24):
        defences = game.defences(max_nodes=20_000)
        if defences.holding and holds(game):
            threatened, mover = threatened + 1, game.current_player
            while game.current_player == mover:
                game.place(*searcher.search([game], 4)[0].best)
            assert not game.solve(max_nodes=500, shortest=False).win
    assert threatened > 20


def test_two_triangles_are_a_proven_loss():
    stones = TRIANGLE | {(q + 30, r): 0 for q, r in TRIANGLE}
    game = HexGame.from_position(stones, to_move=1)
    assert game.defences().lost and Bot(sims=5_000).evaluate(game) == -1


def proofs_in(game, nodes, index=0):
    """Each proved node that has no children, as its position and who wins it."""
    for child in range(*children_in(nodes[index]["link"].item())):
        node = nodes[child]
        if node["proof"] in (WON, LOST) or node["visits"] > 1:
            later = after(game, [unpack(int(node["cell"]))])
            if node["link"].item():
                yield from proofs_in(later, nodes, child)
            elif node["proof"] and not later.is_over:
                yield later, node["player"] if node["proof"] == WON else 1 - node["player"], node


def test_turns_that_are_refuted_by_a_siblings_zone_do_lose():
    searcher, unvisited = Searcher(make_evaluator(None)), 0
    for game in list(open_positions(range(4), stones=20))[::3]:
        if searcher.search([game], 150)[0].simulations == 0:  # The root's solver has won it.
            continue
        for later, winner, node in proofs_in(game, searcher._trees[id(game)].nodes):
            if later.current_player == winner:
                unvisited += node["visits"] == 0
                assert not holds(later)
            else:
                assert not Rules.of(later).smallest_blocks()
    assert unvisited > 50


def test_a_node_gets_more_children_as_its_visits_grow():
    def children(sims):
        return Searcher(make_evaluator(None), seed=0).search([game], sims)[0].cells.tolist()

    game = HexGame.from_moves([(0, 0), (3, 1), (-2, 4), (5, -4), (-4, 0)])
    few, many = children(100), children(5_000)
    assert len(few) == 40 and len(many) > 100
    assert any(min(distance(cell, stone) for stone in game.moves) > 3 for cell in many)


@pytest.mark.parametrize("radius", [5, 8])
@pytest.mark.parametrize(
    ("attacker", "defender"),
    [
        ([(0, 3), (-3, 2), (-2, 2), (1, 1), (-1, -1), (-1, -2), (0, -3)], [(2, -1)]),
        ([(2, 1), (1, 0), (-2, 0), (-3, 2), (-2, 1), (-2, 2)], []),
    ],
)
def test_a_defence_is_never_out_of_reach(attacker, defender, radius):
    stones = dict.fromkeys(attacker, 0) | dict.fromkeys(defender, 1)
    game = HexGame.from_position(stones, to_move=1, radius=radius)
    for model in ("champion", "champion-1"):
        policy = Orca.load(model, sims=1000, seed=0).policy(game)
        assert policy and set(policy) <= set(game.legal_moves())
        (result,) = Searcher(make_evaluator(load_model(model))).search([game], 100)
        assert set(map(tuple, result.cells.tolist())) <= set(game.legal_moves())
