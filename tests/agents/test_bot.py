import pickle
import subprocess
import sys

import pytest

from agents import Arena, Bot
from hexenv import HexGame, make_policy

FOUR_IN_A_ROW = {(0, 0): 0, (1, 0): 0, (2, 0): 0, (3, 0): 0, (0, 3): 1, (4, 4): 1}


@pytest.mark.parametrize("factory", [Bot.heuristic, lambda: Bot.alphabeta(depth=2)])
def test_a_bot_and_its_copy_take_a_win(factory):
    for bot in (factory(), pickle.loads(pickle.dumps(factory()))):
        game = HexGame.from_position(FOUR_IN_A_ROW, to_move=0)
        for _ in range(2):
            game.place(*bot.best_move(game))
        assert game.winner == 0


def test_a_seed_fixes_the_choices_as_it_does_for_the_spec():
    game, bot = HexGame.triangle(), Bot.random(seed=4)
    moves = [bot.best_move(game) for _ in range(9)]
    assert len(set(moves)) > 1
    bot.reset(4)
    assert [bot.best_move(game) for _ in range(9)] == moves
    assert make_policy("random", seed=4).best_move(game) == moves[0]


def test_a_bot_shows_its_spec():
    assert repr(Bot.random()) == "Bot(random)"
    assert repr(Bot.heuristic(0.25)) == "Bot(heuristic:epsilon=0.25)"
    assert repr(Bot.alphabeta(depth=4)) == "Bot(alphabeta:depth=4)"


def test_alphabeta_plays_the_same_games_in_workers():
    alone, spread = (
        Arena(Bot.alphabeta(depth=2), "heuristic", 4, seed=0, workers=n, max_stones=40).play(False)
        for n in (1, 2)
    )
    assert spread.forfeits == [0, 0]
    assert spread.games == alone.games


def test_importing_needs_neither_torch_nor_scipy_stats():
    code = "import sys, agents.cli; print({'torch', 'scipy.stats'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
