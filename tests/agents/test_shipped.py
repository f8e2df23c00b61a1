"""The shipped models and the difficulty levels."""

import hashlib
import pickle
from itertools import pairwise
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from agents import Arena, Bot, Orca, Zoo, mcts, rate
from agents.levels import LEVELS, strength_at
from agents.loading import SHIPPED
from hexenv import HexGame, make_policy
from hexenv.engine.jit import cache, kernel

# The weights of `hexenv train --config hex-line --minutes 10`.
TEN_MINUTES = Path(__file__).with_name("ten_minutes.safetensors")
CHAMPION_1_FILE = "92c91ada101ac16e47371da3eedfdeef8aa1706ce7e6a4356188c3c80c838544"

# O is to block X, whose last turn made a threat.
GAPPED = [(0, 0), (0, 3), (1, 3), (1, 0), (-4, -2), (6, 6), (-6, 5), (3, 0), (4, 0)]
SOLID = [*GAPPED[:-2], (2, 0), (3, 0)]


def score(first, second, games):
    return Arena(first, second, games, seed=0, max_stones=200).play(verbose=False).score


def ignores_the_threat(level, moves, seed):
    game = HexGame.from_moves(moves)
    cell = level.reset(seed) or level.best_move(game)
    return not any(cell in threat for threat in game.threats(0))


def first_replies(opponent, games, seed=0):
    env = gym.make_vec("HexConnect6-v0", games, opponent=opponent, seat=0)
    env.reset(seed=seed)
    env.step(np.full(games, 180))
    return [tuple(env.get_game(index).moves) for index in range(games)]


def test_the_models_are_small():
    assert sum(path.stat().st_size for path in SHIPPED.values()) < 5_000_000


def test_the_manual_gives_the_ratings_that_the_zoo_lists():
    page = (Path(__file__).parents[2] / "docs" / "rating.md").read_text("utf-8")
    ratings = {model["name"]: model["elo"] for model in Zoo.list()}
    for name in ("champion", "champion-1", "hexnet"):
        assert f"| **`{name}`** | {ratings[name]} |" in page


def test_champion_1_is_release_1s_champion_for_good():
    assert Orca.load("champion-1")._sha256 == make_policy("orca:model=champion-1")._sha256
    assert hashlib.sha256(Zoo.download("champion-1").read_bytes()).hexdigest() == CHAMPION_1_FILE


def test_the_champions_weights_are_still_strong():
    assert score(Orca.load(sims=48), Bot.load(TEN_MINUTES, sims=48), 60) >= 0.6


def test_the_champions_search_is_still_strong():
    assert score(Orca.load(sims=64), "alphabeta:depth=4", 40) >= 0.8


def test_the_hexnet_is_still_strong():
    assert score(Orca.load("hexnet", sims=4, solver_nodes=0), "heuristic:epsilon=0.1", 16) >= 0.7


@pytest.mark.parametrize(("lower", "higher"), list(pairwise(range(1, 4))))
def test_a_level_beats_the_one_below(lower, higher):
    assert score(f"orca:level={higher}", f"orca:level={lower}", 30) >= 0.65


def test_weak_levels_overlook_threats_and_those_with_gaps_most():
    def oversights(number, moves):
        level = Orca.load(level=number)
        return sum(ignores_the_threat(level, moves, seed) for seed in range(100))

    assert oversights(1, GAPPED) > max(oversights(1, SOLID), oversights(2, GAPPED)) > 0
    assert oversights(2, GAPPED) > oversights(3, GAPPED) > 0


def test_the_top_level_overlooks_nothing():
    assert not any(ignores_the_threat(Orca.load(level=5), GAPPED, seed) for seed in range(20))


@pytest.mark.parametrize("number", range(1, 6))
def test_every_level_varies_its_play(number):
    assert len(set(first_replies(f"orca:level={number}", 8))) > 2


@pytest.mark.parametrize("elo", [750, 1550])
def test_an_elo_gives_that_rating(elo):
    assert rate(f"orca:elo={elo}", 60, guess=elo).elo == pytest.approx(elo, abs=200)


def test_a_measured_elo_gives_its_own_settings_and_others_lie_between():
    assert all(strength_at(level.strength.elo) == level.strength for level in LEVELS)
    low, high = (level.strength for level in LEVELS[2:4])
    between = strength_at((low.elo + high.elo) / 2)
    assert low.sims < between.sims < high.sims
    assert low.oversight > between.oversight > high.oversight


def test_the_weakest_level_plays_near_the_stones_and_takes_a_win():
    level = Orca.load(level=1)
    game = HexGame.from_moves([*SOLID[:5], (2, 3), (3, 3), *SOLID[-2:]])
    for seed in range(20):
        level.reset(seed)
        assert level.best_move(game)[1] == 3
        q, r = level.best_move(HexGame.from_moves(GAPPED))
        assert min(max(abs(q - a), abs(r - b)) for a, b in GAPPED) <= 3


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("orca:level=0", "level must be from 1 to 5"),
        ("orca:level=2,sims=9", "takes no sims"),
        ("orca:level=2,sims=200", "takes no sims"),
        ("orca:level=5,temperature=0", "takes no temperature"),
        ("orca:elo=900,solver_nodes=48", "takes no solver_nodes"),
        ("orca:level=2,time=1", "takes no time"),
        ("orca:level=2,model=hexnet", "takes no model"),
        ("orca:level=2,elo=900", "a level .* takes no elo"),
        ("orca:elo=900,threads=2", "an elo .* takes no threads"),
        ("orca:elo=9000", "elo must be from"),
    ],
)
def test_a_wrong_level_is_named(spec, cause):
    with pytest.raises(ValueError, match=cause):
        make_policy(spec)


def test_in_the_vector_env_the_champion_searches_without_python(monkeypatch):
    bot, game = Orca.load(sims=50), HexGame.from_moves([(0, 0)])
    for _ in range(2):
        game.place(*(bot.reset() or bot.best_move(game)))
    monkeypatch.delattr("agents.mcts.Searcher.search")
    assert first_replies("orca:sims=50", 2) == [tuple(game.moves)] * 2


def test_a_levels_game_depends_on_the_seed_and_its_place_alone():
    few, many = first_replies("orca:level=1", 3), first_replies("orca:level=1", 12)
    assert few == many[:3] != first_replies("orca:level=1", 3, seed=50)
    assert len(set(many)) > 6


def test_a_subclass_keeps_its_own_moves_in_an_env():
    class Stubborn(Bot):
        def best_move(self, game):
            return game.total_stones, 0

    assert first_replies(Stubborn(), 1) == [((0, 0), (1, 0), (2, 0))]


def test_an_env_with_a_level_survives_a_pickle():
    env = gym.make("HexConnect6-v0", opponent="orca:level=2", seat=0)
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env))
    np.testing.assert_array_equal(env.step(180)[0], twin.step(180)[0])


def test_compiling_the_search_is_announced_once(caplog, monkeypatch, tmp_path):
    monkeypatch.setattr(cache, "_folders", lambda _: [tmp_path])
    monkeypatch.setattr(cache, "notices", {"agents.mcts": mcts.COMPILING})

    def is_announced(module):
        caplog.clear()
        kernel(eval("lambda: 1", {"__name__": module}))()
        return "compiling" in caplog.text

    modules = "elsewhere", "agents.mcts.kernels", "agents.mcts.bulk"
    assert list(map(is_announced, modules)) == [False, True, False]
