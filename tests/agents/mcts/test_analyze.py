"""`Bot.analyze` and `Bot.move_and_policy`."""

import numpy as np
import pytest

from agents import Bot, Ensemble, Orca
from hexenv import HexGame, IllegalMoveError, observe
from tests.rules import position

OPENING = [(0, 0), (1, 1), (-1, 2)]
SIMS = 60


def by_lines(planes):
    """It likes the cells on the mover's lines."""
    return 4 * planes[:, 5].reshape(len(planes), -1), np.full(len(planes), 0.25)


BOTS = {
    "champion": lambda **options: Orca.load(sims=SIMS, seed=1, **options),
    "function": lambda **options: Bot(by_lines, sims=SIMS, seed=1, **options),
    "boosted": lambda **options: Bot(
        Ensemble([None, by_lines], sims_boost=2, solver_boost=2), sims=8, seed=1, **options
    ),
}


def after(game, line):
    game = game.clone()
    for cell in line:
        game.place(*cell)
    return game


@pytest.mark.parametrize("name", BOTS)
def test_it_is_the_search_that_the_bot_makes_next(name):
    bot, twin, game = BOTS[name](), BOTS[name](), HexGame()
    for _ in range(8):
        analysis = bot.analyze(game)
        assert analysis.value == twin.evaluate(game)
        assert (analysis.moves[0].cell, analysis.policy) == bot.move_and_policy(game)
        for move in analysis.moves:
            assert after(game, move.line).moves[len(game.moves)] == move.cell
            assert move.visits > 0 and -1 <= move.value <= 1
        game.place(*analysis.line[0])


@pytest.mark.parametrize("make", [*BOTS.values(), lambda **_: Orca.load(level=1, seed=1)])
def test_neither_call_changes_the_game_that_a_bot_plays(make):
    bot, twin, game = make(temperature=1), make(temperature=1), HexGame()
    while game.total_stones < 12 and not game.is_over:
        bot.analyze(game), bot.analyze(HexGame.triangle())
        cell, policy = bot.move_and_policy(game)
        assert cell == twin.best_move(game) and sum(policy.values()) == pytest.approx(1)
        game.place(*cell)


def test_the_raw_output_and_the_priors_are_the_networks_own():
    game = HexGame.from_moves(OPENING)
    analysis, view = BOTS["function"]().analyze(game), observe(game)
    weights = np.exp(by_lines(view.observation[None])[0][0]) * view.action_mask
    expected = {view.action_to_cell(a): weights[a] / weights.sum() for a in weights.nonzero()[0]}
    assert (analysis.raw_value, analysis.raw_policy) == (0.25, pytest.approx(expected))
    assert all(move.prior == analysis.raw_policy[move.cell] for move in analysis.moves)
    visits = [move.visits for move in analysis.moves]
    assert sum(visits) == SIMS and visits[1:] == sorted(visits[1:], reverse=True)


@pytest.mark.parametrize(("stones", "value"), [(3, 0.25), (4, -0.25)])
def test_a_moves_value_is_for_the_mover_whether_or_not_the_turn_passes(stones, value):
    game = HexGame.from_moves([*OPENING, (3, 0)][:stones])
    (move,) = Bot(by_lines, sims=1).analyze(game).moves
    assert (move.visits, move.value, len(move.line)) == (1, value, 1)


@pytest.mark.parametrize("solver_nodes", [0, 48])
def test_a_win_within_the_turn_is_played_to_the_six(solver_nodes):
    game = position("O X X X X . . O")
    analysis = Orca.load(solver_nodes=solver_nodes).analyze(game)
    assert (analysis.value, analysis.moves[0].value) == (1, 1)
    assert sorted(analysis.line) == [(5, 0), (6, 0)]


def test_the_solvers_proof_is_played_to_the_six():
    game = HexGame.from_position(HexGame.triangle().stones, to_move=0)
    analysis = Bot(by_lines).analyze(game)
    assert (analysis.value, analysis.moves[0].value, analysis.raw_value) == (1, 1, 0.25)
    assert len(analysis.line) > 6 and after(game, analysis.line).winner == 0


def test_in_a_lost_position_each_line_ends_in_the_opponents_six():
    game = position("X X X X", ".", ".", "X X X X", to_move="O")
    analysis = Orca.load().analyze(game)
    assert {analysis.value} == {move.value for move in analysis.moves} == {-1}
    assert {after(game, move.line).winner for move in analysis.moves} == {0}


@pytest.mark.parametrize("budget", [{"sims": 10}, {"time": 0.01}])
def test_a_forced_block_is_the_only_move(budget):
    game, bot = position("O X X X X X", to_move="O", stones_left=1), Orca.load(**budget)
    (move,) = bot.analyze(game).moves
    assert move.cell == (6, 0) and -1 < move.value < 1
    assert bot.move_and_policy(game) == ((6, 0), {(6, 0): 1})


def test_it_prints_as_a_table():
    assert repr(Bot(by_lines, sims=1).analyze(HexGame())).splitlines() == [
        "Analysis: value +0.000, raw_value +0.250",
        "cell        visits  prior   value  line",
        "(0, 0)           1  1.000  -0.250  0,0",
    ]


def test_a_finished_game_and_a_bot_with_no_tree_are_refused():
    with pytest.raises(IllegalMoveError, match="nothing to analyze: the game is over"):
        Bot().analyze(HexGame.from_moves(OPENING, max_stones=3))
    with pytest.raises(TypeError, match="no tree search"):
        Bot.heuristic().analyze(HexGame())
    assert Bot.heuristic().move_and_policy(HexGame()) == ((0, 0), None)
