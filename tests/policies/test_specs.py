import pickle
import subprocess
import sys

import pytest

from hexenv import HexGame, make_policy

BOTS = """
def east(game, by=1):
    return game.moves[-1][0] + by, 0

class Seeded:
    def __init__(self, row=0, seed=None):
        self.cell = (seed, row)

    def best_move(self, game):
        return self.cell

ready = Seeded(5, 5)
"""
OPENED = HexGame.from_moves([(0, 0)])


class Turns:
    def __init__(self):
        self.asked, self.seeds = 0, []

    def best_turn(self, game):
        self.asked += 1
        q, r = game.moves[-1]
        return [(q + 1, r), (q + 1, r + 1)][: game.stones_left]

    def reset(self, seed):
        self.seeds.append(seed)


@pytest.fixture
def bots(tmp_path, monkeypatch):
    (tmp_path / "spec_test_bots.py").write_text(BOTS)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("place", ["spec_test_bots", "spec_test_bots.py"])
@pytest.mark.parametrize(
    ("name", "cell"),
    [("east", (1, 0)), ("east:by=3", (3, 0)), ("Seeded:row=2", (7, 2)), ("ready", (5, 5))],
)
def test_loads_a_bot_from_code(bots, place, name, cell):
    assert make_policy(f"{place}:{name}", seed=7).best_move(OPENED) == cell


def test_a_bot_from_a_file_unpickles_in_another_process(bots):
    saved = pickle.dumps(make_policy("spec_test_bots.py:Seeded:row=2", seed=7))
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).best_move(None))"
    assert subprocess.check_output([sys.executable, "-c", code], input=saved).strip() == b"(7, 2)"


def test_another_package_registers_a_name(bots):
    info = bots / "plugin-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[hexenv.policies]\nmine = spec_test_bots:Seeded\n")
    assert make_policy("mine:row=4", seed=1).best_move(OPENED) == (1, 4)


def test_a_function_is_a_policy():
    assert make_policy(lambda game: (2, 2)).best_move(OPENED) == (2, 2)


def test_a_whole_turn_is_asked_for_once_even_in_interleaved_games():
    bot = Turns()
    policy = make_policy(bot, seed=3)
    games = [HexGame.from_moves([(0, r)]) for r in (0, 0, 5)]
    for game in games * 2:
        game.place(*policy.best_move(game))
    assert [game.moves[1:] for game in games] == [[(1, r), (1, r + 1)] for r in (0, 0, 5)]
    assert (bot.asked, bot.seeds) == (3, [3])


@pytest.mark.parametrize(
    ("spec", "error", "message"),
    [
        ("heuristik", ValueError, "unknown policy 'heuristik'.*heuristic"),
        ("", ValueError, "unknown policy"),
        ("heuristic:0.2", ValueError, "key=value"),
        ("heuristic:epsilon=0.2,x", ValueError, "key=value"),
        ("heuristic:eps=0.2", ValueError, "no option 'eps'.*epsilon"),
        ("heuristic:epsilon=2", ValueError, "epsilon must be from 0 to 1"),
        ("heuristic:epsilon=nan", ValueError, "epsilon"),
        ("heuristic:epsilon=high", TypeError, "epsilon must be a number"),
        ("heuristic:epsilon=0,epsilon=1", ValueError, "twice"),
        ("no_such_module:bot", ValueError, "no_such_module"),
        ("spec_test_bots:west", ValueError, "nothing named 'west'"),
        ("spec_test_bots:ready:row=1", ValueError, "no options"),
        ("spec_test_bots.py", ValueError, "name the class or function.*bots.py:MyBot"),
        ("missing.py:bot", FileNotFoundError, "missing.py"),
        ("missing.zip", FileNotFoundError, "missing.zip"),
        (42, TypeError, "a policy is"),
        (Turns, TypeError, "instance"),
    ],
)
def test_a_bad_spec_is_named(bots, spec, error, message):
    with pytest.raises(error, match=message):
        make_policy(spec)
